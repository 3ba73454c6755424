"""What replication needs from the application whose data it carries."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from sqlalchemy import Connection

from satchel_sync.op import Op


class HostDatabase(Protocol):
    """A SQLite database in WAL mode with `secure_delete` on, usable from any thread."""

    def read(self) -> AbstractContextManager[Connection]:
        """Open a consistent snapshot."""

    def write(self) -> AbstractContextManager[Connection]:
        """Open a `BEGIN IMMEDIATE` transaction that commits unless the block raises."""

    def scrub(self) -> None:
        """Truncate the WAL, so that text erased by a committed transaction leaves the disk."""


class StreamApplier(Protocol):
    """Turns ops into the application's own rows, inside the caller's transaction."""

    @property
    def kinds(self) -> frozenset[str]:
        """The kinds that this version understands. Others are kept until an upgrade."""

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        """Apply pulled ops: each comes once, in any order, and never from an erased scope.

        A malformed payload must be skipped. Raising stops the sync at this page.
        """

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        """Remove everything that came from these scopes. Their ops are blanked afterwards."""


class Runner(Protocol):
    """Runs a step in the background after each `wake`, and again after the seconds it returns."""

    def wake(self) -> None:
        """Never blocks. Runs never overlap, and a wake during a run causes another."""

    def close(self) -> None:
        """Wait for the run in progress, unless it is the caller."""


MakeRunner = Callable[[Callable[[], float]], Runner]
