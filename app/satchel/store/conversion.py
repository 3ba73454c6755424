"""Putting a store under another key, or under none: a copy is made, and one rename decides."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from satchel.base.databases import connect, driver_errors
from satchel.base.errors import StoreError
from satchel.base.files import once_free
from satchel.base.keys import StoreKey
from satchel.store import queries, seals
from satchel.store.connections import code_of
from satchel.store.database import Database


def draft_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-next")


def convert(
    path: Path, old: StoreKey | None, new: StoreKey | None, prepare: Callable[[], object]
) -> None:
    """`prepare` runs once the copy is sound, and nothing but the rename is left to do."""
    with seals.gate(path):
        if seals.is_in_use(path, old):
            raise _in_use(path)
        if seals.salt_of(path) != (old and old.salt):
            raise StoreError(f"Another program has just locked or unlocked {path}. Try again.")
        _rewrite(path, old, new, prepare)


def lock_backups(store: Database, key: StoreKey, files: Iterable[Path]) -> None:
    """Encrypt those of the files that are plain backups of this store, and touch no other."""
    with store.read() as conn:
        origin = queries.first_own_op(queries.driver_of(conn))
    for file in files if origin else ():
        if _origin_of(file) == origin and not seals.is_in_use(file):
            _rewrite(file, None, key, lambda: None)


def _origin_of(file: Path) -> object:
    with suppress(*driver_errors()), closing(seals.look_at(file, None)) as driver:
        return queries.first_own_op(driver)
    return None


def _rewrite(
    path: Path, old: StoreKey | None, new: StoreKey | None, prepare: Callable[[], object]
) -> None:
    draft = draft_of(path)
    with _explained(path):
        try:
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            with closing(connect(path, old, cipher=True, timeout=0.5)) as source:
                source.execute("PRAGMA locking_mode=EXCLUSIVE")
                source.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                queries.export(source, draft, new.literal if new else "")
                _finish(draft, new, source.execute("PRAGMA user_version").fetchone()[0])
                prepare()
            for ending in ("-wal", "-shm"):  # emptied, but they would outlast their file
                Path(f"{path}{ending}").unlink(missing_ok=True)
            once_free(draft.replace, path)
            _sync_folder(path.parent)
        finally:
            draft.unlink(missing_ok=True)


def _finish(draft: Path, key: StoreKey | None, user_version: int) -> None:
    with closing(connect(draft, key, cipher=True)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        copy.execute(f"PRAGMA user_version = {user_version}")
        if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise OSError(f"its copy is damaged ({verdict})")
    with draft.open("r+b") as file:
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows opens no folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _in_use(path: Path) -> StoreError:
    return StoreError(
        f"Another program has {path} open, such as `satchel chat` or `satchel serve`. "
        "Close it, and try again."
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except driver_errors(OSError) as error:
        if code_of(error) & 0xFF == sqlite3.SQLITE_BUSY:
            raise _in_use(path) from None
        raise StoreError(
            f"Cannot rewrite {path}: {error}. It is as it was. Check that the disk has room for a "
            "second copy of it, and run: satchel doctor"
        ) from error
