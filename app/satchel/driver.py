"""Statements on the SQLite driver itself, where SQLAlchemy's own work would be most of the time."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

Values = Sequence[object] | Mapping[str, object]


def run(conn: Connection, statement: str, values: Values = ()) -> sqlite3.Cursor:
    return _driver(conn).execute(statement, values)


def run_many(conn: Connection, statement: str, rows: Iterable[Values]) -> None:
    _driver(conn).executemany(statement, rows)


def _driver(conn: Connection) -> sqlite3.Connection:
    if not conn.in_transaction():
        conn.begin()
    driver = conn.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver
