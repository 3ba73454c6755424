"""Numbered, immutable copies of the memory tables, for readers that must not see writes."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from satchel import retrieval
from satchel.errors import StoreError
from satchel.memory import facts, tables
from satchel.memory.sql import run
from satchel.store.database import Database

KEPT = 8

# FTS5 makes its own shadow tables.
_SCHEMA = """
SELECT name, sql FROM live.sqlite_master
WHERE sql NOTNULL AND (tbl_name GLOB 'memory_*' OR tbl_name IN
    ('search_entry', 'search_totals', 'search_vector', 'search_fts', 'search_fts_postings'))
ORDER BY type DESC, name
"""
_COPY_VECTORS = """
INSERT INTO main.search_vector (number, entry, collection, model, vector)
SELECT v.number, e.number, v.collection, v.model, v.vector FROM main.search_entry e
JOIN live.search_entry o USING (collection, key) JOIN live.search_vector v ON v.entry = o.number
"""


def folder_of(store_file: Path) -> Path:
    return store_file.with_name("memory-generations")


def published(folder: Path) -> dict[int, Path]:
    """Oldest first."""
    files = (file for file in folder.glob("*.db") if file.stem.isdecimal())
    return dict(sorted((int(file.stem), file) for file in files))


def publish(db: Database, *, keep: int = KEPT) -> int:
    """Write the next generation, and delete all but the newest `keep`. Returns its number."""
    folder = folder_of(db.path)
    partial = folder / "next.partial"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder / "lock"):
            number = max(published(folder), default=0) + 1
            partial.unlink(missing_ok=True)
            url = URL.create("sqlite", database=str(partial))
            options = {"isolation_level": None}
            with create_engine(url, poolclass=NullPool, connect_args=options).connect() as conn:
                _copy(conn, db.path)
            partial.replace(folder / f"{number:06}.db")
            for old in list(published(folder).values())[:-keep]:
                with suppress(PermissionError):  # Windows, during a read; the next one takes it
                    old.unlink()
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StoreError(f"Cannot write to {folder}: {cause}. Check its free space.") from error
    return number


def replace_all(db: Database) -> None:
    """After a purge, since the generations so far hold what was purged."""
    if published(folder_of(db.path)):
        publish(db, keep=1)


def _copy(conn: Connection, store_file: Path) -> None:
    run(conn, "PRAGMA journal_mode = OFF")
    run(conn, "ATTACH ? AS live", [str(store_file)])
    run(conn, "BEGIN")
    for name, definition in run(conn, _SCHEMA).fetchall():
        run(conn, definition)
        if name in tables.NAMES:
            run(conn, f"INSERT INTO main.{name} SELECT * FROM live.{name}")
    for (db,) in run(conn, "SELECT DISTINCT db FROM main.memory_fact").fetchall():
        retrieval.add(conn, facts.collection(db), facts.documents(conn, db))
    run(conn, _COPY_VECTORS)
    run(conn, "COMMIT")
