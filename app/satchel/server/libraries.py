"""Each account's topics and courses in a disposable store, derived from the log, for the proxy."""

import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from satchel.base.workers import Worker
from satchel.search import Indexer, Searcher
from satchel.store import Store
from satchel.tutor.library import Library
from satchel.tutor.topic_ops import TOPICS
from satchel_models.embedder import Embedder
from satchel_sync import wire
from satchel_sync.server import Log
from satchel_sync.server.keys import key_of
from satchel_sync.sharing import follow
from satchel_sync.streams import OWN_STREAM

IDLE_SECONDS = 600.0
SWEEP_SECONDS = 10.0

_KINDS = frozenset(kind.name for kind in TOPICS.kinds)


class _Copy:
    """Takes topic ops and erasures alone, so no conversation is ever copied here."""

    def __init__(self, empty_store: Path, embedder: Embedder | None) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=empty_store.parent))
        self.store = Store(shutil.copyfile(empty_store, self.folder / "topics.db"), [TOPICS])
        self.library = Library(self.store, Searcher(embedder))
        self.indexer = Indexer(self.store.db, embedder)
        self.cursors: dict[str, wire.Cursor] = {}
        self.lock = threading.Lock()
        self.users = 1
        self.used_at = time.monotonic()

    def catch_up(self, log: Log, account: str) -> bool:
        """False where the log is no longer the one that this was derived from."""
        with self.lock:
            courses = [each for each in log.grants.survey(account).grants if each.access == "read"]
            if not self.cursors.keys() <= {OWN_STREAM, *(each.stream for each in courses)}:
                return False  # no longer enrolled in one of them
            follow(self.store.replica, account, wire.Survey(grants=courses))
            moved = [each.stream for each in courses if each.end != self.cursors.get(each.stream)]
            return all(self._read(log, account, stream) for stream in (OWN_STREAM, *moved))

    def _read(self, log: Log, account: str, stream: str) -> bool:
        while True:
            cursor = self.cursors.setdefault(stream, wire.START)
            answer = log.exchange(key_of(account, stream), _pull(cursor))
            if answer.diverged or not answer.page:
                return not answer.diverged
            ops = [op for op in answer.page if not isinstance(op, int)]
            with self.store.write() as conn:
                wanted = [op for op in ops if op[1] in _KINDS or op[4] is None]
                erased = self.store.replica.receive(conn, wanted, stream)
            if erased:
                self.store.scrub()
            self.cursors[stream] = answer.cursor

    def discard(self) -> None:
        self.store.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class Libraries:
    """A sweeper embeds new chunks, follows erasures, and discards what has not been used."""

    def __init__(self, log: Log, cache_dir: Path, embedder: Embedder | None) -> None:
        self._log = log
        self._embedder = embedder
        self._root = cache_dir / "topics"
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._root / "starting.lock"):
            _remove_orphans(self._root)
            self._folder = Path(tempfile.mkdtemp(dir=self._root))
            self._alive = FileLock(self._folder / "alive.lock", thread_local=False)
            self._alive.acquire()
        self._empty_store = self._folder / "empty.db"
        Store(self._empty_store, []).close()  # migrated once, so that no request waits for that
        self._copies: dict[str, _Copy] = {}
        self._lock = threading.Lock()  # guards `_copies` and their `users`, and no work on files
        self._sweeper = Worker("topic-sweeper", self._sweep)

    @contextmanager
    def open(self, account: str) -> Iterator[Library]:
        """The account's topics as the log has them now."""
        for _ in range(2):
            with self._borrowed(account) as copy:
                copy.used_at = time.monotonic()
                if self._catch_up(account, copy):
                    self._sweeper.wake()
                    yield copy.library
                    return
        raise AssertionError("an empty copy cannot diverge")

    def close(self) -> None:
        self._sweeper.close(timeout=5)
        for copy in self._copies.values():
            copy.discard()
        self._alive.release()
        shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _borrowed(self, account: str) -> Iterator[_Copy]:
        with self._lock:
            if copy := self._copies.get(account):
                copy.users += 1
        if copy is None:  # of two that are made at once, one serves a single call
            copy = _Copy(self._empty_store, self._embedder)
            with self._lock:
                self._copies.setdefault(account, copy)
        try:
            yield copy
        finally:
            with self._lock:
                copy.users -= 1
                abandoned = not copy.users and self._copies.get(account) is not copy
            if abandoned:
                copy.discard()

    def _catch_up(self, account: str, copy: _Copy) -> bool:
        if copy.catch_up(self._log, account):
            return True
        self._retire(account, copy)
        return False

    def _retire(self, account: str, copy: _Copy) -> None:
        with self._lock:
            if self._copies.get(account) is copy:
                del self._copies[account]

    def _sweep(self) -> float | None:
        for account in list(self._copies):
            with self._borrowed(account) as copy:
                if time.monotonic() - copy.used_at > IDLE_SECONDS:
                    self._retire(account, copy)
                elif self._catch_up(account, copy):
                    copy.indexer.catch_up()
        return SWEEP_SECONDS if self._copies else None


def _pull(cursor: wire.Cursor) -> wire.Exchange:
    return wire.Exchange.model_construct(
        nonce="", account="", cursor=cursor, ops=[], page_bytes=wire.MAX_BATCH_BYTES
    )


def _remove_orphans(root: Path) -> None:
    """What a process that was killed left behind."""
    for folder in filter(Path.is_dir, root.iterdir()):
        with suppress(Timeout):
            with FileLock(folder / "alive.lock", timeout=0):
                pass
            shutil.rmtree(folder, ignore_errors=True)
