"""The quiz's SQL. It is the driver's own, since every row is read together with its op."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.store.queries import EACH, listed, run
from satchel.tutor.quiz.payloads import AnswerPayload, LateMarkPayload, QuestionPayload

_WITH_OP = "r JOIN sync_ops o USING (position)"


class KeptQuestion(NamedTuple):
    scope: str
    key: str  # of its topic
    payload: QuestionPayload


class KeptAnswer(NamedTuple):
    id: str
    scope: str
    counter: int
    own: bool
    local_only: bool
    payload: AnswerPayload


def questions(conn: Connection, key: str) -> list[KeptQuestion]:
    """Every copy, in the order added."""
    return _questions(conn, "r.topic = ?", [key])


def copies(conn: Connection, id: str) -> list[KeptQuestion]:
    return _questions(conn, "r.id = ?", [id])


def questions_stamp(conn: Connection, key: str) -> tuple[int, int]:
    """Differs whenever a topic's questions do, since no position is used twice."""
    query = "SELECT count(*), max(position) FROM question WHERE topic = ?"
    stamp: tuple[int, int] = run(conn, query, [key]).fetchone()
    return stamp


def has_questions(conn: Connection) -> bool:
    return bool(run(conn, "SELECT 1 FROM question LIMIT 1").fetchall())


def scopes_of(conn: Connection, topic: str) -> list[str]:
    """Of its questions and answers. An answer in a session goes with that session instead."""
    query = """
        SELECT scope FROM question WHERE topic = :topic
        UNION SELECT scope FROM answer WHERE topic = :topic AND message_id IS NULL"""
    return [scope for (scope,) in run(conn, query, {"topic": topic})]


def answer(conn: Connection, id: str | None) -> KeptAnswer | None:
    return next(iter(_answers(conn, "r.id = ?", [id])), None)


def answer_in(conn: Connection, message_id: str | None) -> KeptAnswer | None:
    return next(iter(_answers(conn, "r.message_id = ?", [message_id])), None)


def answers(conn: Connection, topics: Iterable[str] | None) -> list[KeptAnswer]:
    """Oldest first. None is every topic."""
    if topics is None:
        return _answers(conn, "true", [])
    return _answers(conn, f"r.topic IN {EACH}", [listed(topics)])


def answers_like(conn: Connection, likeness: str) -> list[KeptAnswer]:
    return _answers(conn, "r.likeness = ?", [likeness])


def pending(conn: Connection) -> list[KeptAnswer]:
    return _answers(conn, "r.waits = 1 AND r.id NOT IN (SELECT answer_id FROM mark)", [])


def last_answers(conn: Connection, topics: Iterable[str]) -> dict[str, tuple[int, bool]]:
    """By question: the counter of its last answer, and whether that was short of right."""
    query = f"""
        SELECT r.question_id, max(r.counter), coalesce(
            (SELECT verdict FROM attempt WHERE answer_id = r.id),
            json_extract(o.payload, '$.verdict')
        ) IN ('incorrect', 'partial')
        FROM answer {_WITH_OP} WHERE r.topic IN {EACH} AND r.question_id IS NOT NULL GROUP BY 1"""
    return {id: (last, bool(missed)) for id, last, missed in run(conn, query, [listed(topics)])}


def late_marks(conn: Connection, answer_id: str) -> list[LateMarkPayload]:
    """Oldest first. There are several only where devices marked it at the same time."""
    query = f"SELECT o.payload FROM mark {_WITH_OP} WHERE r.answer_id = ? ORDER BY r.rank"
    return [json.loads(payload) for (payload,) in run(conn, query, [answer_id])]


def spent(conn: Connection, day: str) -> int:
    query = "SELECT total(tokens) FROM stock_spending WHERE day = ?"
    return int(run(conn, query, [day]).fetchone()[0])


def spend(conn: Connection, day: str, tokens: int) -> None:
    total = spent(conn, day) + tokens
    run(conn, "DELETE FROM stock_spending")
    run(conn, "INSERT INTO stock_spending (day, tokens) VALUES (?, ?)", [day, total])


def _questions(conn: Connection, condition: str, values: Sequence[object]) -> list[KeptQuestion]:
    query = f"SELECT r.scope, r.topic, o.payload FROM question {_WITH_OP} WHERE {condition}"
    rows = run(conn, f"{query} ORDER BY r.rank", values)
    return [KeptQuestion(scope, key, json.loads(payload)) for scope, key, payload in rows]


def _answers(conn: Connection, condition: str, values: Sequence[object]) -> list[KeptAnswer]:
    query = f"""
        SELECT r.id, r.scope, r.counter, r.own, r.local_only, o.payload
        FROM answer {_WITH_OP} WHERE {condition} ORDER BY r.counter, r.id"""
    return [
        KeptAnswer(id, scope, counter, bool(own), bool(local), json.loads(payload))
        for id, scope, counter, own, local, payload in run(conn, query, values)
    ]
