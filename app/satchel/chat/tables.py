"""The chat tables. Times are microseconds since 1970, and only ever shown, never compared."""

from sqlalchemy import Index
from sqlmodel import Field

from satchel.store.tables import AnyText, Base


class SessionRow(Base, table=True):
    """One generation of a session id. The live generations of an id show as one session."""

    __tablename__ = "session"

    scope: str = Field(primary_key=True)
    id: str = Field(index=True)
    local_only: bool
    started_at: int
    updated_at: int
    counter: int  # the highest of its changes
    leaf_id: str | None
    leaf_rank: str  # of the change that chose the leaf; "" before any


class MessageRow(Base, table=True):
    __tablename__ = "message"
    __table_args__ = (
        Index("ix_message_session_depth", "session_id", "depth"),
        {"sqlite_autoincrement": True},  # the search index remembers the last number it saw
    )

    number: int = Field(primary_key=True)
    id: str = Field(unique=True)
    scope: str
    session_id: str
    counter: int
    parent_id: str | None
    depth: int  # how many messages precede it in its thread
    head_id: str | None  # see `HEAD_MESSAGES`
    role: str
    content: str | None = Field(sa_type=AnyText)  # None where it was not a string
    status: str
    created_at: int
    extra: str | None  # JSON: the other keys of a plain message
    reply: str | None  # JSON: backend, token counts, reasoning, and the ids of chunks and facts


class FieldRow(Base, table=True):
    """A title, pin, checkpoint, summary or metadata key. The highest rank wins."""

    __tablename__ = "field"

    scope: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    value: str  # JSON; null once removed
    rank: str


class TurnRow(Base, table=True):
    """A question that this device owes an answer. Never synced, so no other device answers it."""

    __tablename__ = "turn"

    id: str = Field(primary_key=True)
    scope: str
    session_id: str
    question_id: str
    leaf_id: str | None  # the active leaf, unless this device has moved it since the staging
    options: str  # JSON
    owner: str | None  # the process answering it; None while queued
    backend: str | None = None
    partial: str = Field(default="", sa_type=AnyText)


class TrimRow(Base, table=True):
    """Where a backend's prompt for a session starts, so that its prefix stays put. Never synced."""

    __tablename__ = "trim"

    scope: str = Field(primary_key=True)
    backend: str = Field(primary_key=True)
    depth: int
    max_tokens: int | None  # of the last turn, which idle work expects again


class ReceiptRow(Base, table=True):
    """Which message an idempotency key made. It holds no text, so it may outlive the message."""

    __tablename__ = "receipt"

    digest: str = Field(primary_key=True)  # of the session's id and the key
    message_id: str
