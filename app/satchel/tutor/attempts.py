"""Attempts as append-only ops. An override is one more, so merging needs no order."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from satchel.base.times import from_micros, to_micros
from satchel.store import Applier, NewOp, ParsedOp, Transaction
from satchel.store.ops import Count, Id, Micros, Text
from satchel.tutor import queries
from satchel.tutor.attempt_queries import Graded
from satchel.tutor.mastery import Attempt, Verdict
from satchel.tutor.records import StudyChanged
from satchel.tutor.tables import AttemptRow
from satchel_sync import new_id

BY_HAND = "application"  # the grader of a verdict that a person or a program gave
BY_TEACHER = "teacher"  # of one that came from a course's teacher


@with_config(ConfigDict(strict=True))
class AttemptPayload(TypedDict):
    topic: Text
    step: Text
    verdict: Verdict
    grader: Text
    at: NotRequired[Micros]
    message: NotRequired[Id]
    overrides: NotRequired[Id]
    answer: NotRequired[Id]  # that it marks. An answer counts once, whoever else marks it
    order: NotRequired[Count]  # the counter of an answer that was marked late, where it belongs
    had_topic: NotRequired[bool]  # so that its reviews end when the topic is removed


def _add(transaction: Transaction, ops: Sequence[ParsedOp[AttemptPayload]]) -> None:
    queries.add(transaction.conn, AttemptRow, *map(_row, ops))
    transaction.announce(StudyChanged())


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    queries.delete_scopes(transaction.conn, AttemptRow, scopes)


ATTEMPTS = Applier(_erase, urgent=True)
ATTEMPT = ATTEMPTS.declare("attempt/1", AttemptPayload, _add)


def record(
    transaction: Transaction, payload: AttemptPayload, *, local_only: bool, imported: bool = False
) -> str:
    """Each has a scope of its own and no text of the answer, so progress outlives its session.

    The scope of an imported copy says which device made that.
    """
    scope = new_id()
    if imported:
        scope += "." + hashlib.sha256(ascii(transaction.device).encode()).hexdigest()[:16]
    dated: AttemptPayload = {"at": to_micros(), **payload}
    return transaction.record(NewOp(ATTEMPT, scope, dated, local_only))


def override(transaction: Transaction, original: Graded, verdict: Verdict) -> str:
    payload = AttemptPayload(
        topic=original.topic,
        step=original.step,
        verdict=verdict,
        grader=BY_HAND,
        overrides=original.id,
    )
    return record(transaction, payload, local_only=bool(original.local_only))


def overrule(transaction: Transaction, original: Graded, verdict: Verdict, scope: str) -> None:
    """A teacher's override. Its scope tells every device which of their verdicts it is."""
    payload = AttemptPayload(
        topic=original.topic,
        step=original.step,
        verdict=verdict,
        grader=BY_TEACHER,
        overrides=original.id,
        at=to_micros(),
    )
    transaction.record(NewOp(ATTEMPT, scope, payload))


def settled(rows: Iterable[Graded]) -> list[Attempt]:
    """Oldest first, each once and with the verdict of its latest override."""
    held = distinct(rows)
    overrides = {row.overrides: row for row in held if row.overrides}
    return [as_attempt(row, overrides.get(row.id)) for row in held if not row.overrides]


def distinct(rows: Iterable[Graded]) -> list[Graded]:
    """Oldest first, without the copies that importing or marking on several devices has made."""
    held = _once_an_answer(sorted(rows))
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
        local_only=bool(row.local_only),
    )


def _once_an_answer(rows: list[Graded]) -> list[Graded]:
    """A verdict by hand stands before a backend's. An override goes to the one that stands."""
    marked = [row for row in rows if row.answer_id]
    first: dict[str | None, str] = {}
    for row in sorted(marked, key=lambda row: row.grader != BY_HAND):
        first.setdefault(row.answer_id, row.id)
    heirs = {row.id: first[row.answer_id] for row in marked if first[row.answer_id] != row.id}
    return [
        row._replace(overrides=heirs[row.overrides]) if row.overrides in heirs else row
        for row in rows
        if row.id not in heirs
    ]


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
        "counter": min(body.get("order", op.counter), op.counter),
        "topic": body["topic"],
        "step": body["step"],
        "verdict": body["verdict"],
        "grader": body["grader"],
        "created_at": body.get("at", 0),
        "message_id": body.get("message"),
        "overrides": body.get("overrides"),
        "local_only": op.local_only,
        "answer_id": body.get("answer"),
        "had_topic": body.get("had_topic", False),
    }
