"""What a turn gives back."""

from dataclasses import dataclass, field
from typing import Literal

from satchel.base.errors import SatchelError
from satchel.chat.records import MessageStatus
from satchel.prompt.budget import Context
from satchel.prompt.material import Chunk


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextReport(Context):
    """The start of the next prompt, with the tokens that each part takes."""

    backend: str
    shares: dict[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Grade:
    verdict: Literal["correct", "partial", "incorrect"]
    feedback: str
    grader: str = ""  # the backend and its model
    attempt_id: str = ""  # for `progress.override`


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """`prerequisite_gaps` and `grade` are for a `TurnExtension` to fill."""

    session_id: str
    status: MessageStatus
    id: str | None = None  # of the stored message; None while queued
    text: str = ""
    reasoning: str = ""
    backend: str | None = None
    completion_tokens: int | None = None
    citations: list[Chunk] = field(default_factory=list)
    prerequisite_gaps: list[str] = field(default_factory=list)
    grade: Grade | None = None  # of the answer that this replies to, in a validation session
    context: Context = field(default_factory=Context)
    notices: list[str] = field(default_factory=list)  # why preferred backends did not answer


@dataclass(frozen=True, slots=True)
class Event:
    """One step of a streamed turn. See `Chat.stream`."""

    type: Literal["backend", "token", "reasoning", "restart", "error", "done"]
    text: str = ""
    backend: str | None = None
    reply: Reply | None = None
    exception: SatchelError | None = None

    @property
    def error(self) -> str | None:
        return None if self.exception is None else str(self.exception)
