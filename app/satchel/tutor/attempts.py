"""Attempts as append-only ops. An override is one more, so merging needs no order."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NotRequired

from pydantic import ConfigDict, with_config
from sqlalchemy import Connection
from typing_extensions import TypedDict

from satchel.base.times import from_micros, to_micros
from satchel.store import Applier, NewOp, ParsedOp, Transaction
from satchel.store.ops import Id, Micros, Text
from satchel.tutor import attempt_queries, queries
from satchel.tutor.attempt_queries import Graded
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
    """Each has a scope of its own and no text of the answer, so progress outlives its session.

    One that brings its own time is an imported copy, and its scope says which device made that.
    """
    scope = new_id()
    if "at" in payload:
        scope += "." + hashlib.sha256(ascii(transaction.device).encode()).hexdigest()[:16]
    dated: AttemptPayload = {"at": to_micros(), **payload}
    return transaction.record(NewOp(ATTEMPT, scope, dated, local_only))


def of_topic(conn: Connection, topic: str, *, local_only_too: bool = True) -> list[Attempt]:
    made = settled(attempt_queries.of_topic(conn, topic))
    return [each for each in made if local_only_too or not each.local_only]


def settled(rows: Iterable[Graded]) -> list[Attempt]:
    """Oldest first, each once and with the verdict of its latest override."""
    held = distinct(rows)
    overrides = {row.overrides: row for row in held if row.overrides}
    return [as_attempt(row, overrides.get(row.id)) for row in held if not row.overrides]


def distinct(rows: Iterable[Graded]) -> list[Graded]:
    """Oldest first, without the further copies that importing on several devices has made."""
    held = sorted(rows)
    if not any(map(_importer, held)):
        return held
    kept = _first_copies(row for row in held if not row.overrides)
    overrides = (
        row._replace(overrides=kept[row.overrides].id) for row in held if row.overrides in kept
    )
    return sorted({*kept.values(), *_first_copies(overrides).values()})


def as_attempt(row: Graded, override: Graded | None = None) -> Attempt:
    final = override or row
    return Attempt(
        id=row.id,
        topic=row.topic,
        step=row.step,
        verdict=final.verdict,
        grader=final.grader,
        created_at=from_micros(row.created_at),
        message_id=row.message_id,
        overridden=override is not None,
        local_only=row.local_only,
    )


def _first_copies(rows: Iterable[Graded]) -> dict[str, Graded]:
    """For each id, the row that stands for it.

    A coarse clock can make two real attempts alike. So rows that are alike are copies only if they
    have different importers: the first of one matches the first of another, and so on.
    """
    counts = Counter[object]()
    first: dict[object, Graded] = {}
    kept = {}
    for row in rows:
        content = (row.step, row.verdict, row.grader, row.created_at, row.overrides, row.local_only)
        counts[content, _importer(row)] += 1
        kept[row.id] = first.setdefault((content, counts[content, _importer(row)]), row)
    return kept


def _importer(row: Graded) -> str:
    """Empty for an original."""
    return row.scope.partition(".")[2]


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
