"""Locks that hold across threads and processes, and that the system frees when a process dies."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor, unlock_descriptor

from satchel.base.databases import BUSY_SECONDS
from satchel.base.errors import StoreError

CLOSED = "This store is closed. Open a new Satchel to use it."


class StoreLock:
    """Its file stays open, since opening it each time would cost a third of a small transaction."""

    def __init__(self, database: Path, name: str, poll_seconds: float = 0.001) -> None:
        self._path = Path(f"{database}.{name}-lock")
        self._poll_seconds = poll_seconds
        self._threads = threading.Lock()
        self._file: BinaryIO | None = None  # made at first use: a full disk can still be read
        self._closed = False

    def acquire(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        if not self._threads.acquire(timeout=-1 if seconds == math.inf else seconds):
            return False
        taken = False
        try:
            descriptor = self._descriptor()
            while not (taken := lock_descriptor(descriptor, blocking=False)):
                if time.monotonic() >= deadline:
                    break
                time.sleep(self._poll_seconds)
        finally:
            if not taken:
                self._threads.release()
        return taken

    def release(self) -> None:
        try:
            unlock_descriptor(self._descriptor())
        finally:
            self._threads.release()

    @contextmanager
    def tried(self, seconds: float) -> Iterator[bool]:
        """Gives whether the lock was had within this time."""
        taken = self.acquire(seconds)
        try:
            yield taken
        finally:
            if taken:
                self.release()

    def close(self) -> None:
        """Wait for this process's holder, and let no other start."""
        with self._threads:
            self._closed = True
            if self._file:
                self._file.close()

    def _descriptor(self) -> int:
        if self._closed:
            raise StoreError(CLOSED)
        try:
            self._file = self._file or self._path.open("ab")
        except OSError as error:
            raise StoreError(
                f"Cannot write to {self._path.parent}: {error.strerror}. "
                "Check the folder, its permissions and its free space."
            ) from error
        return self._file.fileno()


class WriteLock:
    """One writer at a time. SQLite's own lock leaves out checkpoints, which can race with a write.

    Whoever waits holds the turnstile, so a writer that comes straight back stands behind them.
    """

    def __init__(self, database: Path) -> None:
        self._database = database
        self._turnstile = StoreLock(database, "turn")
        self._writer = StoreLock(database, "write")

    def __enter__(self) -> None:
        if self._turnstile.acquire(BUSY_SECONDS):
            try:
                if self._writer.acquire(BUSY_SECONDS):
                    return
            finally:
                self._turnstile.release()
        raise StoreError(f"Another program is holding {self._database}. Close it.")

    def __exit__(self, *_: object) -> None:
        self._writer.release()

    def is_wanted(self) -> bool:
        """For the holder: whether another writer waits."""
        with self._turnstile.tried(0) as free:
            return not free

    def close(self) -> None:
        self._writer.close()
        self._turnstile.close()
