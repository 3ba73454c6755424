"""Taking an account's store off this device, once it is sure that nothing is lost with it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from satchel.base.accounts import FURTHER_FOLDERS
from satchel.base.errors import InvalidInput, StoreError
from satchel.chat.queries import headers
from satchel.memory import queries as memories
from satchel.store import Store
from satchel.tutor import attempt_queries
from satchel_sync import Syncer

_DATABASE = "satchel.db"
# The first account's store lies among the home's own files, so it is removed by name.
_PARTS = (
    *(_DATABASE + ending for ending in ("", "-wal", "-shm", "-journal")),
    *("owners", "cache", "memory-generations"),
)
_FORCE = "pass --force (force=True)"


def check_sent(folder: Path, name: str) -> None:
    try:
        only_here = _only_here(folder) if (folder / _DATABASE).exists() else {}
    except StoreError as error:
        raise StoreError(f"{error} To remove it with whatever it holds, {_FORCE}.") from None
    if held := [f"{what}: {count:,}" for what, count in only_here.items() if count]:
        raise InvalidInput(
            f"The store of {name!r} holds what its server lacks ({', '.join(held)}). Switch to "
            f"it and run `satchel sync`, or export what is local-only. To lose it, {_FORCE}."
        )


def check_unused(folder: Path, name: str) -> None:
    """In WAL mode even an idle connection holds a lock, whichever program it belongs to."""
    if not (folder / _DATABASE).exists():
        return
    try:
        with closing(sqlite3.connect(folder / _DATABASE, timeout=0.5)) as database:
            database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:  # a damaged store may be removed
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise StoreError(
                f"Another program has the store of {name!r} open. Close it, and try again."
            ) from None


def erase(home: Path, folder: str) -> None:
    path = home / folder
    locks = [*path.glob(f"{_DATABASE}.*-lock"), *path.glob("sync.lock*")]
    parts = [*(path / each for each in _PARTS), *locks]
    try:
        for part in [*parts, path] if path.parent == home / FURTHER_FOLDERS else parts:
            if part.is_dir() and not part.is_symlink():
                shutil.rmtree(part)
            else:
                part.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(
            f"Cannot remove {error.filename}: {error.strerror}. Correct that, and try again."
        ) from None


def _only_here(folder: Path) -> dict[str, int]:
    with closing(Store(folder / _DATABASE, appliers=[])) as store:
        with closing(Syncer(store.replica, folder / "sync.lock")) as syncer:
            outbox = syncer.status()
        with store.read() as conn:
            return {
                "unsent changes": outbox.pending + outbox.parked,
                "local-only sessions": sum(each.local_only for each in headers(conn)),
                "local-only facts": memories.count_local_only(conn),
                "local-only attempts": attempt_queries.count_local_only(conn),
            }
