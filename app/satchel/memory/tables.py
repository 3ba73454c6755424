"""The memory tables. `db` names a memory, and times are Unix milliseconds."""

from sqlalchemy import Index
from sqlalchemy import text as sql
from sqlmodel import Field

from satchel.store.tables import AnyText, Base


class FactRow(Base, table=True):
    __tablename__ = "memory_fact"
    __table_args__ = (
        Index("ix_memory_fact_recorded", "db", "recorded_at"),
        Index("ix_memory_fact_entity", "db", "entity_key", sqlite_where=sql("entity_key NOTNULL")),
        Index("ix_memory_fact_root", "root", sqlite_where=sql("root NOTNULL")),
        {"sqlite_autoincrement": True},  # so that a handle never comes to mean another fact
    )

    number: int = Field(primary_key=True)
    uid: str = Field(unique=True)  # also the scope of its ops
    db: str
    rank: str
    local_only: bool
    revises: str | None
    root: str | None  # the first fact of its line of revisions
    recorded_at: int
    valid_from: int
    valid_to: int | None  # derived from marks, as is the state
    state: str
    entity_key: str | None
    entity: str | None
    tags: str  # JSON
    details: str  # JSON: the caller's metadata
    checksum: int
    text: str = Field(sa_type=AnyText)


class MarkRow(Base, table=True):
    """That a fact was closed or forgotten. It may arrive before the fact."""

    __tablename__ = "memory_mark"

    uid: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    at: int = Field(primary_key=True)


class LinkRow(Base, table=True):
    """One link or unlink. An edge's versions are read off these, in order of rank."""

    __tablename__ = "memory_link"
    __table_args__ = (
        Index("ix_memory_link_src", "db", "src_key"),
        Index("ix_memory_link_dst", "db", "dst_key"),
    )

    number: int = Field(primary_key=True)
    db: str
    rank: str
    local_only: bool
    src_key: str
    dst_key: str
    src: str
    rel: str
    dst: str
    opens: bool
    at: int
    fact: str | None


class ListingRow(Base, table=True):
    """What a named memory is for. The highest rank wins."""

    __tablename__ = "memory_listing"

    db: str = Field(primary_key=True)
    rank: str
    description: str
    tags: str  # JSON
    owner: str | None


class IdentityRow(Base, table=True):
    """One row. Handles mean something only in the store with this id."""

    __tablename__ = "memory_identity"

    id: str = Field(primary_key=True)


NAMES = [str(row.__tablename__) for row in (FactRow, MarkRow, LinkRow, ListingRow, IdentityRow)]
