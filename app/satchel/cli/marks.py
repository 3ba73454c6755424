"""Questions and their marks, in words for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING

from satchel.cli.output import counted, one_line

if TYPE_CHECKING:
    from satchel import Chunk, Mark, Question

PASSAGE_CHARS = 2000

_VERDICTS = {
    "correct": "Correct.",
    "partial": "Partly right.",
    "incorrect": "Incorrect.",
    "pending": "Saved, to be marked later.",
}


def question_lines(question: Question) -> list[str]:
    if question.kind == "match":
        items = [f"  {number}. {item}" for number, item in enumerate(question.choices, 1)]
        hint = "Give each number its letter, as in: 1B 2A"
        return [question.prompt, *items, "", *_lettered(question.partners), hint]
    hints = ["Pick all that apply, as in: A, C"] if question.several else []
    return [question.prompt, *_lettered(question.choices), *hints]


def mark_lines(mark: Mark) -> list[str]:
    if not mark.answered:
        return [mark.note]
    return [f"{_VERDICTS[mark.verdict]} {mark.note}".rstrip(), *model_answer_lines(mark)]


def model_answer_lines(mark: Mark) -> list[str]:
    first, *more = mark.model_answer.split("\n")
    if more:
        return ["Model answer:", *(f"  {line}" for line in (first, *more))]
    return [f"Model answer: {first}"] if first else []


def passage_lines(chunks: Iterable[Chunk]) -> list[str]:
    return [f"From {place(each)}: {one_line(each.text, PASSAGE_CHARS)}" for each in chunks]


def place(chunk: Chunk) -> str:
    return ", ".join(filter(None, [chunk.source, chunk.location]))


def waiting(pending: Sequence[Mark]) -> str:
    return f"Waiting for a mark: {counted(len(pending), 'answer')}. See: satchel quiz pending"


def _lettered(texts: Sequence[str]) -> list[str]:
    """Any beyond the alphabet are named by their text."""
    labels = [f"{letter})" for letter in ascii_uppercase] + ["-"] * len(texts)
    return [f"  {label} {text}" for label, text in zip(labels, texts, strict=False)]
