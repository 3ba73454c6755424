"""Topics in disposable stores, derived from the log, for the proxy.

Each stream has one copy: an account's own topics, or a course, which all its learners share.
"""

import hashlib
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from satchel.base.workers import Worker
from satchel.search import Indexer, Searcher
from satchel.store import Store
from satchel.tutor.library import Library
from satchel.tutor.records import Topic
from satchel.tutor.topic_ops import TOPICS, course_key
from satchel_models.embedder import Embedder
from satchel_sync import wire
from satchel_sync.server import Log
from satchel_sync.server.keys import key_of
from satchel_sync.sharing import follow
from satchel_sync.streams import OWN_STREAM, split_stream

IDLE_SECONDS = 600.0
SWEEP_SECONDS = 10.0

_KINDS = frozenset(kind.name for kind in TOPICS.kinds)


class Held(NamedTuple):
    """A topic, under the name that it has in its library."""

    library: Library
    topic: Topic


class _Origin(NamedTuple):
    key: str  # in the log
    stream: str


class _Copy:
    """Takes topic ops and erasures alone, so no conversation is ever copied here."""

    def __init__(self, origin: _Origin, empty_store: Path, embedder: Embedder | None) -> None:
        self.origin = origin
        self.folder = Path(tempfile.mkdtemp(prefix=_label(origin.key), dir=empty_store.parent))
        self.store = Store(shutil.copyfile(empty_store, self.folder / "topics.db"), [TOPICS])
        self.library = Library(self.store, Searcher(embedder))
        self.indexer = Indexer(self.store.db, embedder)
        self.cursor = wire.START
        self.lock = threading.Lock()
        self.users = 0
        self.used_at = time.monotonic()
        if origin.stream != OWN_STREAM:  # read as by a learner who has nothing else
            grant = wire.Grant(origin.stream, "read", 1, wire.START)
            follow(self.store.replica, "", wire.Survey(grants=[grant]))

    def catch_up(self, log: Log) -> bool:
        """False where the log is no longer the one that this was derived from."""
        with self.lock:
            while True:
                answer = log.exchange(self.origin.key, _pull(self.cursor))
                if answer.diverged or not answer.page:
                    return not answer.diverged
                ops = [op for op in answer.page if not isinstance(op, int)]
                with self.store.write() as conn:
                    wanted = [op for op in ops if op[1] in _KINDS or op[4] is None]
                    erased = self.store.replica.receive(conn, wanted, self.origin.stream)
                if erased:
                    self.store.scrub()
                self.cursor = answer.cursor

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
        self._copies: dict[_Origin, _Copy] = {}
        self._lock = threading.Lock()  # guards `_copies` and their `users`, and no work on files
        self._sweeper = Worker("topic-sweeper", self._sweep)

    @contextmanager
    def open(self, account: str, name: str, version: str) -> Iterator[Held | None]:
        """This version of a topic, if the log has it now and the account may read it.

        A name may fit several topics. The version tells which of them the device means.
        """
        for stream, known_as in (*self._courses(account, name), (OWN_STREAM, name)):
            with self._level(_Origin(key_of(account, stream), stream)) as library:
                if (topic := library.find(known_as)) and topic.version == version:
                    yield Held(library, topic)
                    return
        yield None

    def close(self) -> None:
        self._sweeper.close(timeout=5)
        for copy in self._copies.values():
            copy.discard()
        self._alive.release()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _courses(self, account: str, name: str) -> Iterator[tuple[str, str]]:
        """Rights are read for each lesson, since a copy outlives any one learner's enrolment."""
        for grant in self._log.grants.survey(account).grants:
            parts, key = split_stream(grant.stream), course_key(grant.stream)
            if grant.access == "read" and parts and name in (parts[1], grant.stream, key):
                yield grant.stream, key

    @contextmanager
    def _level(self, origin: _Origin) -> Iterator[Library]:
        for _ in range(2):
            with self._borrowed(origin) as copy:
                copy.used_at = time.monotonic()
                if self._catch_up(copy):
                    self._sweeper.wake()
                    yield copy.library
                    return
        raise AssertionError("an empty copy cannot diverge")

    @contextmanager
    def _borrowed(self, origin: _Origin) -> Iterator[_Copy]:
        with self._lock:
            if copy := self._copies.get(origin):
                copy.users += 1
        if copy is None:
            made = _Copy(origin, self._empty_store, self._embedder)
            with self._lock:
                copy = self._copies.setdefault(origin, made)
                copy.users += 1
            if copy is not made:  # a whole class may start at once, and only one copy is filled
                made.discard()
        try:
            yield copy
        finally:
            with self._lock:
                copy.users -= 1
                abandoned = not copy.users and self._copies.get(origin) is not copy
            if abandoned:
                copy.discard()

    def _catch_up(self, copy: _Copy) -> bool:
        if copy.catch_up(self._log):
            return True
        self._retire(copy)
        return False

    def _retire(self, copy: _Copy) -> None:
        with self._lock:
            if self._copies.get(copy.origin) is copy:
                del self._copies[copy.origin]

    def _sweep(self) -> float | None:
        for origin in list(self._copies):
            with self._borrowed(origin) as copy:
                if time.monotonic() - copy.used_at > IDLE_SECONDS:
                    self._retire(copy)
                elif self._catch_up(copy):
                    copy.indexer.catch_up()
        return SWEEP_SECONDS if self._copies else None


def erase_copies(cache_dir: Path, keys: Iterable[str]) -> None:
    """Remove the files of erased streams now, whether their process runs or was killed."""
    for key in keys:
        for folder in cache_dir.glob(f"topics/*/{_label(key)}*"):
            shutil.rmtree(folder, ignore_errors=True)  # on Windows, an open one is the sweeper's


def _label(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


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
