"""Writing the rows that ops add up to."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete
from sqlmodel import col, select

from satchel.chat.queries.messages import WITH_OP
from satchel.chat.tables import ChoiceRow, FieldRow, SessionRow
from satchel.store.queries import each, run, run_many

_SET_FIELD = """
INSERT INTO field (scope, digest, family, rank, position)
VALUES (:scope, :digest, :family, :rank, :position)
ON CONFLICT (scope, digest) DO UPDATE SET position = :position, rank = :rank WHERE :rank > rank
"""
_CHOOSE = """
INSERT INTO choice (message_id, scope, rank) VALUES (?, ?, ?)
ON CONFLICT (message_id, scope) DO UPDATE SET rank = max(rank, excluded.rank)
"""
_TOUCH_SESSION = """
INSERT INTO session
    (scope, id, local_only, started_at, updated_at, counter, leaf_id, leaf_rank, reach, ending)
VALUES (:scope, :id, :local_only, :started_at, :updated_at, :counter, :leaf_id, :leaf_rank, :reach,
        coalesce((SELECT ending FROM session WHERE id = :id AND local_only = :local_only), 0))
ON CONFLICT (scope) DO UPDATE SET
    started_at = min(started_at, :started_at),
    updated_at = max(updated_at, :updated_at),
    counter = max(counter, :counter),
    leaf_id = iif(:leaf_rank > leaf_rank, :leaf_id, leaf_id),
    reach = iif(:leaf_rank > leaf_rank, :reach, reach),
    leaf_rank = max(leaf_rank, :leaf_rank)
"""
_WRITTEN = f"""
SELECT m.number, o.id, m.origin, m.counter, m.own, o.outbox, o.payload
FROM message m {WITH_OP} WHERE o.scope = ?
"""
_SET_FIELDS = """
SELECT o.id, o.outbox, o.payload FROM field f JOIN sync_ops o USING (position) WHERE f.scope = ?
"""


class WrittenMessage(NamedTuple):
    number: int
    id: str
    origin: int | None
    counter: int
    own: bool
    unsent: bool
    payload: str


def set_fields(conn: Connection, rows: Iterable[dict[str, Any]]) -> None:
    run_many(conn, _SET_FIELD, rows)


def choose(conn: Connection, rows: Iterable[tuple[str, str, str]]) -> None:
    run_many(conn, _CHOOSE, rows)


def touch_sessions(conn: Connection, rows: Iterable[dict[str, Any]]) -> None:
    run_many(conn, _TOUCH_SESSION, rows)


def sessions_in(conn: Connection, scopes: Iterable[str]) -> Sequence[Row[str, str, bool]]:
    """The scope, session id and privacy of those that are live generations."""
    query = select(SessionRow.scope, SessionRow.id, SessionRow.local_only)
    return conn.execute(query.where(col(SessionRow.scope).in_(each(scopes)))).all()


def messages_in(conn: Connection, scope: str) -> list[WrittenMessage]:
    return list(map(WrittenMessage._make, run(conn, _WRITTEN, [scope])))


def fields_in(conn: Connection, scope: str) -> list[tuple[str, bool, str]]:
    """For each field in force, its op's id, whether that is unsent, and its payload."""
    return run(conn, _SET_FIELDS, [scope]).fetchall()


def delete_generation(conn: Connection, scope: str) -> list[int]:
    """Returns the numbers of its messages."""
    inside = "FROM message WHERE number IN (SELECT position FROM sync_ops WHERE scope = ?)"
    numbers = [number for (number,) in run(conn, f"SELECT number {inside}", [scope])]
    run(conn, f"DELETE {inside}", [scope])
    for table in (ChoiceRow, FieldRow, SessionRow):
        conn.execute(delete(table).filter_by(scope=scope))
    return numbers
