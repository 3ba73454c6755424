"""Asking a backend for its verdict on an answer."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from satchel.prompt.layout import tagged
from satchel.tutor.mastery import Verdict
from satchel.tutor.tact import VerdictFilter
from satchel_models.backend import PromptMessage

MAX_FEEDBACK_CHARS = 1000

GRAMMAR = r"""
root     ::= "{\"verdict\": \"" verdict "\", \"feedback\": \"" [^"\\\x00-\x1f]{0,120} "\"}"
verdict  ::= "correct" | "partial" | "incorrect" | "no_answer"
"""

_VERDICTS: dict[str, Verdict | Literal["no_answer"]] = {
    "correct": "correct",
    "partial": "partial",
    "partially_correct": "partial",
    "incorrect": "incorrect",
    "no_answer": "no_answer",
}


class Ruled(NamedTuple):
    verdict: Verdict | Literal["no_answer"]
    note: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Exam:
    target: str
    answer: str
    question: str = ""
    accepted: tuple[str, ...] = ()
    reference: str = ""


def prompts(exam: Exam, instructions: str) -> list[list[PromptMessage]]:
    """The fullest first. Half an answer could be marked unfairly, so only the rest gives way."""
    shorter = [replace(exam, reference="")]
    if not exam.accepted:
        shorter.append(replace(exam, reference="", question=""))
    return [_prompt(each, instructions) for each in (exam, *shorter)]


def read_verdict(text: str) -> Ruled | None:
    """None unless it gives one clear verdict. Some templates leave the thinking in the text."""
    found = list(_rulings(text.rpartition("</think>")[2]))
    if len({each.verdict for each in found}) != 1:
        return None
    verdict, note = found[-1]
    if verdict == "no_answer":
        return Ruled(verdict, "")
    tactful = VerdictFilter(verdict)
    return Ruled(verdict, (tactful.feed(note) + tactful.finish()).strip())


def _rulings(text: str) -> Iterator[Ruled]:
    """Each JSON object with a verdict, whatever stands around it."""
    for start in (at for at, char in enumerate(text) if char == "{"):
        with suppress(ValueError, RecursionError, KeyError):
            found, _ = json.JSONDecoder().raw_decode(text, start)
            verdict = _VERDICTS["_".join(str(found["verdict"]).lower().split())]
            note = found.get("feedback")
            yield Ruled(verdict, note[:MAX_FEEDBACK_CHARS] if isinstance(note, str) else "")


def _prompt(exam: Exam, instructions: str) -> list[PromptMessage]:
    lines = [f"target: {exam.target}", *[f"question: {exam.question}"] * bool(exam.question)]
    lines += [f"accepted answer: {each}" for each in exam.accepted]
    parts = [
        tagged("reference_material", exam.reference),
        tagged("ctx", "\n".join(lines)),
        tagged("answer", exam.answer),
    ]
    task = "\n\n".join(filter(None, parts))
    return [PromptMessage("system", instructions), PromptMessage("user", task)]
