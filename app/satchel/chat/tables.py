"""The chat tables. Times are microseconds since 1970, and only ever shown, never compared.

Text stays in the ops, which SQLite never moves. So a deleted session leaves no copy in these rows.
"""

from sqlalchemy import Index, text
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
    reach: int  # see `weave.Reach`
    ending: int  # the message at which the thread ends on every device
    viewing: int | None  # where it ends on this one, while another version is open


class MessageRow(Base, table=True):
    """A message's place in its session. See `weave` for the words."""

    __tablename__ = "message"
    __table_args__ = (
        Index("ix_message_session_depth", "session_id", "depth"),
        Index("ix_message_woven", "session_id", "depth", sqlite_where=text("weft > 0")),
        Index("ix_message_awaiting", "session_id", sqlite_where=text("origin IS NULL")),
    )

    number: int = Field(primary_key=True)  # the position of its op
    session_id: str
    local_only: bool
    own: bool  # written on this device
    counter: int
    role: str
    size: int  # of its content, in bytes
    written_depth: int  # counting origins, which is how older devices see it
    origin: int | None
    awaits: str | None  # the id of an origin that has not arrived
    follows: bool
    beside: str | None
    twin: str | None
    answers: bool
    asks: bool  # the device that wrote it owes it a reply
    aside: bool
    parent: int
    depth: int  # how many messages precede it in its thread
    head: int | None
    weft: int
    looked: int  # the counter at which this device last had it as the leaf by choice


class ChoiceRow(Base, table=True):
    """The last leaf op that named a message. It still chooses between versions once outranked."""

    __tablename__ = "choice"

    message_id: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)
    rank: str


class FieldRow(Base, table=True):
    """A title, pin, checkpoint, summary or metadata key. The highest rank wins."""

    __tablename__ = "field"

    scope: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)  # of the key, which may hold the user's words
    family: str  # the key up to its first dot
    rank: str
    position: int  # of the op that holds the key and the value


class TurnRow(Base, table=True):
    """A question that this device owes an answer. Never synced, so no other device answers it."""

    __tablename__ = "turn"

    id: str = Field(primary_key=True)
    scope: str
    session_id: str
    question_id: str
    leaf_id: str | None  # the active leaf, unless the user has moved on since the staging
    options: str  # JSON
    owner: str | None  # the process answering it; None while queued
    backend: str | None = None
    partial: str = Field(default="", sa_type=AnyText)
    again: bool = False  # its reply will be a version of what already follows the question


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
