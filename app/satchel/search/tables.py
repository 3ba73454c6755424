"""The engine's tables, all derived from other rows and never synced.

Beside them stand the FTS5 table `search_fts` and `search_fts_postings`, which lists its terms.
"""

from sqlalchemy import Index
from sqlmodel import Field

from satchel.store.tables import Base


class EntryRow(Base, table=True):
    """One that is scanned is never deleted: it is blanked where it lies.

    SQLite then moves no row, and so leaves no stale copy. Whatever lets a row grow, or deletes from
    this table or from `search_vector`, must make a rebuild due.
    """

    __tablename__ = "search_entry"
    __table_args__ = (
        Index("ix_search_entry_key", "collection", "key", unique=True),
        {"sqlite_autoincrement": True},  # the indexer remembers the last number it saw
    )

    number: int = Field(primary_key=True)  # its row in `search_fts`, if it is posted
    collection: str = Field(index=True)
    key: str
    thread: str | None
    position: int
    language: str  # empty once it is blanked
    length: int  # in terms
    terms: str  # as indexed: FTS5 needs them again to delete them. Else a tally
    context: str
    gist: str  # what the embedder reads. Empty where it is scanned, since its owner has the text


class TotalsRow(Base, table=True):
    """What BM25 needs to know of a collection, for each language in it."""

    __tablename__ = "search_totals"

    collection: str = Field(primary_key=True)
    language: str = Field(primary_key=True)
    entries: int
    length: int


class OutdatedRow(Base, table=True):
    """A collection's entries up to this number have the terms that an earlier version gave them."""

    __tablename__ = "search_outdated"

    collection: str = Field(primary_key=True)
    up_to: int


class VectorRow(Base, table=True):
    __tablename__ = "search_vector"
    __table_args__ = (
        Index("ix_search_vector_model", "model", "collection"),
        {"sqlite_autoincrement": True},  # so that the highest number tells of any addition
    )

    number: int = Field(primary_key=True)
    entry: int = Field(unique=True)
    collection: str
    model: str
    vector: bytes | None  # None where the model does not know the text's language
