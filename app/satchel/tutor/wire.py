"""The proxy's lesson route: the request of a device, and the reports that answer it.

The request holds all that a turn needs, so a turn never waits on sync.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator

from satchel.chat.extension import Brief
from satchel.tutor.lesson import Lesson
from satchel_models.backend import Report
from satchel_models.errors import Unavailable
from satchel_models.remote import proxy_wire
from satchel_models.remote.proxy_wire import WireMessage, WireModel

PATH = "v1/proxy/lesson"


class WireChunk(WireModel):
    id: str
    text: str
    source: str = ""
    location: str = ""
    score: float = 0.0


class WireTurn(WireModel):
    depth: int
    messages: list[WireMessage]
    chunks: tuple[WireChunk, ...] = ()
    chunk_ids: tuple[str, ...] = ()
    facts: tuple[WireChunk, ...] = ()
    fact_ids: tuple[str, ...] = ()


class WireContents(WireModel):
    system: str = ""
    question: WireTurn | None = None
    pins: dict[str, str] = Field(default_factory=dict)
    summary: str = ""
    opening: tuple[WireMessage, ...] = ()
    first: tuple[WireTurn, ...] = ()
    recent: tuple[WireTurn, ...] = ()
    context_block: str = ""
    earlier_messages: int = 0
    keep_messages: int = 1


class WireLesson(WireModel):
    mode: Literal["explain", "socratic", "quiz", "review"] = "explain"
    target: str | None = None
    topic: str | None = None
    version: str | None = None
    title: str | None = None
    rubric: tuple[str, ...] = ()
    verdicts: dict[str, list[Literal["correct", "partial", "incorrect"]]] = Field(
        default_factory=dict
    )
    due: str | None = None


class WireContext(WireModel):
    window: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    dropped_messages: int = 0
    chunks: tuple[WireChunk, ...] = ()
    facts: tuple[WireChunk, ...] = ()
    abridged: bool = False


class WireFitted(WireModel):
    context: WireContext
    citations: list[WireChunk]
    fact_ids: list[str]
    trim_point: int


class LessonRequest(BaseModel):
    lesson: WireLesson
    contents: WireContents
    retrieve: bool  # false: the chunks in `contents` are the material
    trim_point: int = Field(default=0, ge=0)
    max_tokens: int | None = Field(default=None, ge=1, le=proxy_wire.MAX_REPLY_TOKENS)
    temperature: float | None = Field(default=None, ge=0, le=2)
    scope: str | None = Field(default=None, max_length=proxy_wire.MAX_SCOPE_LENGTH)
    patience: proxy_wire.Patience = None

    @model_validator(mode="after")
    def _check_turns(self) -> Self:
        if self.contents.question is None:
            raise ValueError("a lesson needs a question")
        turns = [*self.contents.first, *self.contents.recent, self.contents.question]
        if sum(len(turn.messages) for turn in turns) > proxy_wire.MAX_MESSAGES:
            raise ValueError(f"a lesson has at most {proxy_wire.MAX_MESSAGES:,} messages")
        for turn in turns:
            roles = [message.role for message in turn.messages]
            if roles[:1] != ["user"] or "system" in roles:
                raise ValueError("a turn starts with a user message and has no system message")
        return self


class Built(BaseModel):
    """Comes before the text, and again if the server turns to another upstream."""

    kind: Literal["built"] = "built"
    fitted: WireFitted


class TopicMissing(BaseModel):
    """The server lacks this version of the topic, so the device asks again with the chunks."""

    kind: Literal["topic_missing"] = "topic_missing"


class OverWindow(BaseModel):
    kind: Literal["too_large"] = "too_large"
    tokens: int
    window: int


LessonReport = Built | TopicMissing | OverWindow
_REPORTS: TypeAdapter[LessonReport] = TypeAdapter(
    Annotated[LessonReport, Field(discriminator="kind")]
)


def request(lesson: Lesson, brief: Brief, retrieve: bool) -> dict[str, Any]:
    """Its limits are left to the server, whose refusal lets the turn fail over."""
    return LessonRequest.model_construct(
        lesson=WireLesson.model_validate(lesson),
        contents=WireContents.model_validate(brief.contents).model_copy(update={"system": ""}),
        retrieve=retrieve,
        trim_point=brief.last_trim.depth,
        max_tokens=brief.max_tokens,
        temperature=brief.temperature,
        scope=brief.scope,
        patience=brief.patience,
    ).model_dump()


def read_report(report: Report) -> LessonReport:
    try:
        return _REPORTS.validate_python(report.fields)
    except ValidationError:
        raise Unavailable("The server's report on the prompt cannot be read.") from None
