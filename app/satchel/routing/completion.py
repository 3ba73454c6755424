"""One whole answer for Satchel's own use, such as a summary or a verdict."""

from contextlib import closing
from dataclasses import replace
from threading import Event
from typing import NamedTuple

from satchel_models.backend import Backend, Finish, Request, Retraction, Text


class Completion(NamedTuple):
    text: str
    model: str | None
    tokens: int  # of the prompt and the reply; 0 where the backend reports none


def complete(backend: Backend, request: Request, stop: Event) -> Completion | None:
    """None if it was stopped."""
    if backend.on_device:
        # There a scope would replace the session's KV cache; elsewhere it names the token budget.
        request = replace(request, scope=None)
    text = ""
    with closing(backend.stream(request, stop)) as pieces:
        for piece in pieces:
            if isinstance(piece, Text):
                text += piece.text
            elif isinstance(piece, Retraction):
                text = ""
            elif isinstance(piece, Finish):
                tokens = (piece.prompt_tokens or 0) + (piece.completion_tokens or 0)
                return Completion(text.strip(), piece.model, tokens)
    return None
