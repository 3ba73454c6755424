"""Transactions on the device's SQLite file, and the one place that translates their errors."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from satchel.errors import StoreError
from satchel.migrating import BUSY_SECONDS, migrate, sqlite_engine

log = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).with_name("migrations")

_FIXES = {
    sqlite3.SQLITE_FULL: "Free some disk space; what was stored before is safe.",
    sqlite3.SQLITE_IOERR: "Check that the disk is working and has space.",
    sqlite3.SQLITE_BUSY: "Another program is holding it; close that program.",
    sqlite3.SQLITE_NOTADB: "Restore a backup, or move the file away and sign in to refill it.",
    sqlite3.SQLITE_CORRUPT: "Restore a backup, or move the file away and sign in to refill it.",
}


class Database:
    """Any number of readers, and one writer at a time across threads and processes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = sqlite_engine(path)
        self._readers = self._engine.execution_options(read_only=True)
        self._thread_lock = threading.Lock()
        # SQLite's own lock leaves checkpoints out, and up to 3.51.2 one can race with a write.
        self._process_lock = FileLock(f"{path}.write-lock", thread_local=False)
        self._after_commit: list[Callable[[], None]] = []
        self._closed = False
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            migrate(self._engine, MIGRATIONS)
            self._writer = self._engine.connect()
        except BaseException as error:
            self._engine.dispose()
            if isinstance(error, DBAPIError | sqlite3.Error | OSError):
                raise self._translate(error) from error
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        self._check_open()
        try:
            with self._readers.connect() as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            raise self._translate(error) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._exclusive():
            self._after_commit = []
            callbacks = self._after_commit
            try:
                with self._writer.begin():
                    yield self._writer
            except BaseException:
                # Ctrl-C makes SQLAlchemy drop the connection; the next write needs a clean one.
                self._writer.close()
                self._writer = self._engine.connect()
                raise
        for callback in callbacks:
            try:
                callback()
            except Exception:
                log.exception("A callback failed after its transaction was stored")

    def after_commit(self, callback: Callable[[], None]) -> None:
        """From inside `write`: run this once the transaction is stored and the lock is free."""
        if callback not in self._after_commit:
            self._after_commit.append(callback)

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds the pages of erased text."""
        with self._exclusive():
            self._writer.connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        with self._thread_lock:
            self._closed = True
            self._writer.close()
            self._engine.dispose()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            with self._thread_lock:
                self._check_open()
                with self._process_lock.acquire(timeout=BUSY_SECONDS, poll_interval=0.002):
                    yield
        except Timeout:
            raise StoreError(f"{self.path} stayed locked. {_FIXES[sqlite3.SQLITE_BUSY]}") from None
        except (DBAPIError, sqlite3.Error, OSError) as error:
            raise self._translate(error) from error

    def _check_open(self) -> None:
        if self._closed:
            raise StoreError("This store is closed. Open a new Satchel to use it.")

    def _translate(self, error: BaseException) -> StoreError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        fix = _FIXES.get(code, "Check the folder, its permissions and its free space.")
        return StoreError(f"Cannot use the store {self.path}: {cause}. {fix}")
