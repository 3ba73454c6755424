import random
import string
from threading import Event

import numpy as np

from satchel_models.backend import PromptMessage, Request
from satchel_models.llama.library import library

SYSTEM = PromptMessage("system", "Be brief.")
DEADLINE = 60


def user(text):
    return PromptMessage("user", text)


def letters(count, seed=0):
    """As many tokens as that, for a tiny model."""
    return "".join(random.Random(seed).choices(string.ascii_lowercase, k=count))


def turns(*seeds, size=100):
    return [
        PromptMessage(role, f"{seed}{letters(size, f'{role}{seed}')}")
        for seed in seeds
        for role in ("user", "assistant")
    ]


def request(messages, scope="a", max_tokens=1, **fields):
    return Request(messages, max_tokens, 0, scope, **fields)


def ask(backend, messages, scope="a", max_tokens=1, **fields):
    *pieces, finish = backend.stream(request(messages, scope, max_tokens, **fields), Event())
    return "".join(piece.text for piece in pieces), finish


def evaluated(backend, messages, scope="a", **fields):
    _, finish = ask(backend, messages, scope, **fields)
    return finish.prompt_tokens - finish.cached_tokens


def odds(backend):
    """The distribution of the token after the last that was evaluated."""
    llama, engine = library(), backend._engine
    size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(engine.model.handle))
    logits = np.array(llama.llama_get_logits_ith(engine._relay._active._handle, -1)[:size])
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def distance(first, second):
    """The share of the probability that two distributions place differently."""
    return np.abs(first - second).sum() / 2
