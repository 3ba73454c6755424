"""Numbered, immutable copies of the memory tables, for readers that must not see writes."""

import sqlite3
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from satchel import search as retrieval
from satchel.driver import run
from satchel.base.errors import StoreError
from satchel.memory import facts, tables
from satchel.store.database import Database

KEPT = 2  # besides those in use; the second is for a reader that is about to pin it
_PURGE_DUE = "purge-due"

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


def pin(file: Path) -> FileLock:
    """Keep a generation from all but a purge, for as long as the lock that is returned lives."""
    lock = FileLock(file.with_suffix(f".{uuid.uuid4().hex}.pin"), thread_local=False)
    lock.acquire()
    return lock


def publish(db: Database, *, purging: bool = False) -> int:
    """Write the next generation, and delete old ones. Returns its number."""
    folder = folder_of(db.path)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder / "lock"):
            older = published(folder)
            number = max(older, default=0) + 1
            purging = purging or (folder / _PURGE_DUE).exists()
            _write(folder / f"{number:06}.db", db.path)
            _delete(folder, list(older.values()), purging)
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StoreError(f"Cannot write to {folder}: {cause}. Check its free space.") from error
    return number


def note_purge(db: Database) -> None:
    """Before a purge commits, so that after a crash or a full disk the generations still go."""
    if published(folder := folder_of(db.path)):
        (folder / _PURGE_DUE).touch()


def replace_all(db: Database) -> None:
    """After a purge, since the generations so far hold what was purged."""
    if published(folder_of(db.path)):
        publish(db, purging=True)


def finish_purge(db: Database) -> None:
    """If `replace_all` did not get to its end."""
    if (folder_of(db.path) / _PURGE_DUE).exists():
        publish(db)


def _write(file: Path, store_file: Path) -> None:
    partial = file.with_name("next.partial")
    partial.unlink(missing_ok=True)
    url = URL.create("sqlite", database=str(partial))
    engine = create_engine(url, poolclass=NullPool, connect_args={"isolation_level": None})
    with engine.connect() as conn:
        _copy(conn, store_file)
    partial.replace(file)


def _delete(folder: Path, older: list[Path], purging: bool) -> None:
    in_use = {each.name.partition(".")[0] for each in folder.glob("*.pin") if _is_held(each)}
    with suppress(PermissionError):  # Windows, during a read; the next one takes it
        for file in older if purging else older[: 1 - KEPT]:
            if purging or file.stem not in in_use:
                file.unlink()
        if purging:
            (folder / _PURGE_DUE).unlink(missing_ok=True)


def _is_held(pin_file: Path) -> bool:
    try:
        with FileLock(pin_file, timeout=0):
            pass
    except Timeout:
        return True
    pin_file.unlink(missing_ok=True)
    return False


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
