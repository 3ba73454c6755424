"""The proxy's lesson route: the request of a device, and the reports that answer it.

The request holds all that a turn needs, so a turn never waits on sync.
"""

from dataclasses import asdict, is_dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, model_validator

from satchel.prompt.layout import Contents
from satchel.chat.reply import Fitted
from satchel.tutor.lesson import Lesson
from satchel_models.remote import proxy_wire

PATH = "v1/proxy/lesson"


class LessonRequest(BaseModel):
    lesson: Lesson
    contents: Contents
    retrieve: bool  # false: the chunks in `contents` are the material
    trim_point: int = Field(default=0, ge=0)
    max_tokens: int | None = Field(default=None, ge=1, le=proxy_wire.MAX_REPLY_TOKENS)
    temperature: float | None = Field(default=None, ge=0, le=2)
    scope: str | None = Field(default=None, max_length=proxy_wire.MAX_SCOPE_LENGTH)

    @model_validator(mode="after")
    def _check_turns(self) -> Self:
        if self.contents.question is None:
            raise ValueError("a lesson needs a question")
        turns = self.contents.turns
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
    fitted: Fitted


class TopicMissing(BaseModel):
    """The server lacks this version of the topic, so the device asks again with the chunks."""

    kind: Literal["topic_missing"] = "topic_missing"


class TooLarge(BaseModel):
    kind: Literal["too_large"] = "too_large"
    tokens: int
    window: int


Report = Built | TopicMissing | TooLarge
REPORTS: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="kind")])


def as_json(model: BaseModel) -> dict[str, Any]:
    """For the standard library's JSON, which unlike pydantic's carries half an emoji."""
    return {
        name: asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
        for name, value in model
    }
