"""This device's own notes: the turns that it owes, trim points and receipts."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, insert, literal_column, update
from sqlmodel import col, select

from satchel.chat.queries.rows import sessions_in
from satchel.chat.records import Trim
from satchel.chat.tables import ReceiptRow, TrimRow, TurnRow
from satchel.store.queries import each, load, run
from satchel.store.tables import storable

_ADD_TURN = """
INSERT INTO turn (id, scope, session_id, question_id, leaf_id, options, owner, partial, again)
VALUES (:id, :scope, :session_id, :question_id, :leaf_id, :options, :owner, '', :again)
"""


def turns(conn: Connection, **match: object) -> list[TurnRow]:
    """Oldest first."""
    return load(conn, select(TurnRow).filter_by(**match).order_by(literal_column("rowid")))


def turns_in(conn: Connection, session_id: str) -> list[TurnRow]:
    """Quick where there are none, as in most sessions of a pull."""
    found = run(conn, "SELECT 1 FROM turn WHERE session_id = ?", [session_id]).fetchall()
    return turns(conn, session_id=session_id) if found else []


def add_turn(conn: Connection, row: Mapping[str, object]) -> None:
    run(conn, _ADD_TURN, row)


def update_turns(conn: Connection, match: Mapping[str, object], **values: object) -> int:
    return conn.execute(update(TurnRow).filter_by(**match).values(**values)).rowcount


def save_partial(conn: Connection, id: str, owner: str, backend: str | None, text: str) -> None:
    """Plain SQL, since a local model's threads all wait for the core that this takes."""
    statement = "UPDATE turn SET backend = ?, partial = ? WHERE id = ? AND owner = ?"
    run(conn, statement, [backend, storable(text), id, owner])


def take_turn(conn: Connection, id: str) -> tuple[str | None, bool] | None:
    """Delete it, and return its `leaf_id` and `again`, if it was there."""
    noted = run(conn, "SELECT leaf_id, again FROM turn WHERE id = ?", [id]).fetchone()
    run(conn, "DELETE FROM turn WHERE id = ?", [id])
    return noted and (noted[0], bool(noted[1]))


def unqueue(conn: Connection, question_id: str) -> None:
    run(conn, "DELETE FROM turn WHERE question_id = ? AND owner IS NULL", [question_id])


def erase(conn: Connection, scopes: Iterable[str]) -> None:
    """Turns hold text, so the few that stay are written afresh, leaving no copy of the others."""
    doomed = set(scopes)
    staying = [row.model_dump() for row in turns(conn) if row.scope not in doomed]
    conn.execute(delete(TurnRow))
    if staying:
        conn.execute(insert(TurnRow), staying)
    conn.execute(delete(TrimRow).where(col(TrimRow.scope).in_(each(doomed))))


def trim(conn: Connection, scope: str, backend: str) -> Trim:
    query = "SELECT depth, max_tokens FROM trim WHERE scope = ? AND backend = ?"
    return Trim(*run(conn, query, [scope, backend]).fetchone() or ())


def save_trim(conn: Connection, scope: str, backend: str, trim: Trim) -> None:
    if sessions_in(conn, [scope]):
        row = {"scope": scope, "backend": backend, **trim._asdict()}
        conn.execute(insert(TrimRow).prefix_with("OR REPLACE"), row)


def receipt(conn: Connection, digest: str) -> str | None:
    return conn.scalar(select(ReceiptRow.message_id).filter_by(digest=digest))


def save_receipt(conn: Connection, row: ReceiptRow) -> None:
    conn.execute(insert(ReceiptRow).prefix_with("OR REPLACE"), row.model_dump())
