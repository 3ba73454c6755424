"""One writer at a time, across threads and processes.

SQLite's own lock leaves checkpoints out, and up to 3.51.2 one can race with a write.
"""

import threading
import time
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from satchel.base.errors import StoreError
from satchel.base.databases import BUSY_SECONDS


class WriteLock:
    """Keeps its file open: opening it for each write would cost a third of a small transaction."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._threads = threading.Lock()
        self._file = Path(f"{database}.write-lock").open("ab")  # noqa: SIM115

    @property
    def closed(self) -> bool:
        return self._file.closed

    def __enter__(self) -> None:
        self._threads.acquire()
        try:
            self.check_open()
            deadline = time.monotonic() + BUSY_SECONDS
            while not lock_descriptor(self._file.fileno(), blocking=False):
                if time.monotonic() > deadline:
                    raise StoreError(f"Another program is holding {self._database}. Close it.")
                time.sleep(0.001)
        except BaseException:
            self._threads.release()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            unlock_descriptor(self._file.fileno())
        finally:
            self._threads.release()

    def check_open(self) -> None:
        if self.closed:
            raise StoreError("This store is closed. Open a new Satchel to use it.")

    def close(self) -> None:
        """Wait for this process's writer, and let no other start."""
        with self._threads:
            self._file.close()
