"""One account's store on this device: the database, its replica, and the way to write to both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from satchel.store import sessions
from satchel.store.database import Database
from satchel.store.merge import Merger
from satchel.store.records import Change
from satchel.store.writer import Writer
from satchel_sync import Replica


class Store:
    """`on_change` and `on_erase` hear of own and pulled changes alike, once they are on disk."""

    def __init__(
        self,
        path: Path,
        *,
        on_write: Callable[[], None] = lambda: None,
        on_change: Callable[[Change], None] = lambda change: None,
        on_erase: Callable[[Sequence[str]], None] = lambda scopes: None,
    ) -> None:
        self.db = Database(path)
        self._on_write = on_write
        self._merger = Merger(self.db, on_change, on_erase)
        self.replica = Replica(self.db, self._merger)

    @contextmanager
    def edit(self, session_id: str, *, local_only: bool = False) -> Iterator[Writer]:
        """One transaction on one session."""
        with self.db.write() as conn:
            yield Writer(conn, self.replica, self._merger, session_id, local_only)
        self._on_write()

    def clear(self, session_id: str) -> bool:
        """Erase the generations that this device has seen, here and everywhere."""
        with self.db.write() as conn:
            seen = sessions.generations(conn, session_id)
            if private := [each.scope for each in seen if each.local_only]:
                self._merger.erase(conn, private)
            if shared := [each.scope for each in seen if not each.local_only]:
                self.replica.erase(conn, shared)
        if seen:
            self.db.scrub()
            self._on_write()
        return bool(seen)

    def close(self) -> None:
        self.db.close()
