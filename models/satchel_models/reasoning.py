"""Keeps a model's `<think>` reasoning apart from its answer."""

from collections.abc import Generator, Iterator
from typing import Literal

from satchel_models.backend import Finish, Piece, Reasoning, Text

OPEN = "<think>"
CLOSE = "</think>"


def split_reasoning(
    pieces: Iterator[Piece], *, opened: bool = False
) -> Generator[Piece, None, None]:
    """Turn the text of a leading `<think>` block into `Reasoning`, however it is cut up.

    `opened` says that the prompt already ended inside the block, as some templates arrange.
    A tag anywhere else is plain text. Closing this generator closes `pieces`.
    """
    splitter = _Splitter(opened)
    try:
        for piece in pieces:
            if isinstance(piece, Text):
                yield from splitter.feed(piece.text)
                continue
            if isinstance(piece, Finish):
                yield from splitter.flush()
            yield piece
        yield from splitter.flush()
    finally:
        if isinstance(pieces, Generator):
            pieces.close()


class _Splitter:
    """Holds back only text that may still turn out to be a tag."""

    def __init__(self, opened: bool) -> None:
        self._place: Literal["start", "inside", "after", "answer"] = "inside" if opened else "start"
        self._held = ""

    def feed(self, text: str) -> Iterator[Piece]:
        self._held += text
        if self._place == "start":
            start = self._held.lstrip()
            if start.startswith(OPEN):
                self._place, self._held = "inside", start.removeprefix(OPEN)
            elif not OPEN.startswith(start):
                self._place = "answer"
        if self._place == "inside":
            thought, closed, self._held = self._held.partition(CLOSE)
            if closed:
                self._place = "after"
            elif (cut := thought.rfind("<")) >= 0 and CLOSE.startswith(thought[cut:]):
                thought, self._held = thought[:cut], thought[cut:]
            if thought:
                yield Reasoning(thought)
        if self._place == "after":
            self._held = self._held.lstrip()
            if self._held:
                self._place = "answer"
        if self._place == "answer":
            yield from self.flush()

    def flush(self) -> Iterator[Piece]:
        held, self._held = self._held, ""
        if held:
            yield Reasoning(held) if self._place == "inside" else Text(held)
