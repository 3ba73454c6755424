"""A topic's graded attempts, oldest first, each with the verdicts that overrode its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import StrictBool
from sqlalchemy import Connection

from satchel.base.times import from_micros, to_micros
from satchel.chat.queries import SessionView, find_message
from satchel.store import Store
from satchel.store.ops import Count, Name, Text
from satchel.transfer.native.shape import Shape, Time
from satchel.tutor import attempts, queries
from satchel.tutor.attempts import AttemptPayload
from satchel.tutor.mastery import Verdict
from satchel.tutor.tables import AttemptRow


class Answer(Shape):
    """The message that was graded, by what an import does not change."""

    session: Name
    depth: Count
    created_at: Time


class Grading(Shape):
    verdict: Verdict
    grader: Text
    created_at: Time


class AttemptRecord(Grading):
    step: Text
    local_only: StrictBool
    answer: Answer | None
    overrides: list[Grading]


class ProgressRecord(Shape):
    topic: Name
    attempts: list[AttemptRecord]


def dump(conn: Connection) -> Iterator[ProgressRecord]:
    for topic in sorted(queries.attempted_topics(conn)):
        rows = queries.attempt_rows(conn, topic)
        overrides = defaultdict(list)
        for row in rows:
            overrides[row.overrides].append(Grading(**_grading(row)))
        records = [
            AttemptRecord(
                **_grading(row),
                step=row.step,
                local_only=row.local_only,
                answer=_answer(conn, row.message_id),
                overrides=overrides[row.id],
            )
            for row in rows
            if not row.overrides
        ]
        yield ProgressRecord(topic=topic, attempts=records)


def load(store: Store, value: Mapping[str, Any]) -> int:
    """Returns how many attempts are new."""
    record = ProgressRecord.model_validate(value)
    with store.transaction() as transaction:
        held = defaultdict(list)
        for row in queries.attempt_rows(transaction.conn, record.topic):
            held[row.step, row.verdict, row.created_at, row.overrides].append(row.id)

        def keep(attempt: AttemptRecord, grading: Grading, original: str | None) -> str:
            at = to_micros(grading.created_at)
            if same := held[attempt.step, grading.verdict, at, original]:
                return same.pop(0)
            body = AttemptPayload(
                topic=record.topic,
                step=attempt.step,
                verdict=grading.verdict,
                grader=grading.grader,
                at=at,
            )
            if original:
                body["overrides"] = original
            elif message_id := _message_id(transaction.conn, attempt.answer):
                body["message"] = message_id
            return attempts.record(transaction, body, local_only=attempt.local_only)

        before = len(attempts.of_topic(transaction.conn, record.topic))
        for attempt in record.attempts:
            original = keep(attempt, attempt, None)
            for override in attempt.overrides:
                keep(attempt, override, original)
        return len(attempts.of_topic(transaction.conn, record.topic)) - before


def _grading(row: AttemptRow) -> dict[str, Any]:
    return {"verdict": row.verdict, "grader": row.grader, "created_at": from_micros(row.created_at)}


def _answer(conn: Connection, message_id: str | None) -> Answer | None:
    if found := find_message(conn, message_id):
        return Answer(session=found.session_id, depth=found.depth, created_at=found.created_at)
    return None


def _message_id(conn: Connection, answer: Answer | None) -> str | None:
    if answer is None:
        return None
    found = SessionView(conn, answer.session).messages_at(answer.depth)
    return next((each.id for each in found if each.created_at == answer.created_at), None)
