"""Keeps a model's reasoning apart from its answer."""

import re
from collections.abc import Generator, Iterable, Iterator
from typing import Literal

from satchel_models.backend import Finish, Piece, Reasoning, Text

# What opens a block of reasoning, and what closes it.
THINKING_TAGS = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",  # Mistral
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",  # MiniMax
}
_BLOCKS = THINKING_TAGS | {"<|channel>thought": "<channel|>"}  # Gemma 4

# gpt-oss writes messages instead: a header that names a channel, the text, and an end.
_HEADER_STARTS = ("<|start|>", "<|channel|>")
_HEADER_END = "<|message|>"
_MESSAGE_END = "<|end|>"
_ANSWER_HEADER = re.compile(r"<\|channel\|>\s*final")
_MAX_HEADER = 200

# Tokens that mean nothing by themselves, and that these models also leave after an answer.
_STRAYS = ("<|channel>", "<channel|>", _MESSAGE_END)
_FRAMING = (*_HEADER_STARTS, *_STRAYS)
_LEADS = (*_BLOCKS, *_FRAMING)

# The spellings of special tokens that `split_reasoning` has to see.
MARKS = frozenset({*_LEADS, *_BLOCKS.values(), _HEADER_END})


def missing_close(prompt: str) -> str:
    """The tag that closes the block which the prompt opens at its very end, if it does."""
    end = prompt.rstrip()
    return next((close for opening, close in _BLOCKS.items() if end.endswith(opening)), "")


def first_tag_at(text: str, tags: Iterable[str]) -> int | None:
    """Where the earliest of them begins, if the text holds any."""
    return min((at for tag in tags if (at := text.find(tag)) >= 0), default=None)


def begun_tag(text: str, tags: Iterable[str]) -> str:
    """The end of the text that may yet become one of the tags."""
    return max(
        (tag[:n] for tag in tags for n in range(len(tag)) if text.endswith(tag[:n])), key=len
    )


def split_reasoning(
    pieces: Iterator[Piece], *, opened: bool = False
) -> Generator[Piece, None, None]:
    """Turn the text of leading blocks of reasoning into `Reasoning`, however it is cut up.

    `opened` says that the prompt already ended inside a block, as some templates arrange.
    Within the answer a tag is plain text, except for a channel's token that arrives as a piece
    of its own. Closing this generator closes `pieces`.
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
        self._place: Literal["between", "inside", "answer"] = "inside" if opened else "between"
        self._closings = tuple(_BLOCKS.values())
        self._held = ""
        self._framed = opened
        self._answered = False

    def feed(self, text: str) -> Iterator[Piece]:
        if self._place == "answer" and text in _FRAMING:
            self._place = "between"
        self._held += text
        while self._place != "answer":
            before = self._place, self._held
            if self._place == "between":
                self._read_lead()
            else:
                yield from self._read_thought()
            if (self._place, self._held) == before:
                return
        yield from self.flush()

    def flush(self) -> Iterator[Piece]:
        held, self._held = self._held, ""
        if self._place == "inside":
            if held:
                yield Reasoning(held)
        elif self._place == "answer" or not held.lstrip().startswith(_FRAMING):
            if self._framed and not self._answered:
                held = held.lstrip()
            if held:
                self._answered = True
                yield Text(held)

    def _read_lead(self) -> None:
        text = self._held.lstrip()
        if any(lead != text and lead.startswith(text) for lead in _LEADS):
            return
        lead = next(filter(text.startswith, _LEADS), None)
        if lead in _HEADER_STARTS:
            self._read_header(text)
        elif lead:
            self._held, self._framed = text.removeprefix(lead), True
            if lead in _BLOCKS:
                self._place, self._closings = "inside", (_BLOCKS[lead],)
        else:
            self._place = "answer"

    def _read_header(self, text: str) -> None:
        end = text.find(_HEADER_END, 0, _MAX_HEADER)
        if end >= 0:
            self._place = "answer" if _ANSWER_HEADER.search(text, 0, end) else "inside"
            self._held, self._framed = text[end + len(_HEADER_END) :], True
            self._closings = (_MESSAGE_END,)
        elif len(text) >= _MAX_HEADER:
            self._place = "answer"

    def _read_thought(self) -> Iterator[Piece]:
        text = self._held
        if closing := re.search("|".join(map(re.escape, self._closings)), text):
            thought, self._held = text[: closing.start()], text[closing.end() :]
            self._place = "between"
        else:
            self._held = begun_tag(text, self._closings)
            thought = text.removesuffix(self._held)
        if thought:
            yield Reasoning(thought)
