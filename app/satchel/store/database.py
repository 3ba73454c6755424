"""Transactions on the device's SQLite file, and the one place that translates their errors."""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from satchel.base.databases import BUSY_SECONDS, migrate, sqlite_engine
from satchel.base.errors import StoreError

MIGRATIONS = Path(__file__).with_name("migrations")
QUICK_REBUILD_BYTES = 32 << 20  # a larger store is rebuilt once, on closing, not at each erasure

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
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            migrate(self._engine, MIGRATIONS)
            self._lock = _WriteLock(path)
            self._writer = self._engine.connect()
        except BaseException as error:
            self._engine.dispose()
            if isinstance(error, DBAPIError | sqlite3.Error | OSError):
                raise self._translate(error) from error
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        self._lock.check_open()
        try:
            with self._readers.connect() as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            raise self._translate(error) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._exclusive():
            try:
                with self._writer.begin():
                    yield self._writer
            except BaseException:
                # Ctrl-C makes SQLAlchemy drop the connection; the next write needs a clean one.
                self._writer.close()
                self._writer = self._engine.connect()
                raise

    def copy_to(self, empty_file: Path) -> None:
        """Write one snapshot, with no trace of what was deleted. Writers are not held up."""
        self._lock.check_open()
        try:
            with closing(self._engine.raw_connection()) as driver:
                driver.cursor().execute("VACUUM INTO ?", (str(empty_file),))
        except (DBAPIError, sqlite3.Error) as error:
            raise self._translate(error, f"copy the store {self.path}") from error

    def check(self) -> None:
        """Read every page, and raise if one is damaged."""
        with self.read() as conn:
            verdict = str(conn.exec_driver_sql("PRAGMA quick_check(1)").scalar())
        if verdict != "ok":
            damage = verdict.splitlines()[-1]
            fix = _FIXES[sqlite3.SQLITE_CORRUPT]
            raise StoreError(f"The store {self.path} is damaged: {damage}. {fix}")

    def scrub(self) -> None:
        """After an erasure, clear its traces from the log and from the pages' unused space."""
        self._scrub(QUICK_REBUILD_BYTES)

    def close(self) -> None:
        if self._lock.closed:
            return
        with suppress(StoreError):  # it stays due
            with self.read() as conn:
                due = conn.exec_driver_sql("PRAGMA user_version").scalar()
            if due:
                self._scrub(math.inf)
        self._lock.close()
        self._writer.close()
        self._engine.dispose()

    def _scrub(self, rebuild_up_to: float) -> None:
        with self._exclusive(), closing(self._writer.connection.cursor()) as cursor:
            cursor.execute("PRAGMA user_version")
            if cursor.fetchall()[0][0] and self.path.stat().st_size <= rebuild_up_to:
                with suppress(sqlite3.OperationalError):  # no room for the copy; it stays due
                    cursor.execute("VACUUM")
                    cursor.execute("PRAGMA user_version = 0")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (DBAPIError, sqlite3.Error, OSError) as error:
            raise self._translate(error) from error

    def _translate(self, error: BaseException, attempt: str | None = None) -> StoreError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        fix = _FIXES.get(code, "Check the folder, its permissions and its free space.")
        return StoreError(f"Cannot {attempt or f'use the store {self.path}'}: {cause}. {fix}")


def note_rebuild(conn: Connection) -> None:
    """Make a rebuild due, durably. `secure_delete` misses the copies left by moving rows."""
    conn.exec_driver_sql("PRAGMA user_version = 1")


class _WriteLock:
    """One writer at a time, across threads and processes.

    SQLite's own lock leaves checkpoints out, and up to 3.51.2 one can race with a write. The file
    stays open, since opening it for each write would cost a third of a small transaction.
    """

    def __init__(self, database: Path) -> None:
        self._database = database
        self._threads = threading.Lock()
        self._file = Path(f"{database}.write-lock").open("ab")  # noqa: SIM115

    @property
    def closed(self) -> bool:
        return self._file.closed

    def __enter__(self) -> None:
        self._threads.acquire()
        try:
            self.check_open()
            deadline = time.monotonic() + BUSY_SECONDS
            while not lock_descriptor(self._file.fileno(), blocking=False):
                if time.monotonic() > deadline:
                    raise StoreError(f"Another program is holding {self._database}. Close it.")
                time.sleep(0.001)
        except BaseException:
            self._threads.release()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            unlock_descriptor(self._file.fileno())
        finally:
            self._threads.release()

    def check_open(self) -> None:
        if self.closed:
            raise StoreError("This store is closed. Open a new Satchel to use it.")

    def close(self) -> None:
        """Wait for this process's writer, and let no other start."""
        with self._threads:
            self._file.close()
