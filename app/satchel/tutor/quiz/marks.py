"""Answers and their marks, in the store. Mastery hears of them only through attempts."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection

from satchel.base.errors import NotFound
from satchel.base.times import from_micros
from satchel.chat.study import Mark
from satchel.store import NewOp, Transaction
from satchel.tutor import attempt_queries, attempts
from satchel.tutor import queries as topics
from satchel.tutor.attempt_queries import Graded
from satchel.tutor.attempts import BY_HAND, BY_TEACHER, AttemptPayload
from satchel.tutor.library import find_topic, look_up
from satchel.tutor.mastery import Attempt, Verdict
from satchel.tutor.quiz import queries
from satchel.tutor.quiz.ops import ANSWER, MARK
from satchel.tutor.quiz.payloads import AnswerPayload, LateMarkPayload
from satchel.tutor.quiz.queries import KeptAnswer

OFFLINE_GRADERS = ("rule", "comparison")
HEADLINES = {
    "correct": "Correct.",
    "partial": "Partly right.",
    "incorrect": "Incorrect.",
    "pending": "Saved, to be marked later.",
}
REPEATED = "This answer was given before, so it does not count again."
NO_ANSWER = "This was not taken as an answer, so it does not count."


def record(transaction: Transaction, payload: AnswerPayload, scope: str, local_only: bool) -> Mark:
    id = transaction.record(NewOp(ANSWER, scope, payload, local_only))
    kept = known(transaction.conn, id)
    if (verdict := payload["verdict"]) != "pending" and "repeats" not in payload:
        _count(transaction, kept, verdict, payload["grader"])
    return read(transaction.conn, kept)


def settle(
    transaction: Transaction,
    id: str,
    verdict: Verdict | Literal["no_answer"],
    note: str,
    grader: str,
) -> None:
    """Mark a pending answer, unless it has been marked or erased meanwhile."""
    kept = queries.answer(transaction.conn, id)
    if kept and (grader == BY_HAND or not queries.late_marks(transaction.conn, id)):
        mark = LateMarkPayload(answer=id, verdict=verdict, note=note, grader=grader)
        transaction.record(NewOp(MARK, kept.scope, mark, kept.local_only))
        if verdict != "no_answer":
            _count(transaction, kept, verdict, grader)


def override(transaction: Transaction, id: str, verdict: Verdict) -> Mark:
    conn = transaction.conn
    original = _original(conn, kept := known(conn, id))
    if (attempt := _attempt(conn, original)) and (row := attempt_queries.find(conn, attempt.id)):
        attempts.override(transaction, row, verdict)
    else:
        settle(transaction, original.id, verdict, "", BY_HAND)
    return read(transaction.conn, kept)


def rule(transaction: Transaction, id: str, verdict: Verdict, note: str, scope: str) -> None:
    """Take a teacher's verdict on an answer or a bare attempt, once among all devices.

    The scopes of a teacher's verdicts sort oldest first.
    """
    rows = _attempts_of(transaction.conn, id)
    taken = max((row for row in rows if row.grader == BY_TEACHER and row.overrides), default=None)
    if taken and taken.scope >= scope:
        return
    if kept := queries.answer(transaction.conn, id):
        mark = LateMarkPayload(answer=id, verdict=verdict, note=note, grader=BY_TEACHER)
        transaction.record(NewOp(MARK, kept.scope, mark))
        if not rows:
            _count(transaction, kept, verdict, BY_TEACHER)
            rows = _attempts_of(transaction.conn, id)
    attempts.overrule(transaction, rows[0], verdict, scope)


def known(conn: Connection, id: str) -> KeptAnswer:
    if kept := queries.answer(conn, id):
        return kept
    raise NotFound(f"There is no mark {id!r}. `satchel quiz pending` lists those that wait.")


def read(conn: Connection, kept: KeptAnswer) -> Mark:
    """A repeat shows the mark of what it repeats. A note never stands beside another verdict."""
    body, original = kept.payload, _original(conn, kept)
    attempt, first = _attempt(conn, original), original.payload
    said: list[tuple[Any, str, str]] = [
        (each["verdict"], each["note"], each["grader"])
        for each in queries.late_marks(conn, original.id)
    ] or [(first["verdict"], first["note"], first["grader"])]
    verdict, note, grader = said[0]
    if attempt:
        verdict, grader = attempt.verdict, attempt.grader
        if grader == BY_TEACHER:
            said = [each for each in reversed(said) if each[2] == BY_TEACHER]
        note = next((note for each, note, _ in said if each == verdict), "")
    final: Verdict | Literal["pending"] = "incorrect" if verdict == "no_answer" else verdict
    note = NO_ANSWER if verdict == "no_answer" else note
    note = _joined([note, REPEATED * ("repeats" in body)])
    model_answer = next(iter(body["accepted"]), "")
    by_backend = note and grader not in (*OFFLINE_GRADERS, BY_HAND, BY_TEACHER, "")
    shelved = look_up(conn, body["topic"].encode(errors="replace").decode())
    return Mark(
        id=kept.id,
        verdict=final,
        feedback=note if by_backend else _explained(final, note, model_answer) or HEADLINES[final],
        grader=grader,
        citations=topics.resolve(conn, shelved.key, body["chunk_ids"]),
        note=note,
        topic=shelved.name,
        step=body["step"],
        question_id=body.get("question"),
        prompt=body["prompt"],
        answer=body["text"],
        model_answer=model_answer,
        answered=verdict != "no_answer",
        counted=attempt is not None and original is kept,
        attempt_id=attempt.id if attempt else None,
        overridden=bool(attempt and attempt.overridden),
        created_at=from_micros(body["at"]),
        message_id=body.get("message"),
    )


def in_words(mark: Mark) -> str:
    """The whole mark, as a reply says it."""
    return _joined(
        [HEADLINES[mark.verdict], _explained(mark.verdict, mark.note, mark.model_answer)]
    )


def _explained(verdict: str, note: str, model_answer: str) -> str:
    if verdict == "correct" or not model_answer:
        return note
    lead = "A model answer:" if verdict == "pending" else "The answer:"
    gap = "\n" if "\n" in model_answer else " "
    return _joined([note, f"{lead}{gap}{model_answer}"])


def _joined(sentences: Sequence[str]) -> str:
    return " ".join(filter(None, sentences))


def _original(conn: Connection, kept: KeptAnswer) -> KeptAnswer:
    return queries.answer(conn, kept.payload.get("repeats")) or kept


def _attempt(conn: Connection, kept: KeptAnswer) -> Attempt | None:
    return next(iter(attempts.settled(attempt_queries.of_answers(conn, [kept.id]))), None)


def _attempts_of(conn: Connection, id: str) -> list[Graded]:
    """Of an answer, or the attempt with this id. Their overrides come last."""
    if bare := attempt_queries.find(conn, id):
        return [bare, *attempt_queries.overrides_of(conn, id)]
    return attempt_queries.of_answers(conn, [id])


def _count(transaction: Transaction, kept: KeptAnswer, verdict: Verdict, grader: str) -> None:
    """The attempt stands where its answer was given, however late the verdict comes."""
    body = kept.payload
    payload = AttemptPayload(
        topic=body["topic"],
        step=body["step"],
        verdict=verdict,
        grader=grader,
        at=body["at"],
        answer=kept.id,
        order=kept.counter,
        had_topic="question" in body or find_topic(transaction.conn, body["topic"]) is not None,
    )
    if "message" in body:
        payload["message"] = body["message"]
    attempts.record(transaction, payload, local_only=kept.local_only)
