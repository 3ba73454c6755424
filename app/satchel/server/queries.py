"""The server's own SQL: tokens, spending and the audit. The sync log's is in `satchel_sync`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, case, delete, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, col, update

from satchel.server.database import reading
from satchel.server.tables import Call, InvitationRow, Spending, Token, calls, metadata

AUDIT_FIELDS = tuple(Call.model_fields)


@dataclass(frozen=True, slots=True)
class AccountUsage:
    account: str
    calls: int
    answered: int
    sessions: int
    prompt_tokens: int
    completion_tokens: int


def add_token(engine: Engine, token: Token) -> None:
    with Session(engine) as session, session.begin():
        session.add(token)


def tokens(engine: Engine, **match: str) -> list[Token]:
    query = select(Token).filter_by(**match).order_by(col(Token.account), col(Token.created_at))
    with reading(engine) as session:
        return list(session.scalars(query))


def update_token(engine: Engine, id: str, **values: datetime) -> None:
    with engine.begin() as connection:
        connection.execute(update(Token).filter_by(id=id).values(values))


def token_holders(engine: Engine) -> list[str]:
    """With those who are invited to hold one."""
    query = select(col(Token.account)).union(select(col(InvitationRow.account)))
    with reading(engine) as session:
        return list(session.scalars(query))


def last_calls(engine: Engine) -> dict[str, datetime]:
    query = select(calls.c.account, func.max(calls.c.started_at)).group_by(calls.c.account)
    with reading(engine) as session:
        return dict(session.connection().execute(query).all())


def erase_account(connection: Connection, account: str) -> None:
    """From every table whose rows belong to an account."""
    for table in metadata.sorted_tables:
        if "account" in table.c:
            connection.execute(table.delete().where(table.c.account == account))


def erase_usage(connection: Connection, account: str) -> None:
    for table in (Spending, Call):
        connection.execute(delete(table).filter_by(account=account))


def spend(connection: Connection, account: str, bucket: str, tokens: int) -> int:
    """Add to a bucket, locking it until the transaction ends, and return its total."""
    statement = _insert(connection, Spending).values(account=account, bucket=bucket, tokens=tokens)
    statement = statement.on_conflict_do_update(
        index_elements=["account", "bucket"], set_={"tokens": Spending.tokens + tokens}
    )
    return connection.execute(statement.returning(col(Spending.tokens))).scalar_one()


def save_call(connection: Connection, row: Mapping[str, Any]) -> None:
    statement = _insert(connection, Call).values(row)
    connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=row))


def usage(engine: Engine, since: datetime, account: str | None = None) -> list[AccountUsage]:
    query = (
        select(
            calls.c.account,
            func.count(),
            func.count(case((calls.c.outcome.in_(["stop", "length"]), 1))),
            func.count(calls.c.session.distinct()),
            func.sum(calls.c.prompt_tokens),
            func.sum(calls.c.completion_tokens),
        )
        .where(_chosen(since, account))
        .group_by(calls.c.account)
        .order_by(calls.c.account)
    )
    with reading(engine) as session:
        return [AccountUsage(*row) for row in session.connection().execute(query)]


def audit(engine: Engine, since: datetime, account: str | None, limit: int) -> list[Call]:
    """The newest calls first."""
    query = select(Call).where(_chosen(since, account)).order_by(col(Call.started_at).desc())
    with reading(engine) as session:
        return list(session.scalars(query.limit(limit)))


def _chosen(since: datetime, account: str | None) -> ColumnElement[bool]:
    recent = calls.c.started_at >= since
    return recent if account is None else recent & (calls.c.account == account)


def _insert(
    connection: Connection, table: type[Call | Spending]
) -> postgresql.Insert | sqlite.Insert:
    return (postgresql.insert if connection.dialect.name == "postgresql" else sqlite.insert)(table)
