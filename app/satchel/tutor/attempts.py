"""Attempts as append-only ops. An override is one more, so merging needs no order."""

from collections.abc import Sequence
from typing import Any, NotRequired

from pydantic import ConfigDict, TypeAdapter, with_config
from sqlalchemy import Connection, delete, func
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Field, Session, col, select
from typing_extensions import TypedDict

from satchel.store.changes import Id, Micros, Text, readable
from satchel.base.limits import encode_change
from satchel.store.records import from_micros, to_micros
from satchel.store.tables import AnyText, Base
from satchel.tutor.mastery import Attempt, Verdict
from satchel_sync import Op, Replica, new_id

KIND = "attempt/1"
APPLICATION = "application"


@with_config(ConfigDict(strict=True))
class AttemptBody(TypedDict):
    topic: Text
    step: Text
    verdict: Verdict
    grader: Text
    at: NotRequired[Micros]
    message: NotRequired[Id]
    overrides: NotRequired[Id]


_BODIES = {KIND: TypeAdapter(AttemptBody)}


class AttemptRow(Base, table=True):
    __tablename__ = "attempt"

    id: str = Field(primary_key=True)
    scope: str
    counter: int
    topic: str = Field(index=True, sa_type=AnyText)
    step: str = Field(sa_type=AnyText)
    verdict: str
    grader: str = Field(sa_type=AnyText)
    created_at: int
    message_id: str | None
    overrides: str | None
    local_only: bool


class AttemptMerger:
    """The `Applier` of the attempt table."""

    kinds = frozenset({KIND})

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        for op, body in readable(ops, _BODIES):
            _store(conn, op, body, local_only=False)

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        conn.execute(delete(AttemptRow).where(col(AttemptRow.scope).in_(scopes)))


def record(conn: Connection, replica: Replica, body: AttemptBody, *, local_only: bool) -> str:
    """Each has a scope of its own and no text of the answer, so progress outlives its session."""
    body = {"at": to_micros(), **body}
    payload = encode_change(body)
    if local_only:
        counter = conn.scalar(select(func.max(AttemptRow.counter))) or 0
        op = Op(new_id(), KIND, new_id(), counter + 1, payload)
    else:
        op = replica.record(conn, KIND, new_id(), payload)
    _store(conn, op, body, local_only=local_only)
    return op.id


def rows(conn: Connection, topic: str) -> list[AttemptRow]:
    """Attempts and overrides alike, oldest first."""
    query = select(AttemptRow).where(AttemptRow.topic == topic)
    with Session(conn) as session:
        return list(session.exec(query.order_by(col(AttemptRow.counter), AttemptRow.id)))


def of_topic(conn: Connection, topic: str, *, local_only_too: bool = True) -> list[Attempt]:
    """Oldest first, each with the verdict of its latest override."""
    held = rows(conn, topic)
    overrides = {row.overrides: row for row in held if row.overrides}
    return [
        _attempt(row, overrides.get(row.id, row))
        for row in held
        if not row.overrides and (local_only_too or not row.local_only)
    ]


def find(conn: Connection, attempt_id: str) -> Attempt | None:
    topic = conn.scalar(select(AttemptRow.topic).where(AttemptRow.id == attempt_id))
    made = [] if topic is None else of_topic(conn, topic)
    return next((attempt for attempt in made if attempt.id == attempt_id), None)


def topics(conn: Connection) -> list[str]:
    return list(conn.scalars(select(AttemptRow.topic).distinct()))


def _attempt(row: AttemptRow, final: AttemptRow) -> Attempt:
    verdict: Any = final.verdict
    return Attempt(
        id=row.id,
        topic=row.topic,
        step=row.step,
        verdict=verdict,
        grader=final.grader,
        created_at=from_micros(row.created_at),
        message_id=row.message_id,
        overridden=final is not row,
        local_only=row.local_only,
    )


def _store(conn: Connection, op: Op, body: AttemptBody, *, local_only: bool) -> None:
    row = {
        "id": op.id,
        "scope": op.scope,
        "counter": op.counter,
        "topic": body["topic"],
        "step": body["step"],
        "verdict": body["verdict"],
        "grader": body["grader"],
        "created_at": body.get("at", 0),
        "message_id": body.get("message"),
        "overrides": body.get("overrides"),
        "local_only": local_only,
    }
    conn.execute(insert(AttemptRow).on_conflict_do_nothing(), row)
