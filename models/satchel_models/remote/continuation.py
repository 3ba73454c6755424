"""Having a provider go on from the start of a reply, and getting back only what is new."""

from collections.abc import Iterator
from dataclasses import replace

from satchel_models.backend import Finish, Piece, Request, Text


def without_trailing_space(request: Request) -> Request:
    """Anthropic refuses a start that ends in white space, and many templates trim it."""
    if not request.continues:
        return request
    *earlier, start = request.messages
    return replace(request, messages=[*earlier, replace(start, content=start.content.rstrip())])


def only_new(pieces: Iterator[Piece], request: Request, *, echoes: bool) -> Iterator[Piece]:
    """The model writes the white space again, and a server that `echoes` the whole start."""
    if not request.continues:
        return pieces
    said = request.messages[-1].content
    sent = said.rstrip()
    if echoes:
        pieces = _without(pieces, sent)
    return _without(pieces, said.removeprefix(sent))


def _without(pieces: Iterator[Piece], repeated: str) -> Iterator[Piece]:
    """Holds text back only while it may still turn out to be `repeated`."""
    held = ""
    for piece in pieces:
        if isinstance(piece, Text):
            held += piece.text
            if repeated.startswith(held):
                continue
            yield Text(held.removeprefix(repeated))
            break
        if isinstance(piece, Finish) and held not in ("", repeated):
            yield Text(held)
        yield piece
    yield from pieces
