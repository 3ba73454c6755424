"""Statements on the driver itself. SQLAlchemy's own work would double the time of a `remember`."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

EACH = "(SELECT value FROM json_each(?))"  # `x IN {EACH}` takes `listed(...)`, of any length


def run(
    conn: Connection, statement: str, values: Sequence[object] | Mapping[str, object] = ()
) -> sqlite3.Cursor:
    if not conn.in_transaction():
        conn.begin()
    driver = conn.connection.driver_connection
    assert driver is not None
    cursor: sqlite3.Cursor = driver.execute(statement, values)
    return cursor


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def as_text(stored: str | bytes) -> str:
    """The reverse of `storable`."""
    return stored.decode(errors="surrogatepass") if isinstance(stored, bytes) else stored
