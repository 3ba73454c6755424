"""Transactions on the device's SQLite file, and the one place that translates their errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from satchel.base.databases import BUSY_SECONDS, driver_errors
from satchel.base.errors import StoreError
from satchel.base.keys import StoreKey
from satchel.store import seals
from satchel.store.connections import Connections, cause_of, code_of
from satchel.store.locks import CLOSED, WriteLock
from satchel.store.queries import driver_of, run

MIGRATIONS = Path(__file__).with_name("migrations")
QUICK_REBUILD_BYTES = 32 << 20  # a larger store is rebuilt once, on closing, not at each erasure

# What is due, as bits of `user_version`: it commits with the transaction that makes it so.
REBUILD, SCRUB = 1, 2

_STEPS_BETWEEN_LOOKS = 200  # of SQLite's machine, after which a rebuild looks for a writer
_FIXES = {
    sqlite3.SQLITE_FULL: "Free some disk space; what was stored before is safe.",
    sqlite3.SQLITE_IOERR: "Check that the disk is working and has space.",
    sqlite3.SQLITE_BUSY: "Another program is holding it; close that program.",
    sqlite3.SQLITE_NOTADB: "Restore a backup, or move the file away and sign in to refill it.",
    sqlite3.SQLITE_CORRUPT: "Restore a backup, or move the file away and sign in to refill it.",
}


class Database:
    """Any number of readers, and one writer at a time across threads and processes."""

    def __init__(self, path: Path, key: StoreKey | None = None) -> None:
        self.path = path
        self.key = key  # which also seals the files that are made from this one
        self.closed = False
        self._connections = Connections(path, key)
        self._lock = WriteLock(path)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with seals.gate(path):
                seals.begin_use(self, path, key)
                self._connections.migrate(MIGRATIONS)
        except BaseException as error:
            self._connections.reset()
            seals.end_use(self)
            if isinstance(error, driver_errors(OSError)):
                raise self._translate(error) from error
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot. It needs no room on the disk."""
        if self.closed:
            raise StoreError(CLOSED)
        try:
            with self._connections.reader() as connection:
                yield connection
        except driver_errors() as error:
            raise self._translate(error) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        with self._exclusive() as writer, writer.begin():
            yield writer

    def copy_to(self, empty_file: Path) -> None:
        """Write one snapshot, under the same key and without what was deleted. Writers go on."""
        with self.read() as conn:
            try:
                driver_of(conn).execute("VACUUM INTO ?", (str(empty_file),))
            except driver_errors() as error:
                raise self._translate(error, f"copy the store {self.path}") from error

    def check(self) -> None:
        """Read every page, and raise if one is damaged."""
        with self.read() as conn:
            verdict = str(conn.exec_driver_sql("PRAGMA quick_check(1)").scalar())
        if verdict != "ok":
            damage = verdict.splitlines()[-1]
            fix = _FIXES[sqlite3.SQLITE_CORRUPT]
            raise StoreError(f"The store {self.path} is damaged: {damage}. {fix}")

    def scrub(self, *, closing: bool = False) -> bool:
        """Clear what was erased from the WAL and, if a rebuild is due, from the pages' gaps.

        It waits for no reader and gives way to any writer. If it had to, it returns False.
        """
        with self._exclusive() as writer:
            driver = driver_of(writer)
            # First, since a rebuild would only add a copy of the store to a WAL that must stay.
            if not _empty_wal(driver):
                _set_due(driver, _due(driver) | SCRUB)
                return False
            is_quick = _bytes_in_use(driver) <= QUICK_REBUILD_BYTES
            if not (_due(driver) & REBUILD and (closing or is_quick)):
                _set_due(driver, _due(driver) & ~SCRUB)
                return True
        with self._exclusive() as writer:
            if not self._rebuild(driver_of(writer)):
                return False
        return self.scrub()

    def close(self) -> None:
        self.closed = True
        self._lock.close()
        self._connections.close()
        seals.end_use(self)

    def _rebuild(self, driver: sqlite3.Connection) -> bool:
        (pages,) = driver.execute("PRAGMA wal_autocheckpoint").fetchone()
        driver.execute("PRAGMA wal_autocheckpoint = 0")  # a waiting writer goes before that
        driver.set_progress_handler(self._lock.is_wanted, _STEPS_BETWEEN_LOOKS)
        try:
            try:
                driver.execute("VACUUM")
            finally:
                driver.set_progress_handler(None, 0)
            _set_due(driver, SCRUB)
        except driver_errors() as error:
            if code_of(error) != sqlite3.SQLITE_INTERRUPT:
                _empty_wal(driver)  # or half a copy would keep the last of the disk
                raise
            return False
        finally:
            driver.execute(f"PRAGMA wal_autocheckpoint = {pages}")
        return True

    @contextmanager
    def _exclusive(self) -> Iterator[Connection]:
        try:
            with self._lock:
                try:
                    yield self._connections.writer()
                except BaseException as error:
                    self._recover(error)
                    raise
        except driver_errors(OSError) as error:
            raise self._translate(error) from error

    def _recover(self, error: BaseException) -> None:
        """Ctrl-C makes SQLAlchemy drop the connection; the next write needs a clean one."""
        self._connections.drop_writer()
        if code_of(error) == sqlite3.SQLITE_READONLY:  # made beside another store's onlooker
            self._connections.reset()

    def _translate(self, error: BaseException, attempt: str | None = None) -> StoreError:
        fix = _FIXES.get(
            code_of(error) & 0xFF, "Check the folder, its permissions and its free space."
        )
        what = attempt or f"use the store {self.path}"
        return StoreError(f"Cannot {what}: {cause_of(error)}. {fix}")


def due(conn: Connection) -> int:
    """Which of `REBUILD` and `SCRUB` are due."""
    return int(run(conn, "PRAGMA user_version").fetchone()[0])


def note_rebuild(conn: Connection) -> None:
    """Make a rebuild due, durably. `secure_delete` misses the copies left by moving rows."""
    _set_due(driver_of(conn), due(conn) | REBUILD)


def note_scrub(conn: Connection) -> None:
    """Make it due, durably, to empty the WAL."""
    _set_due(driver_of(conn), due(conn) | SCRUB)


def _due(driver: sqlite3.Connection) -> int:
    return int(driver.execute("PRAGMA user_version").fetchone()[0])


def _set_due(driver: sqlite3.Connection, bits: int) -> None:
    if bits != _due(driver):
        driver.execute(f"PRAGMA user_version = {bits}")


def _empty_wal(driver: sqlite3.Connection) -> bool:
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        (blocked, *_) = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        driver.execute(f"PRAGMA busy_timeout = {int(BUSY_SECONDS * 1000)}")
    return not blocked


def _bytes_in_use(driver: sqlite3.Connection) -> int:
    pragmas = ("page_count", "freelist_count", "page_size")
    pages, free, size = (driver.execute(f"PRAGMA {each}").fetchone()[0] for each in pragmas)
    return int(pages - free) * int(size)  # SQLCipher gives the size as text
