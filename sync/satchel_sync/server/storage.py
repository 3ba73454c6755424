"""What the log has to do differently on SQLite and on PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import BindParameter, Connection, Engine, Select, Table, Text, cast, func, select
from sqlalchemy.dialects import postgresql, sqlite

from satchel_sync.errors import SyncError


class PostgresStorage:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def listed(self, texts: BindParameter[str]) -> Select[str]:
        """The items of a JSON array. Binding a thousand costs more than a statement does."""
        return select(func.json_array_elements_text(cast(cast(texts, Text), postgresql.JSON)))

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._engine.begin() as conn:
            yield conn

    def rebuild(self) -> None:
        pass

    def scrub(self) -> bool:
        """Dead rows are autovacuum's to remove, and the WAL is recycled on its own schedule."""
        return True


class SqliteStorage:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Threads queue here rather than poll SQLite's lock, and no checkpoint races a write.
        self._writer = threading.Lock()

    def insert(self, table: Table) -> sqlite.Insert:
        return sqlite.insert(table)

    def listed(self, texts: BindParameter[str]) -> Select[str]:
        return select(func.json_each(texts).table_valued("value").c.value)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writer, self._engine.begin() as conn:
            # For every write, because any of them can move text that is erased later.
            conn.exec_driver_sql("PRAGMA secure_delete = ON").close()
            yield conn

    def rebuild(self) -> None:
        """Deleting rows moves others, and `secure_delete` misses the copies that this leaves."""
        with self._writer, closing(self._engine.raw_connection()) as raw:
            raw.cursor().execute("VACUUM")

    def scrub(self) -> bool:
        """Truncate the WAL, and return False if a reader was in the way."""
        # A raw connection, because a checkpoint cannot run inside the engine's transaction.
        with self._writer, closing(self._engine.raw_connection()) as raw:
            cursor = raw.cursor()
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            [(busy, _, _)] = cursor.fetchall()
        return not busy


def storage_for(engine: Engine) -> PostgresStorage | SqliteStorage:
    if engine.dialect.name == "postgresql":
        return PostgresStorage(engine)
    if engine.dialect.name == "sqlite":
        return SqliteStorage(engine)
    raise SyncError(f"The log needs SQLite or PostgreSQL, not {engine.dialect.name}.")
