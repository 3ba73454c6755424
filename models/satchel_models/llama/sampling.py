"""How the next token is chosen."""

from collections.abc import Iterator
from contextlib import contextmanager

from satchel_models.llama.library import library
from satchel_models.llama.vocabulary import Vocabulary


@contextmanager
def open_sampler(
    temperature: float, grammar: str | None, vocabulary: Vocabulary
) -> Iterator[object]:
    """Greedy at temperature 0, and otherwise llama.cpp's own defaults."""
    llama = library()
    steps = [] if grammar is None else [vocabulary.grammar_sampler(grammar)]
    if temperature == 0:
        steps += [llama.llama_sampler_init_greedy()]
    else:
        steps += [
            llama.llama_sampler_init_top_k(40),
            llama.llama_sampler_init_top_p(0.95, 1),
            llama.llama_sampler_init_min_p(0.05, 1),
            llama.llama_sampler_init_temp(temperature),
            llama.llama_sampler_init_dist(llama.LLAMA_DEFAULT_SEED),
        ]
    chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
    for step in steps:
        llama.llama_sampler_chain_add(chain, step)
    try:
        yield chain
    finally:
        llama.llama_sampler_free(chain)
