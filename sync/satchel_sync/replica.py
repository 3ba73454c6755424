"""The ops that one device holds: its own, as it records them, and others', as they arrive."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select, true, update

from satchel_sync.errors import SyncError
from satchel_sync.host import Applier, Database
from satchel_sync.op import OWN_STREAM, TOMBSTONE, Op, find_flaw, new_id
from satchel_sync.tables import erased, ops, parked
from satchel_sync.wire import WireOp

_DEFERRED_PAGE = 200

# Driver SQL, because these two run for every change. SQLite gives a new row the highest position
# plus one, so the row id that `_RECORD` reports is also the op's counter.
_RECORD = f"""
    INSERT INTO sync_ops (stream, outbox, deferred, id, kind, scope, counter, payload)
    VALUES ('{OWN_STREAM}', 1, 0, :id, :kind, :scope,
            (SELECT coalesce(max(position), 0) + 1 FROM sync_ops),
            (SELECT :payload WHERE NOT EXISTS (SELECT 1 FROM sync_erased WHERE scope = :scope)))
"""
_KEEP = f"""
    INSERT INTO sync_ops (stream, outbox, position, id, kind, scope, counter, deferred, payload)
    VALUES ('{OWN_STREAM}', 0, ?, ?, ?, ?, ?, ?, ?)
"""


@dataclass(frozen=True, slots=True)
class OutboxEntry:
    """An op that the server is not yet known to hold."""

    id: str
    kind: str
    scope: str
    parked: bool
    error: str | None


class Replica:
    """A device's copy of the log. It works the same with or without a server."""

    def __init__(self, db: Database, applier: Applier) -> None:
        self.db = db
        self._applier = applier

    def record(self, conn: Connection, kind: str, scope: str, payload: str) -> Op:
        """Put a change in the outbox, in the transaction in which the caller applies it."""
        op_id, counter = _record(conn, kind, scope, payload)
        return Op(op_id, kind, scope, counter, payload)

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        """Erase scopes here and, once synced, everywhere. Call `db.scrub()` after the commit."""
        for scope in scopes:
            _record(conn, TOMBSTONE, scope, None)
        self._blank(conn, scopes)

    def receive(self, conn: Connection, pulled: Sequence[WireOp]) -> bool:
        """Keep and apply pulled ops that are new here. Return whether anything was erased."""
        # Only erasure removes a payload, so a blanked op says as much as its tombstone does.
        dead = {scope for _, _, scope, _, payload in pulled if payload is None}
        newly_erased = self._blank(conn, dead)
        dead = _erased_among(conn, {scope for _, _, scope, _, _ in pulled})

        kinds = self._applier.kinds
        position = conn.scalar(select(func.max(ops.c.position))) or 0
        rows: list[tuple[object, ...]] = []
        known = []
        for op_id, kind, scope, counter, payload in pulled:
            position = max(position + 1, counter)
            if payload is None or scope in dead:
                rows.append((position, op_id, kind, scope, counter, False, None))
                continue
            rows.append((position, op_id, kind, scope, counter, kind not in kinds, payload))
            if kind in kinds:
                known.append(Op(op_id, kind, scope, counter, payload))
        if rows:
            conn.exec_driver_sql(_KEEP, rows)
        if known:
            self._applier.apply(conn, known)
        return newly_erased

    def apply_deferred(self) -> None:
        """Apply the ops that were kept because an earlier version did not know their kind."""
        due = (
            select(ops.c.id, ops.c.kind, ops.c.scope, ops.c.counter, ops.c.payload)
            .where(ops.c.deferred == true(), ops.c.kind.in_(self._applier.kinds))
            .limit(_DEFERRED_PAGE)
        )
        with self.db.read() as conn:
            more = conn.execute(due).first() is not None
        while more:
            with self.db.write() as conn:
                page = [Op(*row) for row in conn.execute(due)]
                if page:
                    self._applier.apply(conn, page)
                    done = ops.c.id.in_([op.id for op in page])
                    conn.execute(update(ops).where(done).values(deferred=False))
            more = len(page) == _DEFERRED_PAGE

    def outbox(self, limit: int = 100) -> list[OutboxEntry]:
        """List parked ops, then pending ones, oldest first."""
        is_parked = parked.c.id.is_not(None)
        query = (
            select(ops.c.id, ops.c.kind, ops.c.scope, is_parked, parked.c.reason)
            .outerjoin(parked, parked.c.id == ops.c.id)
            .where(ops.c.outbox == true())
            .order_by(is_parked.desc(), ops.c.position)
            .limit(limit)
        )
        with self.db.read() as conn:
            return [OutboxEntry(*row) for row in conn.execute(query)]

    def retry_parked(self) -> int:
        """Offer every parked op again at the next sync, and return how many there were."""
        with self.db.write() as conn:
            return conn.execute(delete(parked)).rowcount

    def _blank(self, conn: Connection, scopes: Iterable[str]) -> bool:
        wanted = set(scopes)
        fresh = sorted(wanted - _erased_among(conn, wanted))
        if not fresh:
            return False
        conn.execute(insert(erased), [{"scope": scope} for scope in fresh])
        inside = ops.c.scope.in_(fresh)
        conn.execute(update(ops).where(inside).values(payload=None, deferred=False))
        # Whatever the server held against a payload is gone with it.
        conn.execute(delete(parked).where(parked.c.id.in_(select(ops.c.id).where(inside))))
        self._applier.erase(conn, fresh)
        return True


def _record(conn: Connection, kind: str, scope: str, payload: str | None) -> tuple[str, int]:
    op_id = new_id()
    if flaw := find_flaw(op_id, kind, scope, 0, payload):
        raise SyncError(f"This change cannot be stored: {flaw}.")
    values = {"id": op_id, "kind": kind, "scope": scope, "payload": payload}
    return op_id, conn.exec_driver_sql(_RECORD, values).lastrowid


def _erased_among(conn: Connection, scopes: set[str]) -> set[str]:
    if not scopes:
        return set()
    return set(conn.scalars(select(erased.c.scope).where(erased.c.scope.in_(scopes))))
