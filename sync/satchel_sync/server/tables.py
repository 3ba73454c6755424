"""The log's tables in the server's database, SQLite or PostgreSQL."""

from sqlalchemy import BigInteger, Index, Text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class _LogTable(SQLModel, registry=registry()):
    """A registry of its own keeps these tables apart from the host application's."""


class ServerRow(_LogTable, table=True):
    """One row, written on first use, that tells this database from every other."""

    __tablename__ = "sync_server"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    server_id: str


class StreamRow(_LogTable, table=True):
    """Where a stream ends. Every writer locks this row, so sequences commit in order."""

    __tablename__ = "sync_streams"

    key: str = Field(primary_key=True)  # see `keys`
    sequence: int = Field(sa_type=BigInteger)
    chain: str


class LogRow(_LogTable, table=True):
    __tablename__ = "sync_log"
    __table_args__ = (
        Index("sync_log_id", "stream", "id", unique=True),
        Index("sync_log_scope", "stream", "scope"),
    )

    stream: str = Field(primary_key=True)
    sequence: int = Field(primary_key=True, sa_type=BigInteger)
    chain: str
    id: str
    kind: str
    scope: str
    counter: int = Field(sa_type=BigInteger)
    size: int  # of the payload, so that a page is measured without reading it
    payload: str | None = Field(sa_type=Text)


class LogPieceRow(_LogTable, table=True):
    """Part of an op that is not yet whole, and so not yet in the log."""

    __tablename__ = "sync_log_pieces"

    stream: str = Field(primary_key=True)
    id: str = Field(primary_key=True)
    reach: int = Field(primary_key=True)  # where in the payload this piece ends
    scope: str
    size: int  # of the whole payload
    turn: int = Field(sa_type=BigInteger)  # higher for a stream's later pieces
    filler: bytes  # see `FILLER`
    text: str = Field(sa_type=Text)


class ErasedScopeRow(_LogTable, table=True):
    __tablename__ = "sync_erased_scopes"

    stream: str = Field(primary_key=True)
    scope: str = Field(primary_key=True)


class SharerRow(_LogTable, table=True):
    """An account that may write shared streams."""

    __tablename__ = "sync_sharers"

    account: str = Field(primary_key=True)


class GrantRow(_LogTable, table=True):
    """A revoked grant stays, because a device erases nothing for a mere absence."""

    __tablename__ = "sync_grants"

    account: str = Field(primary_key=True)
    stream: str = Field(primary_key=True, index=True)
    access: str
    since: int = Field(sa_type=BigInteger)


metadata = _LogTable.metadata
server = metadata.tables["sync_server"]
streams = metadata.tables["sync_streams"]
log = metadata.tables["sync_log"]
pieces = metadata.tables["sync_log_pieces"]
erased = metadata.tables["sync_erased_scopes"]
sharers = metadata.tables["sync_sharers"]
grants = metadata.tables["sync_grants"]
