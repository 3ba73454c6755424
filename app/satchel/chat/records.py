"""What is stored of a conversation, as it is handed out."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

MessageStatus = Literal["complete", "truncated", "interrupted", "queued"]
Delivery = Literal["pending", "synced", "parked", "local_only"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    id: str
    session_id: str
    parent_id: str | None
    depth: int  # how many messages precede it in its thread
    role: str
    content: str
    status: MessageStatus  # "queued" marks a question that waits for a backend
    created_at: datetime
    extra: dict[str, Any] = field(default_factory=dict)  # tool calls and other keys, as saved
    backend: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning: str = ""
    chunk_ids: list[str] = field(default_factory=list)
    fact_ids: list[str] = field(default_factory=list)
    backends: list[str] = field(default_factory=list)  # all that wrote a part, in order
    breaks: list[int] = field(default_factory=list)  # where in `content` each later one took over
    fallback: bool = False  # written in the place of a preferred backend
    crashed: bool = False  # interrupted because its process died, and not by the user
    device: str | None = None  # that wrote it; None if imported or from an older Satchel
    asked: str | None = None  # the id of the stored question that is open after this reply
    grounded: bool | None = None  # False where the course gave nothing for the question

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        """The calls that a reply makes, as in `Reply.tool_calls`."""
        listed = self.extra.get("tool_calls")
        return [c for c in listed if isinstance(c, dict)] if isinstance(listed, list) else []


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionHeader:
    id: str
    title: str
    started_at: datetime
    updated_at: datetime
    local_only: bool


@dataclass(frozen=True, slots=True)
class Change:
    """A session changed, here or on another device."""

    session_id: str
    kind: Literal["updated", "deleted"]


class Node(NamedTuple):
    """A message's place in the tree: all that is needed to hang another from it."""

    id: str
    scope: str
    depth: int
    written_depth: int  # see `MessagePayload.depth`
    spare: bool = False  # see `Weft.SPARE`


class Stored(NamedTuple):
    message: Message
    plain: dict[str, Any]  # exactly the dict that was saved


class Generation(NamedTuple):
    """One life of a session id. The live generations of an id show as one session."""

    scope: str
    local_only: bool


class Trim(NamedTuple):
    """Where a backend's prompt for a session last started, and that turn's `max_tokens`."""

    depth: int = 0
    max_tokens: int | None = None


def text_of(content: object) -> str:
    """The readable text of content, which providers also give as a list of parts or as null."""
    if isinstance(content, list):
        texts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
