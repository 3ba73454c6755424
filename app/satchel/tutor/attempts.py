"""Attempts as append-only ops. An override is one more, so merging needs no order."""

from collections.abc import Sequence
from typing import Any, NotRequired

from pydantic import ConfigDict, with_config
from sqlalchemy import Connection
from typing_extensions import TypedDict

from satchel.base.times import from_micros, to_micros
from satchel.store import Applier, NewOp, ParsedOp, Transaction
from satchel.store.ops import Id, Micros, Text
from satchel.tutor import queries
from satchel.tutor.mastery import Attempt, Verdict
from satchel.tutor.tables import AttemptRow
from satchel_sync import new_id


@with_config(ConfigDict(strict=True))
class AttemptPayload(TypedDict):
    topic: Text
    step: Text
    verdict: Verdict
    grader: Text
    at: NotRequired[Micros]
    message: NotRequired[Id]
    overrides: NotRequired[Id]


def _add(transaction: Transaction, ops: Sequence[ParsedOp[AttemptPayload]]) -> None:
    queries.add(transaction.conn, AttemptRow, *map(_row, ops))


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    queries.delete_scopes(transaction.conn, AttemptRow, scopes)


ATTEMPTS = Applier(_erase, urgent=True)
ATTEMPT = ATTEMPTS.declare("attempt/1", AttemptPayload, _add)


def record(transaction: Transaction, payload: AttemptPayload, *, local_only: bool) -> str:
    """Each has a scope of its own and no text of the answer, so progress outlives its session."""
    dated: AttemptPayload = {"at": to_micros(), **payload}
    return transaction.record(NewOp(ATTEMPT, new_id(), dated, local_only))


def of_topic(conn: Connection, topic: str, *, local_only_too: bool = True) -> list[Attempt]:
    """Oldest first, each with the verdict of its latest override."""
    held = queries.attempt_rows(conn, topic)
    overrides = {row.overrides: row for row in held if row.overrides}
    return [
        _attempt(row, overrides.get(row.id, row))
        for row in held
        if not row.overrides and (local_only_too or not row.local_only)
    ]


def find(conn: Connection, attempt_id: str) -> Attempt | None:
    topics = queries.attempted_topics(conn, id=attempt_id)
    return next((a for topic in topics for a in of_topic(conn, topic) if a.id == attempt_id), None)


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


def _row(op: ParsedOp[AttemptPayload]) -> dict[str, Any]:
    body = op.payload
    return {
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
        "local_only": op.local_only,
    }
