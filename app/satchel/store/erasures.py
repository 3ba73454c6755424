"""Erasing the copies that lie outside the database, such as KV caches, even across a crash.

The transaction that deletes something also records an erasure. That is told as an event after the
commit, again at each opening until no subscriber fails, and to every other process on the store.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from satchel.base.errors import StoreError
from satchel.base.events import Events
from satchel.store import queries
from satchel.store.database import Database


@dataclass(frozen=True, slots=True)
class Erasure:
    kind: str
    key: str
    repeated: bool  # the files are gone, but this process may hold a copy or have made one since


class Erasures:
    def __init__(self, db: Database, events: Events, notice: Callable[[], None]) -> None:
        """`notice` looks for the store's own unfinished work, such as a WAL to be emptied."""
        self._db = db
        self._events = events
        self._notice = notice
        self._heard = 0  # the number of the last one that this process has told

    def resume(self) -> bool:
        """Carry out those that a crash or a failure left undone. Says whether all are done now."""
        done = self._done_through()
        self._heard = self._heard or done
        self.catch_up(min(done, self._heard))
        self._notice()
        return self._done_through() >= self._heard

    def tell_new(self) -> None:
        """For a writer, which sees to the rest of its own erasure itself."""
        self.catch_up(self._heard)

    def catch_up(self, after: int | None = None) -> None:
        """Tell those that are new to this process. One that fails stays due.

        Without `after`, also take up the housekeeping that another process has left.
        """
        if after is None:
            self._notice()
        with suppress(StoreError):
            with self._db.read() as conn:
                rows = queries.erasures_after(conn, self._heard if after is None else after)
            finished = []
            for number, kind, key, done in rows:
                if self._events.tell(Erasure(kind, key, bool(done))) and not done:
                    finished.append(number)
                self._heard = max(self._heard, number)
            if finished:
                with self._db.write() as conn:
                    queries.mark_erasures_done(conn, finished)

    @contextmanager
    def repeated_after(self) -> Iterator[None]:
        """Around work that reads text and then caches it, which an erasure may overtake."""
        heard = self._heard
        try:
            yield
        finally:
            self.catch_up(heard)

    def _done_through(self) -> int:
        with self._db.read() as conn:
            return queries.erasures_done_through(conn)
