"""Full-text search of messages. The index catches up when it is searched, so writes stay cheap."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection

from satchel.store import messages
from satchel.store.database import Database
from satchel.store.records import Message

BATCH = 500
MAX_QUERY_TERMS = 64

# Scripts written without spaces, which FTS5 would take as one long word.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_SEPARATOR = re.compile(r"[\x00-/:-@\[-`{-\x7f\s\ud800-\udfff]+")


def search(db: Database, query: str, k: int) -> list[Message]:
    terms = list(dict.fromkeys(_words(query).split()))[:MAX_QUERY_TERMS]
    if not terms:
        return []
    while _index_some(db):
        pass
    with db.read() as conn:
        numbers = conn.exec_driver_sql(
            "SELECT rowid FROM message_search WHERE words MATCH ? ORDER BY rank LIMIT ?",
            # Quoted, so that nothing a user types is read as FTS5 syntax.
            (" OR ".join(f'"{term}"' for term in terms), k),
        ).scalars()
        return [m for number in numbers.all() for m in messages.where(conn, "m.number = ?", number)]


def unindex(conn: Connection, numbers: Sequence[int | None]) -> None:
    rows = [(number,) for number in numbers]
    if rows and conn.exec_driver_sql("DELETE FROM message_search WHERE rowid = ?", rows).rowcount:
        # Until segments are merged, FTS5 only marks the words as deleted.
        conn.exec_driver_sql("INSERT INTO message_search(message_search) VALUES ('optimize')")


def _index_some(db: Database) -> bool:
    with db.write() as conn:
        fresh = conn.exec_driver_sql(
            "SELECT number, CAST(coalesce(content, '') AS BLOB) FROM message WHERE number >"
            " coalesce((SELECT rowid FROM message_search ORDER BY rowid DESC LIMIT 1), 0)"
            " ORDER BY number LIMIT ?",
            (BATCH,),
        ).all()
        rows = [(number, _words(text.decode(errors="replace"))) for number, text in fresh]
        if rows:
            conn.exec_driver_sql("INSERT INTO message_search(rowid, words) VALUES (?, ?)", rows)
    return len(rows) == BATCH


def _words(text: str) -> str:
    return _UNSPACED.sub(_characters_and_pairs, _SEPARATOR.sub(" ", text))


def _characters_and_pairs(run: re.Match[str]) -> str:
    text = run.group()
    return f" {' '.join([*text, *(text[i : i + 2] for i in range(len(text) - 1))])} "
