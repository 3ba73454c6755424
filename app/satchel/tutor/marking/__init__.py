"""Marking an answer with no store, no chat model and no network."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_text
from satchel.tutor.exercises import MAX_ANSWER_CHARS, MAX_OPTIONS, Exercise
from satchel.tutor.marking import units
from satchel.tutor.marking.choices import judge_choice
from satchel.tutor.marking.free_text import judge_text
from satchel.tutor.marking.intents import intent
from satchel.tutor.marking.judgement import Given, IsTerm, Judgement, UnclearAnswer
from satchel.tutor.marking.likeness import MAX_COMPARED, is_calibrated, vector
from satchel.tutor.marking.matches import judge_match, lines_of
from satchel.tutor.marking.quantities import judge_number, with_tolerance
from satchel.tutor.marking.spelling import plain_key
from satchel.tutor.marking.terms import judge_term
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError

__all__ = [
    "Given",
    "Judgement",
    "UnclearAnswer",
    "intent",
    "judge",
    "model_answer",
    "plain_key",
    "prepare",
]


def judge(
    exercise: Exercise,
    given: Given,
    *,
    is_term: IsTerm | None = None,
    embedder: Embedder | None = None,
) -> Judgement:
    """`is_term` says whether a word occurs in the course, and so is no slip for another.

    Raises `UnclearAnswer` for an answer that is empty or names nothing on offer.
    """
    given = _checked(given)
    is_term = cache(is_term or (lambda _: False))
    if exercise.kind == "match":
        return judge_match(exercise, given, is_term)
    if isinstance(given, Mapping):
        raise UnclearAnswer("Only a match is answered with pairs. Give the answer as text.")
    parts = [given] if isinstance(given, str) else given
    if exercise.kind == "choice":
        return judge_choice(exercise, parts, is_term)
    typed = check_text("answer", ", ".join(parts), MAX_ANSWER_CHARS).strip()
    if not typed:
        raise UnclearAnswer('The answer is empty. Type one, or "I don\'t know".')
    if exercise.kind == "number":
        return judge_number(exercise, typed, is_term)
    if exercise.kind == "term":
        return judge_term(exercise, typed, is_term)
    return replace(judge_text(exercise, typed, is_term, embedder), by="comparison")


def prepare(exercise: Exercise, embedder: Embedder | None = None) -> None:
    """Load what marking this may need, so that the first mark is as quick as the others."""
    if exercise.kind == "number":
        units.load()
    elif exercise.kind == "text" and embedder and is_calibrated(embedder):
        with suppress(ModelFileError):
            for text in (exercise.prompt, *exercise.answers[:MAX_COMPARED]):
                vector(embedder, text)


def model_answer(exercise: Exercise) -> str:
    """The accepted answer with its tolerance, the right choices, or the pairs."""
    if exercise.kind == "match":
        return lines_of(zip(exercise.choices, exercise.answers, strict=True))
    if exercise.kind == "choice":
        return ("; " if exercise.several else " or ").join(exercise.answers)
    best = max(exercise.options, key=lambda each: each.credit, default=None)
    return with_tolerance(best) if best else ""


def _checked(given: object) -> Given:
    if isinstance(given, str | int | float):
        return _text(given)
    if not isinstance(given, Mapping | Sequence) or isinstance(given, bytes):
        raise InvalidInput(f"An answer is text, a list or a dict, not {type(given).__name__}.")
    if len(given) > MAX_OPTIONS:
        raise InvalidInput(f"An answer has at most {MAX_OPTIONS} parts. Give fewer.")
    if isinstance(given, Mapping):
        return {_text(item): _text(partner) for item, partner in given.items()}
    return [_text(each) for each in given]


def _text(part: object) -> str:
    return check_text(
        "answer", str(part) if isinstance(part, int | float) else part, MAX_ANSWER_CHARS
    )
