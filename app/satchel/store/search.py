"""Messages in the search engine. The index catches up later, so that writes stay cheap."""

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection

from satchel import search as retrieval
from satchel.store import messages
from satchel.store.database import Database
from satchel.store.records import Message, from_micros

COLLECTION = "messages"
BATCH = 200

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_UNINDEXED = """
SELECT id, session_id, CAST(depth AS INTEGER), created_at, CAST(coalesce(content, '') AS BLOB)
FROM message WHERE number > coalesce((SELECT number FROM message WHERE id = ?), 0)
ORDER BY number LIMIT ?
"""


def search(db: Database, retriever: retrieval.Retriever, query: str, k: int) -> list[Message]:
    while index_some(db):
        pass
    with db.read() as conn:
        hits = retriever.search(conn, COLLECTION, query, k)
        return [found for hit in hits for found in messages.where(conn, "m.id = ?", hit.key)]


def index_some(db: Database) -> bool:
    """Index the next messages, and say whether there may be more."""
    with db.read() as conn:
        if not _unindexed(conn, 1):
            return False
    with db.write() as conn:
        fresh = _unindexed(conn, BATCH)
        retrieval.add(conn, COLLECTION, fresh)
    return len(fresh) == BATCH


def unindex(conn: Connection, ids: Iterable[str]) -> None:
    retrieval.remove(conn, COLLECTION, ids)


def _unindexed(conn: Connection, limit: int) -> list[retrieval.Document]:
    rows = conn.exec_driver_sql(_UNINDEXED, (retrieval.last_key(conn, COLLECTION), limit))
    return [
        retrieval.Document(id, text.decode(errors="replace"), _date(created_at), session, depth)
        for id, session, depth, created_at, text in rows.all()
    ]


def _date(micros: int) -> str:
    with suppress(TypeError, OverflowError):  # a damaged row must not stop the index
        day = from_micros(micros)
        return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"
    return ""
