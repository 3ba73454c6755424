"""Looking things up in a store's topics, alike on a device and on the server."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import TYPE_CHECKING

from satchel.prompt.material import Chunk, MaterialSource
from satchel.search import Hit, Indexer, Retriever
from satchel.tutor.courses import names
from satchel.tutor.topics import reading
from satchel.tutor.topics.merge import collection
from satchel.tutor.topics.records import Topic
from satchel.tutor.topics.selection import Selection
from satchel_models.embedder import Embedder

if TYPE_CHECKING:  # the store imports this package for its applier
    from satchel.store.store import Store


class Library:
    """Read-only, over own topics and courses alike. A topic that does not exist is an empty one."""

    def __init__(self, store: Store, embedder: Embedder | None) -> None:
        self._db = store.db
        self._embedder = embedder
        self._retriever = Retriever(embedder)

    def names(self) -> list[str]:
        with self._db.read() as conn:
            return names.listed(conn)

    def find(self, topic: str) -> Topic | None:
        with self._db.read() as conn:
            entry = names.look_up(conn, topic)
            found = reading.topic(conn, entry.key)
        return found and replace(found, name=entry.name, teacher=entry.teacher)

    def chunks(self, topic: str, *, start: int = 0, limit: int = -1) -> list[Chunk]:
        with self._db.read() as conn:
            return reading.chunks(conn, names.look_up(conn, topic).key, start=start, limit=limit)

    def resolve(self, topic: str, ids: Sequence[str]) -> list[Chunk]:
        with self._db.read() as conn:
            return reading.resolve(conn, names.look_up(conn, topic).key, ids)

    def search(
        self, topic: str, query: str, k: int, *, ignoring: Set[str] = frozenset()
    ) -> list[tuple[Chunk, Hit]]:
        with self._db.read() as conn:
            key = names.look_up(conn, topic).key
            hits = self._retriever.search(conn, collection(key), query, k, ignoring=ignoring)
            chunks = reading.resolve(conn, key, [hit.key for hit in hits])
        by_id = {hit.key: hit for hit in hits}
        return [(replace(each, score=by_id[each.id].score), by_id[each.id]) for each in chunks]

    def material(
        self, topic: str, *, mode: str, earlier: Sequence[str], focus: str | None, limit: int
    ) -> MaterialSource:
        """The passages for one turn: about as many as `limit` tokens hold.

        `earlier` is the texts of the last few messages, newest last, and `focus` the rubric step or
        validation target in hand.
        """
        return Selection(self, topic, mode, tuple(earlier), focus, limit)

    def embed_pending(self) -> None:
        """For a store that no device runs on: embed what is new, on this thread."""
        Indexer(self._db, self._embedder).catch_up()
