"""The kinds of op that a quiz makes. A course may carry questions, and never answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from satchel.store import Applier, ParsedOp, Transaction
from satchel.tutor.queries import add, delete_scopes
from satchel.tutor.quiz.payloads import AnswerPayload, LateMarkPayload, QuestionPayload
from satchel.tutor.quiz.tables import AnswerRow, LateMarkRow, QuestionRow
from satchel.tutor.records import StudyChanged
from satchel.tutor.topic_ops import course_key, topic_of


@dataclass(frozen=True, slots=True)
class AnswerWaits:
    """An event: an answer was stored as pending."""


def _add_questions(transaction: Transaction, ops: Sequence[ParsedOp[QuestionPayload]]) -> None:
    rows = (
        op._asdict() | {"rank": op.rank, "id": op.payload["id"], "topic": topic_of(op)}
        for op in ops
    )
    add(transaction.conn, QuestionRow, *rows)
    transaction.announce(StudyChanged())


def _add_answers(transaction: Transaction, ops: Sequence[ParsedOp[AnswerPayload]]) -> None:
    for op in ops:
        body = op.payload
        row = {
            "topic": body["topic"].encode(errors="replace").decode(),
            "question_id": body.get("question"),
            "message_id": body.get("message"),
            "likeness": body["likeness"],
            "waits": body["verdict"] == "pending" and "repeats" not in body,
            "own": not op.pulled,
        }
        add(transaction.conn, AnswerRow, op._asdict() | row)
        if row["waits"]:
            transaction.announce(AnswerWaits())
    transaction.announce(StudyChanged())


def _add_marks(transaction: Transaction, ops: Sequence[ParsedOp[LateMarkPayload]]) -> None:
    rows = (op._asdict() | {"rank": op.rank, "answer_id": op.payload["answer"]} for op in ops)
    add(transaction.conn, LateMarkRow, *rows)
    transaction.announce(StudyChanged())


def _erase_questions(transaction: Transaction, scopes: Sequence[str]) -> None:
    if delete_scopes(transaction.conn, QuestionRow, scopes):
        transaction.announce(StudyChanged())


def _erase_answers(transaction: Transaction, scopes: Sequence[str]) -> None:
    delete_scopes(transaction.conn, LateMarkRow, scopes)
    if delete_scopes(transaction.conn, AnswerRow, scopes):
        transaction.announce(StudyChanged())


QUESTIONS = Applier(_erase_questions, namespace=course_key, copies_text=False)
QUESTION = QUESTIONS.declare("question/1", QuestionPayload, _add_questions)

ANSWERS = Applier(_erase_answers, urgent=True, copies_text=False)
ANSWER = ANSWERS.declare("answer/1", AnswerPayload, _add_answers)
MARK = ANSWERS.declare("mark/1", LateMarkPayload, _add_marks)
