"""One account's store on this device: the database, its replica, and the way to write to both."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from satchel.memory.merge import MemoryMerger
from satchel.store import sessions
from satchel.store.appliers import Appliers
from satchel.store.database import Database
from satchel.base.limits import encode_change
from satchel.store.merge import Merger
from satchel.store.records import Change
from satchel.store.writer import Writer
from satchel.tutor.attempts import AttemptMerger
from satchel.tutor.courses.merge import CourseMerger
from satchel.tutor.topics.merge import TopicMerger
from satchel_sync import Replica


class Transaction:
    """Own changes to anything but a session. They are applied just as pulled ones are."""

    def __init__(self, conn: Connection, replica: Replica, applier: Appliers) -> None:
        self.conn = conn
        self.erased = False
        self._replica = replica
        self._applier = applier

    def record(self, kind: str, scope: str, bodies: Sequence[Mapping[str, Any]]) -> None:
        ops = [self._replica.record(self.conn, kind, scope, encode_change(b)) for b in bodies]
        self._applier.apply(self.conn, ops)

    def erase(self, scopes: Sequence[str]) -> None:
        if scopes:
            self._replica.erase(self.conn, scopes)
            self.erased = True


class Store:
    """All callbacks but `on_write` hear of own and pulled changes alike, once they are on disk."""

    def __init__(
        self,
        path: Path,
        *,
        on_write: Callable[[], None] = lambda: None,
        on_change: Callable[[Change], None] = lambda change: None,
        on_erase: Callable[[Sequence[str]], None] = lambda scopes: None,
        on_index: Callable[[], None] = lambda: None,
        on_forget: Callable[[], None] = lambda: None,
        on_withdraw: Callable[[], None] = lambda: None,
    ) -> None:
        self.db = Database(path)
        self._on_write = on_write
        self._merger = Merger(self.db, on_change, on_erase)
        topics = TopicMerger(self.db, on_index, on_withdraw)
        self.applier = Appliers(
            self._merger,
            topics,
            AttemptMerger(),
            MemoryMerger(self.db, on_index, on_forget),
        )
        self.replica = Replica(self.db, self.applier, lambda course: CourseMerger(topics, course))

    @contextmanager
    def edit(self, session_id: str, *, local_only: bool = False) -> Iterator[Writer]:
        """One transaction on one session."""
        with self.db.write() as conn:
            yield Writer(conn, self.replica, self._merger, session_id, local_only)
        self._on_write()

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self.db.write() as conn:
            transaction = Transaction(conn, self.replica, self.applier)
            yield transaction
        if transaction.erased:
            self.db.scrub()
        self._on_write()

    def clear(self, session_id: str) -> bool:
        """Erase the generations that this device has seen, here and everywhere."""
        with self.db.write() as conn:
            seen = sessions.generations(conn, session_id)
            if private := [each.scope for each in seen if each.local_only]:
                self.applier.erase(conn, private)
            if shared := [each.scope for each in seen if not each.local_only]:
                self.replica.erase(conn, shared)
        if seen:
            self.db.scrub()
            self._on_write()
        return bool(seen)

    def close(self) -> None:
        self.db.close()
