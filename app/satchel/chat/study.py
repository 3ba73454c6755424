"""The question and the mark that a lesson's reply can carry. The tutor fills them in."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from satchel.prompt.material import Chunk

Kind = Literal["choice", "number", "term", "match", "text"]
Origin = Literal["given", "generated", "rule"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    id: str  # follows from what it asks, so it is the same on every device
    topic: str
    kind: Kind
    prompt: str
    choices: list[str]  # what there is to pick from, or the items of a match
    answers: list[str]  # the accepted ones; in a match, the partner of each item in turn
    step: str | None  # as it was given, or else the one that it fits best
    several: bool  # the right choices are to be picked together
    partners: list[str]  # of a match, in the order in which to show them
    explanation: str
    origin: Origin
    chunk_id: str | None  # its passage


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    """One answer, and how it stands now."""

    id: str | None  # None for what was no answer, and so was not stored
    verdict: Literal["correct", "partial", "incorrect", "pending"]
    feedback: str  # the note, with the model answer where the learner needs that
    grader: str  # "rule", "comparison", a backend and its model, or "application"
    citations: list[Chunk] = field(default_factory=list)
    note: str = ""  # what there is to say beyond the verdict and the model answer
    topic: str
    step: str
    question_id: str | None  # None where a model asked in its own words
    prompt: str
    answer: str
    model_answer: str
    answered: bool = True  # False for a request for help
    counted: bool = False  # it has moved mastery. A repeat never does
    attempt_id: str | None = None
    overridden: bool = False
    created_at: datetime
    message_id: str | None = None  # where it was given in a session


@dataclass(frozen=True, slots=True, kw_only=True)
class Grade:
    verdict: Literal["correct", "partial", "incorrect"]
    feedback: str
    grader: str = ""  # the backend and its model
    attempt_id: str = ""  # for `progress.override`
