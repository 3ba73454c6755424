"""Taking an account's store off this device, once it is sure that nothing is lost with it."""

import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from satchel.base.accounts import FURTHER_FOLDERS, LOCK_NOTE
from satchel.base.errors import InvalidInput, StoreError
from satchel.base.keys import StoreKey, forget_key
from satchel.chat.queries import headers
from satchel.client.rekeying import DATABASE
from satchel.memory import queries as memories
from satchel.store import Store, seals
from satchel.tutor import attempt_queries
from satchel_sync import Syncer

# The first account's store lies among the home's own files, so it is removed by name.
_PARTS = (
    *(DATABASE + ending for ending in ("", "-wal", "-shm", "-journal", "-next")),
    *("owners", "cache", "memory-generations", LOCK_NOTE),
)
_FORCE = "pass --force (force=True)"


def check_sent(folder: Path, name: str, key: Callable[[], StoreKey | None]) -> None:
    try:
        only_here = _only_here(folder, key()) if (folder / DATABASE).exists() else {}
    except StoreError as error:
        raise type(error)(f"{error} To remove it with whatever it holds, {_FORCE}.") from None
    if held := [f"{what}: {count:,}" for what, count in only_here.items() if count]:
        raise InvalidInput(
            f"The store of {name!r} holds what its server lacks ({', '.join(held)}). Switch to "
            f"it and run `satchel sync`, or export what is local-only. To lose it, {_FORCE}."
        )


def check_unused(folder: Path, name: str) -> None:
    if seals.is_in_use(folder / DATABASE):
        raise StoreError(
            f"Another program has the store of {name!r} open. Close it, and try again."
        )


def erase(home: Path, folder: str) -> None:
    path = home / folder
    if salt := seals.salt_of(path / DATABASE):
        forget_key(salt)
    locks = [*path.glob(f"{DATABASE}.*-lock"), *path.glob("sync.lock*")]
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


def _only_here(folder: Path, key: StoreKey | None) -> dict[str, int]:
    with closing(Store(folder / DATABASE, [], key)) as store:
        with closing(Syncer(store.replica, folder / "sync.lock")) as syncer:
            outbox = syncer.status()
        with store.read() as conn:
            return {
                "unsent changes": outbox.pending + outbox.parked,
                "local-only sessions": sum(each.local_only for each in headers(conn)),
                "local-only facts": memories.count_local_only(conn),
                "local-only attempts": attempt_queries.count_local_only(conn),
            }
