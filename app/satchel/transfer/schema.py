"""The records of Satchel's own export. These models are the file format."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StrictBool

from satchel.chat.payloads import ReplyDetails
from satchel.store.ops import Count, Id, Name, Text
from satchel.tutor import topic_ops as ops
from satchel.tutor.mastery import Verdict
from satchel.tutor.quiz.bank import MAX_QUESTIONS
from satchel.tutor.quiz.payloads import AnswerPayload, LateMarkPayload, QuestionPayload
from satchel.tutor.steps import MAX_STEPS


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Shape(BaseModel):
    """Unknown keys are ignored, so that a version of the format can gain some."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class PassageRecord(Shape):
    text: ops.Text
    page: Count | None
    heading: ops.Text


class SourceRecord(Shape):
    name: Name
    origin: Id | None
    passages: list[PassageRecord]


class TopicRecord(Shape):
    """A topic of the account's own. A course that it is enrolled in is its teacher's."""

    name: Name
    title: Name
    rubric: Annotated[list[ops.Text], Field(max_length=MAX_STEPS)]
    sources: list[SourceRecord]
    steps: Annotated[list[ops.StepPayload], Field(max_length=MAX_STEPS)] = []  # the rubric's
    questions: Annotated[list[QuestionPayload], Field(max_length=MAX_QUESTIONS)] = []


class MemoryRecord(Shape):
    """One named memory, with its history. Facts and edges are as `memory export` writes them."""

    name: str
    description: str
    tags: list[Any]
    owner: str | None
    facts: list[dict[str, Any]]  # each also with the `uid` by which replies name it
    edges: list[dict[str, Any]]


class MessageRecord(Shape):
    id: Id
    parent: Id | None
    created_at: Time
    status: Literal["complete", "truncated", "interrupted"]
    message: Any  # as `sessions.load` gives it
    reply: ReplyDetails | None = None
    device: Name | None = None


class SessionRecord(Shape):
    id: Name
    started_at: Time
    updated_at: Time
    local_only: StrictBool
    fields: dict[Name, Any]
    leaf: Id | None
    messages: list[MessageRecord]


class Answer(Shape):
    """The message that was graded, by what an import does not change."""

    session: Name
    depth: Count
    created_at: Time


class Grading(Shape):
    verdict: Verdict
    grader: Text
    created_at: Time


class AttemptRecord(Grading):
    step: Text
    local_only: StrictBool
    answer: Answer | None
    overrides: list[Grading]
    marks: Id | None = None  # the `id` of a `GivenAnswerRecord`
    had_topic: StrictBool | None = None


class GivenAnswerRecord(Shape):
    """What the learner answered, and any verdicts that came later."""

    id: Id
    given: AnswerPayload
    place: Answer | None  # where it was given in a session
    late: list[LateMarkPayload]


class ProgressRecord(Shape):
    """A topic's attempts, oldest first, each with the verdicts that overrode its own."""

    topic: Name
    attempts: list[AttemptRecord]
    answers: list[GivenAnswerRecord] = []
