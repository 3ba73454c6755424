"""The server's own tables. The sync log's are in `satchel_sync.server`."""

from datetime import datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class _ServerTable(SQLModel, registry=registry()):
    """A registry of its own keeps these tables apart from the host application's."""


class Token(_ServerTable, table=True):
    """One device's key to an account. An account is a name that has had a token or a join code."""

    __tablename__ = "tokens"

    id: str = Field(primary_key=True)
    digest: str = Field(unique=True, index=True)
    account: str
    device: str
    created_at: datetime
    last_used_at: datetime | None = None
    revoked_at: datetime | None = None


class InvitationRow(_ServerTable, table=True):
    """A hub's join code. It stays once it is spent, so that its holder can be told why."""

    __tablename__ = "invitations"

    digest: str = Field(primary_key=True)
    account: str = Field(index=True)
    expires_at: datetime
    first_only: bool  # it opens the account only if nobody has joined as that yet
    token_digest: str | None = None  # of the token that it was exchanged for


class Spending(_ServerTable, table=True):
    """Tokens spent or reserved under one budget. Every call locks the rows that it charges."""

    __tablename__ = "proxy_spending"

    account: str = Field(primary_key=True)
    bucket: str = Field(primary_key=True)  # "session/" and a digest, or "day/" and a date
    tokens: int = Field(sa_type=BigInteger)


class Call(_ServerTable, table=True):
    """The audit row of one proxy call: counts, never text."""

    __tablename__ = "proxy_calls"

    id: str = Field(primary_key=True)
    started_at: datetime = Field(index=True)
    account: str
    session: str  # a digest of the scope
    upstream: str | None = None
    outcome: str = "open"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    estimated: bool = False  # the counts are not the upstream's own
    milliseconds: int | None = None


metadata = _ServerTable.metadata
calls = metadata.tables["proxy_calls"]
