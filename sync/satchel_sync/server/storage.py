"""What the log has to do differently on SQLite and on PostgreSQL."""

import json
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from sqlalchemy import (
    BindParameter,
    Connection,
    Engine,
    Select,
    Table,
    Text,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from satchel_sync.errors import SyncError
from satchel_sync.server.tables import streams


class Storage(ABC):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.scrub_due = True  # the last process may have died between an erasure and its scrub
        # An upsert locks the row on both databases, whether or not it was there.
        self.lock_end = (
            self.insert(streams)
            .on_conflict_do_update(index_elements=["key"], set_={"chain": streams.c.chain})
            .returning(streams.c.sequence, streams.c.chain)
        )

    @abstractmethod
    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert: ...

    @abstractmethod
    def listed(self, texts: BindParameter[str]) -> Select[str]:
        """The items of a JSON array. Binding a thousand costs more than a statement does."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def scrub(self) -> bool: ...

    @abstractmethod
    def rebuild(self) -> None: ...

    def among(self, texts: Iterable[str]) -> Select[str]:
        return self.listed(literal(json.dumps(list(texts))))

    def scrub_soon(self) -> None:
        """Now, or else at the first exchange that finds no reader in the way."""
        self.scrub_due = True
        self.scrub_if_due()

    def scrub_if_due(self) -> None:
        if self.scrub_due:
            self.scrub_due = False
            if not self.scrub():
                self.scrub_due = True


class PostgresStorage(Storage):
    def insert(self, table: Table) -> postgresql.Insert:
        return postgresql.insert(table)

    def listed(self, texts: BindParameter[str]) -> Select[str]:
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


class SqliteStorage(Storage):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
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


def storage_for(engine: Engine) -> Storage:
    if engine.dialect.name == "postgresql":
        return PostgresStorage(engine)
    if engine.dialect.name == "sqlite":
        return SqliteStorage(engine)
    raise SyncError(f"The log needs SQLite or PostgreSQL, not {engine.dialect.name}.")


def move_on(conn: Connection, storage: Storage, key: str, stride: int = 1) -> int:
    """Lock a stream without ops and move its end. Return the sequence at which it now ends."""
    chain = secrets.token_hex(16)
    first = storage.insert(streams).values(key=key, sequence=stride, chain=chain)
    later = {"sequence": streams.c.sequence + stride, "chain": chain}
    moved = first.on_conflict_do_update(index_elements=["key"], set_=later)
    return int(conn.execute(moved.returning(streams.c.sequence)).scalar_one())
