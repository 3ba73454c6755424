"""Connections to the store's file, also where the disk has no room for the WAL's index."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from satchel.base.databases import (
    check_current,
    driver_errors,
    migrate,
    sqlite_engine,
    sqlite_onlooker,
)
from satchel.base.keys import StoreKey

_ONLOOKER_SECONDS = 1.0  # time for any read but an export to end
_NO_ROOM = (
    sqlite3.SQLITE_IOERR_SHMSIZE,
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,  # SQLCipher's driver gives no extended codes
)


class Connections:
    """Without room, a reader is an onlooker: it keeps the index in its own memory.

    All connections of a process share one handle on the index's file, and an onlooker's cannot
    write. So no ordinary connection is made while there is one.
    """

    def __init__(self, path: Path, key: StoreKey | None) -> None:
        self.closed = False
        self._engine = sqlite_engine(path, key)
        self._readers = self._engine.execution_options(read_only=True)
        self._onlooker = sqlite_onlooker(path, key)
        self._onlookers = 0
        self._counted = threading.Condition()  # guards `_onlookers`
        self._connecting = threading.Lock()
        self._writer: Connection | None = None

    def migrate(self, migrations: Path) -> None:
        try:
            migrate(self._engine, migrations)
        except driver_errors() as error:
            if code_of(error) not in _NO_ROOM:
                raise
            with self.reader() as conn:
                if not check_current(conn, migrations):
                    raise

    @contextmanager
    def reader(self) -> Iterator[Connection]:
        with self._connecting:
            conn = None if self._onlookers else self._ordinary_reader()
            if looks_on := conn is None:
                conn = self._look_on()
                self._count_onlookers(+1)
        assert conn is not None
        try:
            with conn:
                try:
                    yield conn
                finally:
                    if self.closed:  # or its pool would hold the file until it is collected
                        conn.invalidate()
        finally:
            if looks_on:
                self._count_onlookers(-1)

    def writer(self) -> Connection:
        """For the holder of the write lock."""
        if self._writer is None:
            with self._connecting, self._counted:
                if not self._counted.wait_for(lambda: not self._onlookers, _ONLOOKER_SECONDS):
                    raise OSError("a read that began on a full disk has not ended yet")
                self._writer = self._engine.connect()
        return self._writer

    def drop_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def reset(self) -> None:
        """Close all that are not in use. They are made again when they are needed."""
        self.drop_writer()
        self._engine.dispose()

    def close(self) -> None:
        self.closed = True
        self.reset()

    def _count_onlookers(self, change: int) -> None:
        with self._counted:
            self._onlookers += change
            self._counted.notify_all()

    def _ordinary_reader(self) -> Connection | None:
        try:
            return self._readers.connect()
        except driver_errors() as error:
            if code_of(error) not in _NO_ROOM:
                raise
            return None

    def _look_on(self) -> Connection:
        """It fails for the instant in which another process tries to make the index."""
        patiently = Retrying(
            retry=retry_if_exception_type(driver_errors()),
            stop=stop_after_attempt(5),
            wait=wait_random(0, 0.05),
            reraise=True,
        )
        return patiently(self._onlooker.connect).execution_options(read_only=True)


def cause_of(error: BaseException) -> BaseException | None:
    return error.orig if isinstance(error, DBAPIError) else error


def code_of(error: BaseException) -> int:
    """SQLite's extended result code, or 0."""
    return getattr(cause_of(error), "sqlite_errorcode", 0)
