"""The store's own SQL, and the ways in which every package runs its statements."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, Select, func, insert, update
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from satchel.store.tables import DraftKeyRow, ErasureRow

EACH = "(SELECT value FROM json_each(?))"  # `x IN {EACH}` takes `listed(...)`, of any length

T = TypeVar("T")
Values = Sequence[object] | Mapping[str, object]


def load(conn: Connection, query: SelectOfScalar[T]) -> list[T]:
    """Whole rows, as instances of their table's class."""
    with Session(conn) as session:
        return list(session.exec(query))


def each(values: Iterable[object]) -> Select[Any]:
    """For `in_`, where there may be more values than a statement takes variables."""
    return select(func.json_each(listed(values)).table_valued("value").c.value)


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def run(conn: Connection, statement: str, values: Values = ()) -> sqlite3.Cursor:
    """On the driver itself, for benchmarked paths where SQLAlchemy would be most of the time."""
    return _driver(conn).execute(statement, values)


def run_many(conn: Connection, statement: str, rows: Iterable[Values]) -> None:
    _driver(conn).executemany(statement, rows)


def rows_changed(conn: Connection) -> int:
    return _driver(conn).total_changes


def size_in_bytes(conn: Connection) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(conn.exec_driver_sql(query).scalar_one())


def add_erasure(conn: Connection, kind: str, key: str) -> None:
    row = {"kind": kind, "key": key, "done": False}
    conn.execute(insert(ErasureRow).prefix_with("OR REPLACE"), row)


def erasures_after(conn: Connection, number: int) -> list[tuple[int, str, str, bool]]:
    """On the driver, since every turn ends with it."""
    query = "SELECT number, kind, key, done FROM erasure WHERE number > ? ORDER BY number"
    return run(conn, query, [number]).fetchall()


def erasures_done_through(conn: Connection) -> int:
    """The highest number up to which no erasure is left undone."""
    query = "SELECT coalesce(min(number) FILTER (WHERE NOT done) - 1, max(number), 0) FROM erasure"
    return int(run(conn, query).fetchone()[0])


def mark_erasures_done(conn: Connection, numbers: Sequence[int]) -> None:
    conn.execute(
        update(ErasureRow).where(col(ErasureRow.number).in_(each(numbers))), {"done": True}
    )


def draft_key(conn: Connection) -> bytes:
    return bytes.fromhex(conn.execute(select(DraftKeyRow.hex)).scalar_one())


def export(source: sqlite3.Connection, empty_file: Path, key: str) -> None:
    """Copy a whole database through SQLCipher. An empty key makes a plain one."""
    source.execute("ATTACH ? AS copy KEY ?", (str(empty_file), key))
    source.execute("PRAGMA copy.journal_mode = OFF")
    source.execute("SELECT sqlcipher_export('copy')")
    source.execute("DETACH copy")


def first_own_op(driver: sqlite3.Connection) -> object:
    """Random, and the same in a store and its backups. None while nothing has been written."""
    query = "SELECT id, scope FROM sync_ops WHERE stream IN ('own', '') AND scope != ''"
    return driver.execute(f"{query} ORDER BY position LIMIT 1").fetchone()


def driver_of(conn: Connection) -> sqlite3.Connection:
    """It begins no transaction, for the statements that cannot run in one."""
    return cast(sqlite3.Connection, conn.connection.driver_connection)


def _driver(conn: Connection) -> sqlite3.Connection:
    if not conn.in_transaction():
        conn.begin()
    return driver_of(conn)
