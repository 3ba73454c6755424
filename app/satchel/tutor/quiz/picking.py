"""Which question comes next. Pure."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import get_args

from satchel.chat.study import Origin, Question
from satchel.tutor.gradebook import StepProgress
from satchel.tutor.mastery import MASTERED
from satchel.tutor.steps import GENERAL

LastAnswers = Mapping[str, tuple[int, bool]]  # by question: when, and whether it was missed


class Priorities:
    """Steps that are due, then those begun and weak, then new ones in order, then the mastered."""

    def __init__(self, steps: Iterable[StepProgress], now: datetime) -> None:
        self._ranks: dict[str, tuple[int, float]] = {}
        for number, step in enumerate(steps):
            if step.due_at and step.due_at <= now:
                self._ranks[step.step] = 0, step.due_at.timestamp()
            elif step.attempts:
                self._ranks[step.step] = 1 if step.mastery < MASTERED else 4, step.mastery
            else:
                self._ranks[step.step] = 2, number

    @property
    def steps(self) -> list[str]:
        return sorted(self._ranks, key=self._ranks.__getitem__)

    def rank(self, question: Question) -> tuple[int, float]:
        return self._ranks.get(question.step or GENERAL, (3, 0))

    def is_due(self, question: Question) -> bool:
        return self.rank(question)[0] == 0


def worth_asking(
    questions: Iterable[Question], priorities: Priorities, last: LastAnswers, skip: Collection[str]
) -> list[Question]:
    """Best first. One that was answered comes back when its step is due or, if missed, soon."""
    latest = max(last, key=last.__getitem__, default=None)

    def is_worth(question: Question) -> bool:
        missed = question.id in last and last[question.id][1] and question.id != latest
        return question.id not in last or missed or priorities.is_due(question)

    def order(question: Question) -> tuple[object, ...]:
        answered_at = last.get(question.id, (0,))[0]
        return priorities.rank(question), answered_at, get_args(Origin).index(question.origin)

    return sorted((each for each in questions if each.id not in skip and is_worth(each)), key=order)


def once_more(
    questions: Iterable[Question], last: LastAnswers, skip: Collection[str]
) -> Question | None:
    """Where none is worth asking: a missed one, or else the one that was answered longest ago."""

    def order(question: Question) -> tuple[object, ...]:
        answered_at, missed = last.get(question.id, (0, True))
        return question.id in skip, not missed, answered_at

    return min(questions, key=order, default=None)
