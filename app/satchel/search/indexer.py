"""Embedding what the index holds, on one thread that gives way to everything else."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile

from satchel.store.database import Database
from satchel.base.workers import Worker
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelError, Unavailable

log = logging.getLogger(__name__)

BATCH = 32
QUIET_SECONDS = 2.0  # since the last write, so that a burst of writes or a sync runs undisturbed
RETRY_SECONDS = 300.0

_PENDING = """
SELECT e.number, e.gist FROM search_entry e LEFT JOIN search_vector v ON v.entry = e.number
WHERE e.number > ? AND v.model IS NOT ? ORDER BY e.number LIMIT ?
"""
_LEFT = f"SELECT count(*) FROM ({_PENDING})"
# Through a SELECT, since the entry may have been erased meanwhile.
_SAVE = """
INSERT OR REPLACE INTO search_vector (entry, collection, model, vector)
SELECT number, collection, ?, ? FROM search_entry WHERE number = ?
"""


class Indexer:
    """`feed` indexes some text that is not yet in the index, and says whether there is more."""

    def __init__(
        self,
        db: Database,
        embedder: Embedder | None,
        *,
        feed: Callable[[], bool] = lambda: False,
        background: bool = False,
    ) -> None:
        self._db = db
        self._embedder = embedder
        self._feed = feed
        self._background = background and embedder is not None
        self._worker = Worker("indexer", self._step)
        self._embedding = threading.Lock()
        self._counting = threading.Lock()
        self._seen = 0  # every entry up to this number has been embedded
        self._pauses = 0
        self._quiet_at = 0.0
        self._scheduled = False
        self._closed = False

    def wake(self) -> None:
        """There may be something new. Cheap enough to call after every write."""
        self._quiet_at = time.monotonic() + QUIET_SECONDS
        if self._background and not self._scheduled:
            self._scheduled = True
            self._worker.wake()

    def pause(self) -> None:
        """Stop after the text in hand, until as many calls of `resume`. Does not block."""
        with self._counting:
            self._pauses += 1

    def resume(self) -> None:
        with self._counting:
            self._pauses = max(self._pauses - 1, 0)
        self.wake()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        try:
            yield
        finally:
            self.resume()

    def catch_up(self, progress: Callable[[int], None] | None = None) -> bool:
        """Do it all on this thread, paused or not. Returns whether there is a model."""
        try:
            self._work(lambda: self._closed, progress)
        except ModelError as error:
            log.warning("Search uses text alone until the embedding model is there. %s", error)
            return False
        return self._embedder is not None

    def close(self) -> None:
        self._closed = True
        self._worker.close(timeout=1)  # a download is not waited for; it resumes next time

    def _step(self) -> float | None:
        self._scheduled = False
        try:
            self._work(self._must_yield)
        except ModelError as error:
            level = logging.INFO if isinstance(error, Unavailable) else logging.WARNING
            log.log(level, "Search uses text alone for now. %s", error)
            self._scheduled = True
            return RETRY_SECONDS
        if not self._must_yield():
            return None
        self._scheduled = True
        return QUIET_SECONDS

    def _must_yield(self) -> bool:
        return self._closed or self._pauses > 0 or time.monotonic() < self._quiet_at

    def _work(
        self, stop: Callable[[], bool], progress: Callable[[int], None] | None = None
    ) -> None:
        while not stop() and self._feed():
            pass
        while self._embedder and not stop() and self._embed_some(self._embedder, stop):
            if progress:
                with self._db.read() as conn:
                    left = conn.exec_driver_sql(_LEFT, (self._seen, self._embedder.name, -1)).one()
                progress(left[0])

    def _embed_some(self, embedder: Embedder, stop: Callable[[], bool]) -> bool:
        with self._embedding:
            with self._db.read() as conn:
                pending = conn.exec_driver_sql(_PENDING, (self._seen, embedder.name, BATCH)).all()
            if not pending:
                return False
            embedder.fetch()
            from satchel.search.vectors import pack

            done = []
            for number, gist in takewhile(lambda _: not stop(), pending):
                vector = pack(embedder.embed(gist)) if embedder.knows(gist) else None
                done.append((embedder.name, vector, number))
            if not done or self._closed:
                return False
            with self._db.write() as conn:
                conn.exec_driver_sql(_SAVE, done)
            self._seen = done[-1][-1]
            return True
