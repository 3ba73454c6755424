"""Telling whether a store's file is locked, and by which key, without changing a byte of it."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from satchel.base.databases import BUSY_SECONDS, connect, driver_errors, read_only_uri
from satchel.base.errors import StoreError, StoreLocked, WrongPassphrase
from satchel.base.keys import MARK, SALT_BYTES, StoreKey
from satchel.store.connections import code_of
from satchel.store.locks import StoreLock


class _Use(NamedTuple):
    file: str
    salt: bytes | None


# On POSIX, closing any descriptor of a file drops all of the process's locks on it, SQLite's too.
# So a file that is open in this process is never read to see how it starts.
_uses: WeakKeyDictionary[object, _Use] = WeakKeyDictionary()
_reading = threading.RLock()


def salt_of(path: Path) -> bytes | None:
    """None unless the file is a locked store."""
    with _reading:
        if use := _use_of(path):
            return use.salt
        try:
            with path.open("rb", buffering=0) as file:
                start = file.read(SALT_BYTES)
        except OSError:  # whoever opens it will say why
            return None
    return start if start.startswith(MARK) and len(start) == SALT_BYTES else None


def key_for(path: Path, salt: bytes, passphrase: str) -> StoreKey:
    key = StoreKey.derive(passphrase, salt)
    if not fits(path, key):
        raise WrongPassphrase(
            "That passphrase is wrong, and nothing was changed. Check Caps Lock and the "
            "keyboard's layout, and try again."
        )
    return key


def look_at(path: Path, key: StoreKey | None) -> sqlite3.Connection:
    """A connection that makes no file, and leaves alone the WAL of a process that died."""
    return connect(read_only_uri(path, "immutable"), key, uri=True)


def fits(path: Path, key: StoreKey) -> bool:
    try:
        with closing(look_at(path, key)) as driver:
            driver.execute("PRAGMA schema_version")
    except driver_errors() as error:  # any other fault is for whoever opens it to report
        return code_of(error) != sqlite3.SQLITE_NOTADB
    return True


@contextmanager
def gate(path: Path) -> Iterator[None]:
    """Held while a store is opened, and while another file takes its place."""
    with closing(StoreLock(path, "gate", poll_seconds=0.02)) as lock:
        try:
            taken = lock.acquire(BUSY_SECONDS)
        except StoreError:  # without room for the lock's file, nothing can replace the store
            yield
            return
        if not taken:
            raise StoreError(f"Another program is locking or opening {path}. Wait for it to end.")
        try:
            yield
        finally:
            lock.release()


def begin_use(user: object, path: Path, key: StoreKey | None) -> None:
    """Inside the gate, before the first connection."""
    with _reading:
        salt = salt_of(path)
        if salt != (key and key.salt):
            raise StoreLocked(f"The store {path} is locked or has just changed. Open it again.")
        _uses[user] = _Use(os.path.realpath(path), salt)


def end_use(user: object) -> None:
    with _reading:
        _uses.pop(user, None)


def is_in_use(path: Path, key: StoreKey | None = None) -> bool:
    """In WAL mode even an idle connection holds a lock, whichever program it belongs to."""
    with _reading:
        if _use_of(path):
            return True
    if not path.exists():
        return False
    try:
        with closing(connect(path, key, timeout=0.5)) as driver:
            driver.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except driver_errors() as error:
        return code_of(error) & 0xFF == sqlite3.SQLITE_BUSY
    return False


def _use_of(path: Path) -> _Use | None:
    file = os.path.realpath(path)
    return next((use for use in _uses.values() if use.file == file), None)
