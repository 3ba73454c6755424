"""How the next token is chosen."""

import ctypes
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from satchel_models.errors import Rejected
from satchel_models.llama.library import library
from satchel_models.llama.vocabulary import Vocabulary

# llama.cpp's own defaults.
TOP_K = 40
TOP_P = 0.95
MIN_P = 0.05


@dataclass(frozen=True, slots=True)
class Sampling:
    temperature: float  # 0 is greedy
    top_p: float = TOP_P
    seed: int | None = None
    gbnf: str | None = None


class Sampler:
    def __init__(self, vocabulary: Vocabulary, sampling: Sampling) -> None:
        self._llama = llama = library()
        self._size = vocabulary.size
        steps = []
        if sampling.gbnf is not None:
            steps += [vocabulary.gbnf_sampler(sampling.gbnf)]
            if not steps[0]:
                raise Rejected("The grammar is not valid GBNF.")
        if sampling.temperature == 0:
            steps += [llama.llama_sampler_init_greedy()]
        else:
            unseeded = llama.LLAMA_DEFAULT_SEED  # the largest, which no seed may become
            seed = unseeded if sampling.seed is None else sampling.seed % unseeded
            steps += [
                llama.llama_sampler_init_top_k(TOP_K),
                llama.llama_sampler_init_top_p(sampling.top_p, 1),
                llama.llama_sampler_init_min_p(MIN_P, 1),
                llama.llama_sampler_init_temp(sampling.temperature),
                llama.llama_sampler_init_dist(seed),
            ]
        self._chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        for step in steps:
            llama.llama_sampler_chain_add(self._chain, step)

    def sample(self, context: object) -> int:
        """The token to follow what the context last evaluated."""
        return int(self._llama.llama_sampler_sample(self._chain, context, -1))

    def sample_among(
        self, context: object, allows: Callable[[int], bool], tries: int | None = None
    ) -> int | None:
        """Like `sample`, as if only the allowed among the `tries` likeliest tokens existed."""
        llama = self._llama
        logits = llama.llama_get_logits_ith(context, -1)
        found: list[Any] = []
        for token in islice(self._likeliest_first(logits), tries):
            if found and (len(found) == TOP_K or logits[token] < found[0].logit + math.log(MIN_P)):
                break  # the chain would drop the rest
            if allows(token):
                found.append(llama.llama_token_data(token, logits[token], 0))
        if not found:
            return None
        data = (llama.llama_token_data * len(found))(*found)
        candidates = llama.llama_token_data_array(data, len(data), -1, False)
        llama.llama_sampler_apply(self._chain, ctypes.byref(candidates))
        return int(candidates.data[candidates.selected].id)

    def close(self) -> None:
        self._llama.llama_sampler_free(self._chain)

    def _likeliest_first(self, logits: Any) -> Iterator[int]:
        import numpy as np  # slow to import, and a plain reply never needs it

        order = np.argsort(np.ctypeslib.as_array(logits, (self._size,)))[::-1]
        for start in range(0, self._size, 256):
            yield from order[start : start + 256].tolist()
