"""Replication's tables in the device's database."""

from sqlalchemy import DDL, Index, event, text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

# A query has to say this in so many words for SQLite to use the index of shared ops.
IS_SHARED = text("stream != 'own'")

# Deleting rows leaves copies of their neighbours that `secure_delete` misses. Text that stands
# behind a page of filler lies wholly on overflow pages, which SQLite never moves.
FILLER = bytes(4096)


class _ReplicaTable(SQLModel, registry=registry()):
    """A registry of its own keeps these tables apart from the host application's."""


class OpRow(_ReplicaTable, table=True):
    """Every op that the device holds, for good: a restored server is refilled from here.

    A row must never grow or be deleted. Either makes SQLite move its neighbours, and the stale
    copies that this leaves are out of the reach of `secure_delete`. So a host need not copy a
    payload into rows of its own: it can keep the op's position, and read the payload here.
    """

    __tablename__ = "sync_ops"
    __table_args__ = (
        Index("sync_ops_id", "id", "stream", unique=True),
        Index("sync_ops_scope", "scope"),
        Index("sync_ops_shared", "stream", "counter", sqlite_where=IS_SHARED),
        Index("sync_ops_outbox", "position", sqlite_where=text("outbox = 1")),
        Index("sync_ops_deferred", "kind", sqlite_where=text("deferred = 1")),
    )

    # Arrival order, and the own stream's Lamport clock: none of its ops lies below its counter.
    position: int = Field(primary_key=True)
    stream: str  # empty where it never leaves this device
    id: str
    kind: str
    scope: str
    counter: int
    outbox: bool  # the cursor does not cover it
    deferred: bool  # not applied yet, because its kind was unknown
    payload: str | None  # None in a tombstone and in every op of an erased scope


class ParkedRow(_ReplicaTable, table=True):
    """An op in the outbox that the server rejected, which is not offered until it is retried."""

    __tablename__ = "sync_parked"

    id: str = Field(primary_key=True)
    reason: str


class ErasedRow(_ReplicaTable, table=True):
    __tablename__ = "sync_erased"

    stream: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)


class DoomedRow(_ReplicaTable, table=True):
    """A scope of which blanked ops have come, and whose tombstone is on a later page."""

    __tablename__ = "sync_doomed"

    stream: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)


class CursorRow(_ReplicaTable, table=True):
    """How much of a stream the device has, and how long the stream was when last seen."""

    __tablename__ = "sync_cursors"

    stream: str = Field(primary_key=True)
    sequence: int = 0
    chain: str = ""
    head: int = 0
    writable: bool = False  # a shared stream that is this account's
    since: int = 0  # when a shared stream was granted; of the own one, the last survey's edition


class PairingRow(_ReplicaTable, table=True):
    """A `wire.Pairing`, in its bucket."""

    __tablename__ = "sync_pairings"

    stream: str = Field(primary_key=True)
    reader: str = Field(primary_key=True)
    bucket: int
    up: int
    up_chain: str
    down: int
    down_chain: str


class PieceRow(_ReplicaTable, table=True):
    """Part of the op that follows a stream's cursor."""

    __tablename__ = "sync_pieces"

    stream: str = Field(primary_key=True)
    reach: int = Field(primary_key=True)  # where in the payload this piece ends
    id: str
    scope: str
    filler: bytes
    text: str


class MemberRow(_ReplicaTable, table=True):
    """One row: the account, and whether the server lets it share streams."""

    __tablename__ = "sync_member"

    id: int = Field(primary_key=True)
    account: str
    may_share: bool


class HealthRow(_ReplicaTable, table=True):
    """How the last sync ended: one row, which every process on the store can read."""

    __tablename__ = "sync_health"

    id: int = Field(primary_key=True)
    online: bool
    paused: bool
    last_error: str | None
    synced_at: float | None  # in seconds since 1970
    start_bytes: int | None  # how much a sync's first exchange may carry


metadata = _ReplicaTable.metadata
ops = metadata.tables["sync_ops"]
parked = metadata.tables["sync_parked"]
erased = metadata.tables["sync_erased"]
doomed = metadata.tables["sync_doomed"]
cursors = metadata.tables["sync_cursors"]
pairings = metadata.tables["sync_pairings"]
member = metadata.tables["sync_member"]
health = metadata.tables["sync_health"]
pieces = metadata.tables["sync_pieces"]

_ERASE_PIECES = """
CREATE TRIGGER sync_erase_pieces AFTER INSERT ON sync_erased BEGIN
    DELETE FROM sync_pieces WHERE stream = new.stream AND scope = new.scope;
END
"""
event.listen(metadata, "after_create", DDL(_ERASE_PIECES))  # type: ignore[no-untyped-call]
