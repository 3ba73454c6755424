"""What the store hands out."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

Status = Literal["complete", "truncated", "interrupted", "queued"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime | None = None) -> int:
    return ((moment or datetime.now(UTC)) - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    id: str
    session_id: str
    parent_id: str | None
    depth: int  # how many messages precede it in its thread
    role: str
    content: str
    status: Status  # "queued" marks a question that waits for a backend
    created_at: datetime
    extra: dict[str, Any] = field(default_factory=dict)  # tool calls and other keys, as saved
    backend: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning: str = ""
    chunk_ids: list[str] = field(default_factory=list)
    fact_ids: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionInfo:
    id: str
    title: str
    started_at: datetime
    updated_at: datetime
    local_only: bool
    type: str  # "chat", a lesson's mode, or "validation"
    topic: str | None
    validation_target: str | None


@dataclass(frozen=True, slots=True)
class Change:
    """A session changed, here or on another device."""

    session_id: str
    kind: Literal["updated", "deleted"]
