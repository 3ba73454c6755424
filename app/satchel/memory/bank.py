"""One store's memories: what their verbs share, and their upkeep."""

import shutil
from typing import Literal

from satchel.base.errors import StoreError
from satchel.base.limits import Rule
from satchel.memory import generations, queries
from satchel.memory.ops import PURGED
from satchel.memory.records import Maintained
from satchel.search import Indexer, Searcher, integrity
from satchel.store import Erasure, Store
from satchel.store.database import note_rebuild
from satchel.store.queries import size_in_bytes
from satchel_models.embedder import Embedder

_STEPS = {  # after purging, which every mode does
    "auto": {"graph"},
    "compact": {"rewrite"},
    "reindex-text": {"reindex"},
    "optimize-vectors": {"embed", "graph"},
    "full": {"reindex", "embed", "graph", "rewrite"},
}
GRAPHS_FOLDER = "memory-graphs"
MODES = tuple(_STEPS)
_SCOPES_AT_ONCE = 20_000  # under SQLite's limit on the variables of a statement
_MODE = Rule[str](Literal[MODES], f"{{what}} must be one of {', '.join(MODES)}.")


class Bank:
    def __init__(self, store: Store, indexer: Indexer, embedder: Embedder | None) -> None:
        self.store = store
        self._file = store.db.path
        self._graphs = self._file.parent / "cache" / GRAPHS_FOLDER
        self._indexer = indexer
        self.searcher = Searcher(embedder, self._graphs, store.db.key)
        store.events.subscribe(Erasure, self._on_erasure)

    def checkpoint(self) -> int:
        self._finish_purge()
        return generations.publish(self._file, self.store.db.key)

    def maintain(self, db: str, mode: str) -> Maintained:
        steps, before, purged, reindexed = _STEPS[_MODE("mode", mode)], self._size(), 0, 0
        with self.store.transaction() as transaction:
            for local_only in (False, True):
                uids = queries.forgotten(transaction.conn, db, local_only=local_only)
                for start in range(0, len(uids), _SCOPES_AT_ONCE):
                    transaction.erase(uids[start : start + _SCOPES_AT_ONCE], local_only=local_only)
                purged += len(uids)
            if "reindex" in steps:
                documents = queries.documents(transaction.conn, db)
                integrity.rebuild(transaction.conn, queries.collection(db), documents)
                reindexed = len(documents)
            if "rewrite" in steps:
                note_rebuild(transaction.conn)
                transaction.must_scrub = True
        self._finish_purge()
        if "embed" in steps:
            self._indexer.catch_up()
        added = self._extend_graph(db) if "graph" in steps else 0
        return Maintained(mode, purged, reindexed, added, before, self._size())

    def _finish_purge(self) -> None:
        if not self.store.erasures.resume():
            self._drop_copies()  # raises the cause, if it is the memory's

    def _on_erasure(self, erasure: Erasure) -> None:
        if erasure.kind == PURGED and not erasure.repeated:
            self._drop_copies()

    def _drop_copies(self) -> None:
        shutil.rmtree(self._graphs, ignore_errors=True)
        generations.renew(self._file, self.store.db.key)

    def _extend_graph(self, db: str) -> int:
        with self.store.read() as conn:
            vectors = self.searcher.load_vectors(conn, queries.collection(db))
        try:
            return vectors.extend_graph() if vectors else 0
        except (OSError, RuntimeError) as error:
            raise StoreError(
                f"Cannot write to {self._graphs}: {error}. Check its free space."
            ) from error

    def _size(self) -> int:
        with self.store.read() as conn:
            return size_in_bytes(conn)
