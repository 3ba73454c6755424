"""Messages in the search engine. The index catches up later, so that writes stay cheap.

They are scanned and not posted to FTS5, whose segments would have to be written again whole to
erase one session.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from satchel import search
from satchel.base.errors import StoreError
from satchel.base.times import from_micros
from satchel.chat import queries
from satchel.chat.records import Message
from satchel.store import Store

BATCH = 200
BATCH_CHARS = 250_000  # so that long messages need neither much memory nor the write lock for long
BACKLOG = 32  # so few that a search can index them in passing

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


class MessageIndex:
    def __init__(self, store: Store, searcher: search.Searcher) -> None:
        self._store = store
        self._searcher = searcher
        self._kept_up_to = 1 - BACKLOG  # so that even a process that writes only once looks once
        self._is_renewed = False

    def find(self, query: str, k: int, *, unfinished: bool = False) -> list[Message]:
        with suppress(StoreError):  # on a full disk, what is indexed can still be searched
            self.catch_up()
        with self._store.read() as conn:
            hits = self._searcher.search(conn, search.SCANNED, query, k, unfinished=unfinished)
            found = queries.numbered(conn, (int(hit.key) for hit in hits))
        ranked = (found[int(hit.key)] for hit in hits if int(hit.key) in found)
        return list({message.id: message for message in ranked}.values())

    def catch_up(self) -> None:
        while self.add_some():
            pass

    def keep_up(self) -> None:
        """For after a write. Most calls do nothing, and none does much more than was written."""
        if (written := self._store.recorded - self._kept_up_to) < BACKLOG:
            return
        self._kept_up_to += written
        with suppress(StoreError):  # the write itself has succeeded
            while written > 0 and (added := self._add(at_least=BACKLOG)):
                written -= added

    def add_some(self) -> bool:
        """Index the next messages, and say whether there may be more."""
        if not self._is_renewed:
            self._is_renewed = not search.renew_some(self._store.db, search.SCANNED, _originals)
        return self._add(at_least=1) > 0 or not self._is_renewed

    def texts(self, conn: Connection, keys: Sequence[str]) -> dict[str, str]:
        found = queries.numbered(conn, map(int, keys))
        return {str(number): message.content for number, message in found.items()}

    def _add(self, *, at_least: int) -> int:
        with self._store.read() as conn:
            fresh = _unindexed(conn, BATCH)
        if len(fresh) < at_least and sum(len(each.text) for each in fresh) < BATCH_CHARS:
            return 0
        tallies = list(map(search.tallied, fresh))
        with self._store.write() as conn:
            # Some may have been erased meanwhile, or indexed by another thread.
            still = {document.key for document in _unindexed(conn, len(fresh))}
            search.append(conn, [each for each in tallies if each.document.key in still])
        return len(fresh)


def remove(conn: Connection, numbers: Iterable[int]) -> None:
    search.blank(conn, map(str, numbers))


def _unindexed(conn: Connection, limit: int) -> list[search.Document]:
    last = int(search.last_key(conn, search.SCANNED) or 0)
    return _documents(queries.messages_after(conn, last, limit, BATCH_CHARS))


def _originals(conn: Connection, keys: Sequence[str]) -> dict[str, search.Document]:
    return {each.key: each for each in _documents(queries.messages_at(conn, map(int, keys)))}


def _documents(rows: Iterable[queries.Indexable]) -> list[search.Document]:
    return [
        search.Document(str(number), text, _date(created_at), session, depth)
        for number, session, depth, created_at, text in rows
    ]


def _date(micros: int) -> str:
    with suppress(TypeError, OverflowError):  # a damaged row must not stop the index
        day = from_micros(micros)
        return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"
    return ""
