"""Indexing and embedding what is new, on one thread that gives way to everything else."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Protocol

from sqlalchemy import Connection

from satchel.base.errors import StoreError
from satchel.base.workers import Worker
from satchel.search import queries
from satchel.store.database import Database
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelError, Unavailable

log = logging.getLogger(__name__)

BATCH = 32
QUIET_SECONDS = 2.0  # since the last write, so that a burst of writes or a sync runs undisturbed
RETRY_SECONDS = 300.0
STORE_RETRY_SECONDS = 30.0


class Feed(Protocol):
    """The owner of the scanned collection, of which the index keeps no text."""

    def add_some(self) -> bool:
        """Index some of what is new, and say whether there may be more."""

    def texts(self, conn: Connection, keys: Sequence[str]) -> Mapping[str, str]:
        """The texts of those that still exist."""


class Indexer:
    def __init__(
        self,
        db: Database,
        embedder: Embedder | None,
        *,
        feed: Feed | None = None,
        background: bool = False,
    ) -> None:
        self._db = db
        self._embedder = embedder
        self._feed = feed
        self._background = background
        self._worker = Worker("indexer", self._step)
        self._seen = 0  # every entry up to this number has been embedded
        self._pauses: set[object] = set()
        self._quiet_at = 0.0
        self._closed = False
        self._warned = False

    def wake(self) -> None:
        """There may be something new. Cheap enough to call after every write."""
        self._quiet_at = time.monotonic() + QUIET_SECONDS
        if self._background:
            self._worker.nudge()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The background stops after the text in hand. Does not block."""
        self._pauses.add(pause := object())
        try:
            yield
        finally:
            self._pauses.remove(pause)
            self.wake()

    def catch_up(
        self, progress: Callable[[int], None] | None = None, *, fetch: bool = False
    ) -> bool:
        """Do it all on this thread, paused or not. Returns whether there is a model.

        With `fetch`, the model is fetched even if no text needs it.
        """
        try:
            if fetch and self._embedder:
                self._embedder.fetch()
            with self.paused():
                self._work(lambda: self._closed, progress)
        except ModelError as error:
            if not self._warned:  # a server asks again every few seconds
                log.warning("Search uses text alone until the embedding model is there. %s", error)
            self._warned = True
            return False
        return self._embedder is not None

    def close(self) -> None:
        self._closed = True
        self._worker.close(timeout=1)  # a download is not waited for; it resumes next time

    def _step(self) -> float | None:
        try:
            self._work(self._must_yield)
        except ModelError as error:
            level = logging.INFO if isinstance(error, Unavailable) else logging.WARNING
            log.log(level, "Search uses text alone for now. %s", error)
            return RETRY_SECONDS
        except StoreError as error:  # as on a full disk, which whoever writes is told of
            log.info("Indexing has to wait. %s", error)
            return STORE_RETRY_SECONDS
        return QUIET_SECONDS if self._must_yield() else None

    def _must_yield(self) -> bool:
        return self._closed or bool(self._pauses) or time.monotonic() < self._quiet_at

    def _work(
        self, stop: Callable[[], bool], progress: Callable[[int], None] | None = None
    ) -> None:
        while self._feed and not stop() and self._feed.add_some():
            pass
        while self._embedder and not stop() and self._embed_some(self._embedder, stop):
            if progress:
                with self._db.read() as conn:
                    left = queries.count_unembedded(conn, self._embedder.name, self._seen)
                progress(left)

    def _embed_some(self, embedder: Embedder, stop: Callable[[], bool]) -> bool:
        with self._db.read() as conn:
            rows = queries.unembedded(conn, embedder.name, self._seen, BATCH)
            keys = [row.key for row in rows if row.collection == queries.SCANNED]
            texts = self._feed.texts(conn, keys) if self._feed and keys else {}
        pending = [
            (number, queries.gist(texts.get(key, "")) if tag == queries.SCANNED else gist)
            for number, tag, key, gist in rows
        ]
        if not pending:
            return False
        embedder.fetch()
        from satchel.search.vectors import pack

        done = {
            number: pack(embedder.embed(gist)) if embedder.knows(gist) else None
            for number, gist in takewhile(lambda _: not stop(), pending)
        }
        if not done or self._closed:
            return False
        with self._db.write() as conn:
            for number, vector in done.items():
                queries.save_vector(conn, number, embedder.name, vector)
        self._seen = max(self._seen, *done)
        return True
