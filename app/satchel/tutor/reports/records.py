"""What a learner and a teacher are shown of shared progress."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from satchel.tutor.mastery import Verdict

MarkedBy = Literal["rule", "comparison", "model", "learner", "teacher", ""]


@dataclass(frozen=True, slots=True, kw_only=True)
class SharedAnswer:
    """An attempt, or an answer that waits for its verdict."""

    id: str
    learner: str
    step: str
    verdict: Verdict | Literal["pending"]
    marked_by: MarkedBy  # empty while it is pending
    question_id: str | None  # None where a model asked in its own words
    prompt: str  # empty where there is no stored question
    model_answer: str
    answer: str | None  # None where the text is not shared, as for all that was typed in a chat
    created_at: datetime
    on_its_way: bool = False  # the teacher gave this verdict, and the report does not show it yet


@dataclass(frozen=True, slots=True, kw_only=True)
class SharedProgress:
    """All that a course's teacher is given of this account."""

    topic: str
    teacher: str
    shared: bool
    answers: list[SharedAnswer]  # oldest first
    gaps: list[str]
    unsent: int  # changes that the server is not yet known to hold, a withdrawal included


@dataclass(frozen=True, slots=True)
class StepMastery:
    step: str
    mastery: float
    attempts: int


@dataclass(frozen=True, slots=True, kw_only=True)
class LearnerReport:
    learner: str
    shared: bool
    mastery: float | None  # None unless shared
    steps: list[StepMastery]  # the course's own, then other targets; empty unless shared
    gaps: list[str]
    last_seen: datetime | None  # when their report last changed
    attempts: int
    pending: int  # answers that wait for the teacher


@dataclass(frozen=True, slots=True, kw_only=True)
class MissedQuestion:
    question_id: str
    prompt: str
    learners: int  # who have missed it at least once
    misses: int  # attempts that were not fully right
    attempts: int


@dataclass(frozen=True, slots=True)
class CommonGap:
    gap: str
    learners: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassReport:
    """It can be looped over and indexed like its `learners`."""

    topic: str
    steps: list[str]  # of the course as published; each sharing learner's `steps` begin with these
    learners: list[LearnerReport]  # all who are enrolled, by name
    missed: list[MissedQuestion]  # by most learners first
    gaps: list[CommonGap]  # likewise

    def __iter__(self) -> Iterator[LearnerReport]:
        return iter(self.learners)

    def __len__(self) -> int:
        return len(self.learners)

    def __getitem__(self, index: int) -> LearnerReport:
        return self.learners[index]
