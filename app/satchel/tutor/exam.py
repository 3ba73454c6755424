"""Asking a model for a structured verdict on an answer."""

import json
from dataclasses import dataclass, replace
from threading import Event

from satchel.chat.reply import Grade
from satchel.prompt.layout import tagged
from satchel.routing.completion import complete
from satchel.tutor.mastery import SCORES
from satchel_models.backend import Backend, PromptMessage, Request

MAX_VERDICT_TOKENS = 160

_GRAMMAR = r"""
root     ::= "{\"verdict\": \"" verdict "\", \"feedback\": \"" [^"\\\x00-\x1f]{0,120} "\"}"
verdict  ::= "correct" | "partial" | "incorrect" | "no_answer"
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Exam:
    target: str
    answer: str
    question: str = ""
    reference: str = ""


def grade(exam: Exam, instructions: str, backend: Backend, scope: str, stop: Event) -> Grade | None:
    """None where there was no answer, or no verdict that can be read. Raises `ModelError`."""
    limit = backend.window() - MAX_VERDICT_TOKENS
    # Half an answer could be graded unfairly, so only its surroundings give way.
    choices = (exam, replace(exam, reference=""), replace(exam, reference="", question=""))
    prompts = (_prompt(choice, instructions) for choice in choices)
    prompt = next((each for each in prompts if backend.count(each) <= limit), None)
    if prompt is None:
        return None
    request = Request(prompt, MAX_VERDICT_TOKENS, 0, scope, grammar=_GRAMMAR)
    completion = complete(backend, request, stop)
    found = completion and read_verdict(completion.text)
    return replace(found, grader=completion.model or "") if completion and found else None


def read_verdict(text: str) -> Grade | None:
    """The one JSON object in a reply, which a model may have put in a code fence."""
    try:
        found = json.loads(text[text.index("{") : text.rindex("}") + 1])
    except (ValueError, RecursionError):
        return None
    said, feedback = str(found.get("verdict")).strip().lower(), found.get("feedback")
    for verdict in SCORES:
        if verdict == said:
            return Grade(verdict=verdict, feedback=feedback if isinstance(feedback, str) else "")
    return None


def _prompt(exam: Exam, instructions: str) -> list[PromptMessage]:
    parts = [
        tagged("reference_material", exam.reference),
        tagged(
            "ctx", f"target: {exam.target}" + f"\nquestion: {exam.question}" * bool(exam.question)
        ),
        tagged("answer", exam.answer),
    ]
    task = "\n\n".join(filter(None, parts))
    return [PromptMessage("system", instructions), PromptMessage("user", task)]
