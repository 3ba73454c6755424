"""Messages in the search engine. The index catches up later, so that writes stay cheap."""

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection

from satchel import search
from satchel.base.times import from_micros
from satchel.chat import queries
from satchel.chat.records import Message
from satchel.store import Store

COLLECTION = "messages"
BATCH = 200

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


class MessageIndex:
    def __init__(self, store: Store, searcher: search.Searcher) -> None:
        self._store = store
        self._searcher = searcher

    def find(self, query: str, k: int) -> list[Message]:
        while self.add_some():
            pass
        with self._store.read() as conn:
            hits = self._searcher.search(conn, COLLECTION, query, k)
            found = queries.numbered(conn, (int(hit.key) for hit in hits))
        ranked = (found[int(hit.key)] for hit in hits if int(hit.key) in found)
        return list({message.id: message for message in ranked}.values())

    def add_some(self) -> bool:
        """Index the next messages, and say whether there may be more."""
        with self._store.read() as conn:
            if not _unindexed(conn, 1):
                return False
        with self._store.write() as conn:
            fresh = _unindexed(conn, BATCH)
            search.add(conn, COLLECTION, fresh)
        return len(fresh) == BATCH


def remove(conn: Connection, numbers: Iterable[int]) -> None:
    search.remove(conn, COLLECTION, map(str, numbers))


def _unindexed(conn: Connection, limit: int) -> list[search.Document]:
    rows = queries.messages_after(conn, int(search.last_key(conn, COLLECTION) or 0), limit)
    return [
        search.Document(str(number), text, _date(created_at), session, depth)
        for number, session, depth, created_at, text in rows
    ]


def _date(micros: int) -> str:
    with suppress(TypeError, OverflowError):  # a damaged row must not stop the index
        day = from_micros(micros)
        return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"
    return ""
