"""What a turn gives back."""

from dataclasses import dataclass, field
from typing import Literal

from satchel.prompt.material import Chunk
from satchel.base.errors import SatchelError
from satchel.store.records import Status
from satchel.tutor.grading import Grade


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """What a prompt held and what it lacked. All zero where no prompt was built."""

    window: int = 0
    prompt_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    dropped_messages: int = 0  # earlier messages of the thread that the prompt lacks
    chunks: list[Chunk] = field(default_factory=list)
    facts: list[Chunk] = field(default_factory=list)  # each with its `fN` handle as the source


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextReport(Context):
    """The start of the next prompt, with the tokens that each part takes."""

    backend: str
    shares: dict[str, int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Fitted:
    """What a turn keeps of its prompt, whether the device or the proxy built it."""

    context: Context
    citations: list[Chunk]
    fact_ids: list[str]  # of those recalled for this question
    trim_point: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    session_id: str
    status: Status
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
