"""Asking a backend and collecting what it says."""

from dataclasses import dataclass
from threading import Event

from satchel_models.backend import Finish, PromptMessage, Reasoning, Request, Retraction, Text


@dataclass
class Collected:
    text: str
    reasoning: str
    finish: Finish | None


def request(prompt="Hello", max_tokens=32, **options):
    messages = [PromptMessage("user", prompt)] if isinstance(prompt, str) else prompt
    return Request(messages, max_tokens, **options)


def ask(backend, prompt="Hello", max_tokens=32, *, stop=None, **options):
    pieces = list(backend.stream(request(prompt, max_tokens, **options), stop or Event()))
    assert not any(isinstance(piece, Finish) for piece in pieces[:-1])
    taken_back = [n for n, piece in enumerate(pieces) if isinstance(piece, Retraction)]
    pieces = pieces[max(taken_back, default=0) :]
    return Collected(
        "".join(piece.text for piece in pieces if isinstance(piece, Text)),
        "".join(piece.text for piece in pieces if isinstance(piece, Reasoning)),
        pieces[-1] if pieces and isinstance(pieces[-1], Finish) else None,
    )
