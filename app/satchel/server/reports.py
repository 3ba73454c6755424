"""What the audit of proxy calls adds up to."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Engine, case, func, select
from sqlmodel import col

from satchel.server.database import reading
from satchel.server.tables import Call, calls

AUDIT_FIELDS = tuple(Call.model_fields)


@dataclass(frozen=True, slots=True)
class AccountUsage:
    account: str
    calls: int
    answered: int
    sessions: int
    prompt_tokens: int
    completion_tokens: int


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
