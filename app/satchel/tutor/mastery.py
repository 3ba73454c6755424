"""From attempts to mastery and review dates. Pure, so every device and the server agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Verdict = Literal["correct", "partial", "incorrect"]

SCORES: dict[Verdict, float] = {"correct": 1.0, "partial": 0.5, "incorrect": 0.0}
RECENT_ATTEMPTS = 8  # older ones would weigh under half a percent
MASTERED = 0.7  # two correct answers in a row


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    id: str
    topic: str  # "" for a validation session that has none
    step: str  # the rubric step or validation target, as text
    verdict: Verdict
    grader: str  # the backend and its model, or "application"
    created_at: datetime
    message_id: str | None = None  # the answer that was graded
    overridden: bool = False
    local_only: bool = False


def mastery(verdicts: Sequence[Verdict]) -> float:
    """From 0 to 1. Each attempt counts as much as all those before it."""
    level = 0.0
    for verdict in verdicts[-RECENT_ATTEMPTS:]:
        level = (level + SCORES[verdict]) / 2
    return level


def step_levels(rubric: Sequence[str], verdicts: dict[str, list[Verdict]]) -> dict[str, float]:
    """The mastery of each rubric step; where there is no rubric, of whatever was attempted."""
    return {step: mastery(verdicts.get(step, [])) for step in rubric or verdicts}


def overall(levels: dict[str, float]) -> float:
    return sum(levels.values()) / len(levels) if levels else 0.0


def current_step(levels: dict[str, float]) -> str | None:
    return next((step for step, level in levels.items() if level < MASTERED), None)


def by_step(attempts: Sequence[Attempt]) -> dict[str, list[Attempt]]:
    grouped: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        grouped.setdefault(attempt.step, []).append(attempt)
    return grouped


def recent_verdicts(attempts: Sequence[Attempt]) -> dict[str, list[Verdict]]:
    """All that mastery depends on."""
    return {
        step: [attempt.verdict for attempt in made[-RECENT_ATTEMPTS:]]
        for step, made in by_step(attempts).items()
    }


class Reviews:
    """One step's card in FSRS."""

    def __init__(self) -> None:
        from fsrs import Card, Rating, Scheduler

        self._ratings = {"correct": Rating.Good, "partial": Rating.Hard, "incorrect": Rating.Again}
        self._scheduler = Scheduler(enable_fuzzing=False)
        self._card = Card(card_id=0)

    @property
    def due(self) -> datetime:
        return self._card.due

    def add(self, verdict: Verdict, moment: datetime) -> None:
        self._card, _ = self._scheduler.review_card(self._card, self._ratings[verdict], moment)


def replay(made: Sequence[Attempt], now: datetime) -> Reviews:
    # A clock that ran ahead must not put a review off: no attempt is later than the next one.
    times = [now]
    for attempt in reversed(made):
        times.append(min(attempt.created_at, times[-1]))
    reviews = Reviews()
    for attempt, moment in zip(made, reversed(times), strict=False):
        reviews.add(attempt.verdict, moment)
    return reviews


def due_dates(attempts: Sequence[Attempt], now: datetime) -> dict[str, datetime]:
    """When each attempted step is next due."""
    return {step: replay(made, now).due for step, made in by_step(attempts).items()}
