"""One account's store on this device, and the one way to change it."""

import json
import logging
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from satchel.base.events import Events
from satchel.base.keys import StoreKey
from satchel.store import queries
from satchel.store.database import Database, note_rebuild, note_scrub
from satchel.store.erasures import Erasures
from satchel.store.housekeeper import BoundChore, Housekeeper
from satchel.store.ops import Applier, NewOp, OpKind, P, ParsedOp, encode
from satchel_sync import OWN_STREAM, Op, Replica, split_private

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class OutboxGrew:
    """An event: there is something new to sync."""


@dataclass(frozen=True, slots=True)
class RowsChanged:
    """An event: ops were applied or erased, whether own or pulled."""


@dataclass(frozen=True, slots=True)
class Lull:
    """An event: a caller that is no turn has finished writing, and has time for the index."""


class Transaction:
    """Own and pulled ops go through the same appliers, so every device ends with the same rows."""

    def __init__(
        self, conn: Connection, replica: Replica, appliers: Sequence[Applier], device: str | None
    ) -> None:
        self.replica = replica
        self.device = device
        self.events: dict[Hashable, None] = {}
        self.must_scrub = False
        self.has_erasures = False
        self.has_chores = False
        self.recorded = 0
        self._conn = conn
        self._appliers = appliers
        self._unapplied: dict[OpKind[Any], list[ParsedOp[Any]]] = {}

    @property
    def conn(self) -> Connection:
        """Shows all that was recorded. Until it is asked for, ops gather into cheaper batches."""
        self.flush()
        return self._conn

    def record(self, op: NewOp[P]) -> str:
        """Store a change together with its place in the outbox, and return its id."""
        text = encode(op.payload)
        self.recorded += 1
        if op.local_only:
            kept = self.replica.record_locally(self._conn, op.kind.name, op.scope, text)
        else:
            kept = self.replica.record(self._conn, op.kind.name, op.scope, text, op.stream)
            self.announce(OutboxGrew())
        if op.stream == OWN_STREAM:
            # Read back from the text, so that this device stores just what the others will.
            stored = (kept.id, op.scope, kept.counter, json.loads(text), kept.position)
            self.apply(op.kind, ParsedOp(*stored, op.local_only))
        return kept.id

    def erase(
        self, scopes: Sequence[str], *, local_only: bool = False, stream: str = OWN_STREAM
    ) -> None:
        """Erase all that came from these scopes: here and, unless local-only, everywhere."""
        if not scopes:
            return
        self.must_scrub = True
        if local_only:
            self.remove_rows(self._appliers, scopes)
            self.replica.erase_locally(self.conn, scopes)
        else:
            self.replica.erase(self.conn, scopes, stream)
            self.announce(OutboxGrew())

    def announce(self, event: Hashable) -> None:
        """Tell the store's subscribers, once, after the commit and with no lock held."""
        self.events[event] = None

    def erase_copies(self, kind: str, key: str = "") -> None:
        """Record an `Erasure`, for whoever keeps copies of this kind outside the database."""
        queries.add_erasure(self.conn, kind, key)
        self.has_erasures = True

    def apply(self, kind: OpKind[P], op: ParsedOp[P]) -> None:
        self._unapplied.setdefault(kind, []).append(op)

    def flush(self) -> None:
        batches, self._unapplied = self._unapplied, {}
        for kind, ops in batches.items():
            kind.apply(self, ops)
            self.announce(RowsChanged())

    def remove_rows(self, appliers: Sequence[Applier], scopes: Sequence[str]) -> None:
        """A tombstone names no kind, so it goes to every applier."""
        for applier in appliers:
            before = queries.rows_changed(self.conn)
            applier.erase(self, scopes)
            if queries.rows_changed(self.conn) != before:
                self.announce(RowsChanged())
                if applier.copies_text:
                    note_rebuild(self._conn)


class Store:
    """Knows no kind of op but those of `appliers`. Others are kept until a version knows them."""

    writing: Transaction  # the one in progress, which only the thread that opened it may use
    device: str | None = None  # the name that this device puts on what it writes
    recorded = 0  # how many ops have been recorded through this object

    def __init__(
        self, place: Path | Database, appliers: Sequence[Applier], key: StoreKey | None = None
    ) -> None:
        self.db = place if isinstance(place, Database) else Database(place, key)
        self.read = self.db.read
        chores = (each.chore for each in appliers if each.chore)
        self._housekeeper = Housekeeper(
            self.db, [BoundChore(chore.is_due, partial(chore.steps, self)) for chore in chores]
        )
        self.scrub = self._housekeeper.scrub
        self.job = self._housekeeper.job
        self.events = Events()
        self.erasures = Erasures(self.db, self.events, self._housekeeper.notice)
        self._appliers = appliers
        urgent = (kind.name for each in appliers if each.urgent for kind in each.kinds)
        self.replica = Replica(self, _Stream(self, appliers), self._shared_stream, urgent)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """On disk when the block ends. Subscribers then hear of it, on this thread."""
        with self.db.write() as conn:
            self.writing = transaction = Transaction(
                conn, self.replica, self._appliers, self.device
            )
            yield transaction
            transaction.flush()
            self.recorded += transaction.recorded
            if transaction.must_scrub:
                note_scrub(conn)
        if transaction.has_erasures:
            self.erasures.tell_new()
        for event in transaction.events:
            self.events.tell(event)
        if transaction.has_chores or transaction.must_scrub:
            self._housekeeper.follow(chores=transaction.has_chores)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction for rows that are no ops: this device's notes, and the replica's own."""
        with self.transaction() as transaction:
            yield transaction.conn

    def lull(self) -> None:
        self.events.tell(Lull())

    def close(self) -> None:
        self._housekeeper.close()

    def _shared_stream(self, stream: str) -> "_Stream":
        private = split_private(stream) is not None
        allowed = [each for each in self._appliers if each.namespace and each.private == private]
        return _Stream(self, allowed, stream)


class _Stream:
    """What the replica hands a stream's pulled ops and tombstones to."""

    def __init__(self, store: Store, appliers: Sequence[Applier], shared: str = "") -> None:
        self._store = store
        self._appliers = [
            (each, each.namespace(shared) if shared and each.namespace else None)
            for each in appliers
        ]
        self._kinds = {
            kind.name: (kind, key) for each, key in self._appliers for kind in each.kinds
        }
        self.kinds = frozenset(self._kinds)

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        transaction = self._store.writing
        for op in ops:
            kind, key = self._kinds[op.kind]
            try:
                payload = kind.adapter.validate_python(json.loads(op.payload))
            except (ValueError, RecursionError):
                log.warning("Skipped the damaged op %s of kind %s", op.id, op.kind)
                continue
            id, scope = _within(key, op.id), _within(key, op.scope)
            parsed = ParsedOp(id, scope, op.counter, payload, op.position, False, True, key)
            transaction.apply(kind, parsed)
        transaction.flush()

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        note_scrub(conn)  # whoever pulls scrubs after the commit, unless the process dies first
        for applier, key in self._appliers:
            self._store.writing.remove_rows([applier], [_within(key, each) for each in scopes])


def _within(namespace: str | None, name: str) -> str:
    return f"{namespace} {name}" if namespace else name  # no id or scope of any stream has a space
