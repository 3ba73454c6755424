"""A database that lives only in memory, for what must leave no trace."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine

from satchel.base.databases import connect
from satchel.base.errors import StoreError
from satchel.store.database import MIGRATIONS, Database
from satchel.store.locks import CLOSED


class ScratchDatabase(Database):
    """Starts blank, and is gone when it is closed. Threads take turns on its one connection."""

    def __init__(self) -> None:
        self.path = Path(":memory:")
        self.key = None
        self.closed = False
        self._conn = _engine().connect()
        self._in_use = threading.RLock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._in_use:
            if self.closed:
                raise StoreError(CLOSED)
            if self._conn.in_transaction():  # this thread's own
                yield self._conn
                return
            with self._conn.begin():
                self._conn.exec_driver_sql("BEGIN")
                yield self._conn

    write = read

    def close(self) -> None:
        with self._in_use:
            self.closed = True
            self._conn.close()


@cache
def _engine() -> Engine:
    """Each connection is a database of its own. They share the statements that it has compiled."""
    schema = (MIGRATIONS / "blank.sql").read_text(encoding="utf-8")

    def blank() -> sqlite3.Connection:
        driver = connect(":memory:", None)
        driver.executescript(f"PRAGMA temp_store=MEMORY; {schema}")
        return driver

    return create_engine("sqlite://", creator=blank, poolclass=NullPool, hide_parameters=True)
