"""Marking an answer with no store, no chat model and no network."""

from collections.abc import Mapping
from typing import Literal

from satchel.search.analysis import words
from satchel.tutor.exercises import ARROW, LETTERS, Exercise
from satchel.tutor.marking.judgement import Given, IsTerm, Judgement, UnclearAnswer, verdict_for
from satchel_models.embedder import Embedder

__all__ = ["Given", "Judgement", "UnclearAnswer", "intent", "judge", "model_answer", "plain_key"]


def judge(
    exercise: Exercise,
    given: Given,
    *,
    is_term: IsTerm | None = None,
    embedder: Embedder | None = None,
) -> Judgement:
    if isinstance(given, Mapping):
        given = [f"{item} {ARROW} {partner}" for item, partner in given.items()]
    parts = [given] if isinstance(given, str) else list(given)
    text = "\n".join(parts)
    if exercise.kind == "choice":
        named = dict(zip(LETTERS.lower(), exercise.options, strict=False))
        named |= {each.text.casefold(): each for each in exercise.options}
        if not parts or any(each.casefold() not in named for each in parts):
            raise UnclearAnswer("That is none of the choices. Answer with a letter, such as A.")
        picked = [o for o in exercise.options if o in {named[each.casefold()] for each in parts}]
        text = "; ".join(each.text for each in picked)
        return Judgement(verdict_for(sum(each.credit for each in picked)), "", text, text)
    key = plain_key(text)
    accepted = [model_answer(exercise)] if exercise.kind == "match" else exercise.answers
    right = key in map(plain_key, accepted)
    if exercise.kind == "text":
        return Judgement("correct" if right else "pending", "", key, text, "comparison")
    return Judgement("correct" if right else "incorrect", "", key, text)


def intent(
    text: str, exercise: Exercise | None = None
) -> Literal["answer", "help", "next", "chat"]:
    said = set(words(text))
    return "help" if said & {"hint", "help"} else "next" if said & {"next", "skip"} else "answer"


def plain_key(text: str) -> str:
    return " ".join(word for word in words(text) if word not in ("a", "an", "the"))


def model_answer(exercise: Exercise) -> str:
    if exercise.kind == "match":
        return "\n".join(f"{o.text} {ARROW} {o.partner}" for o in exercise.options if o.text)
    return "; ".join(exercise.answers)
