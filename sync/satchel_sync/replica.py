"""The ops that one device holds: its own, as it records them, and others', as they arrive."""

import json
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, func, insert, select, true, update

from satchel_sync.errors import SyncError
from satchel_sync.host import HostDatabase, StreamApplier
from satchel_sync.op import TOMBSTONE, Op, find_flaw, new_id
from satchel_sync.streams import OWN_STREAM, split_private
from satchel_sync.tables import IS_SHARED, cursors, doomed, erased, ops, parked
from satchel_sync.wire import WireOp

_DEFERRED_PAGE = 200
_OP = (ops.c.id, ops.c.kind, ops.c.scope, ops.c.counter, ops.c.payload, ops.c.position)
_DOOMED = select(doomed.c.scope).where(doomed.c.stream == bindparam("stream"))
# As one parameter: another account may erase more scopes than a statement takes variables.
_SCOPES = select(func.json_each(bindparam("scopes")).table_valued("value").c.value)
_ERASED = select(erased.c.scope).where(
    erased.c.stream == bindparam("stream"), erased.c.scope.in_(_SCOPES)
)

# Driver SQL, because these two run for every change. SQLite gives a new row the highest position
# plus one, so the row id that `_RECORD` reports is also the counter of an op of the own stream.
_RECORD = """
    INSERT INTO sync_ops (stream, outbox, deferred, id, kind, scope, counter, payload)
    VALUES (:stream, 1, 0, :id, :kind, :scope,
            coalesce(:counter, (SELECT max(position) + 1 FROM sync_ops), 1),
            (SELECT :payload WHERE NOT EXISTS
                (SELECT 1 FROM sync_erased WHERE stream = :stream AND scope = :scope)))
"""
_RECORD_LOCALLY = """
    INSERT INTO sync_ops (position, id, stream, kind, scope, counter, outbox, deferred, payload)
    SELECT next, ?, '', ?, ?, next, 0, 0, ?
    FROM (SELECT coalesce(max(position), 0) + 1 AS next FROM sync_ops)
"""
_KEEP = """
    INSERT INTO sync_ops (outbox, stream, position, id, kind, scope, counter, deferred, payload)
    VALUES (0, ?, ?, ?, ?, ?, ?, ?, ?)
"""


@dataclass(frozen=True, slots=True)
class OutboxEntry:
    """An op that the server is not yet known to hold."""

    id: str
    kind: str
    scope: str
    parked: bool
    error: str | None


class _Unapplied:
    """The applier of a stream that is only kept."""

    kinds = frozenset[str]()

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        pass

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        pass


class Replica:
    """A device's copy of the logs. It works the same with or without a server.

    Ids, scopes and counters mean something only within their stream. `applier` hears of the own
    stream alone, and `reading` gives the applier of a stream that another account shares. One that
    this account shares is kept and not applied. `reading` also gives the applier of each private
    stream, whoever writes it. Ops of the `urgent` kinds are sent before others.
    """

    def __init__(
        self,
        db: HostDatabase,
        applier: StreamApplier,
        reading: Callable[[str], StreamApplier] = lambda stream: _Unapplied(),
        urgent: Iterable[str] = (),
    ) -> None:
        self.db = db
        self.urgent = frozenset(urgent)
        self._applier = applier
        self._reading = reading

    def record(
        self, conn: Connection, kind: str, scope: str, payload: str, stream: str = OWN_STREAM
    ) -> Op:
        """Put a change in the outbox, in the transaction in which the caller applies it."""
        op_id, counter, position = _record(conn, stream, kind, scope, payload)
        return Op(op_id, kind, scope, counter, payload, position)

    def record_locally(self, conn: Connection, kind: str, scope: str, payload: str) -> Op:
        """Keep a change that stays on this device. It takes the own stream's next counter."""
        op_id = new_id()
        position = conn.exec_driver_sql(_RECORD_LOCALLY, (op_id, kind, scope, payload)).lastrowid
        return Op(op_id, kind, scope, position, payload, position)

    def erase_locally(self, conn: Connection, scopes: Iterable[str]) -> None:
        """Blank what `record_locally` kept in these scopes. Call `db.scrub()` after the commit."""
        inside = update(ops).where(ops.c.scope.in_(list(scopes)), ops.c.stream == "")
        conn.execute(inside.values(payload=None))

    def erase(self, conn: Connection, scopes: Sequence[str], stream: str = OWN_STREAM) -> None:
        """Erase scopes here and, once synced, everywhere. Call `db.scrub()` after the commit."""
        for scope in scopes:
            _record(conn, stream, TOMBSTONE, scope, None)
        self._blank(conn, stream, scopes)

    def shared_ops(self, conn: Connection, stream: str) -> list[Op]:
        """The ops of a shared stream that are not erased."""
        query = select(*_OP).where(IS_SHARED, ops.c.stream == stream, ops.c.payload.is_not(None))
        return [Op(*row) for row in conn.execute(query.order_by(ops.c.counter))]

    def is_level(self, conn: Connection, stream: str) -> bool:
        """Whether the device has all of the stream that it has heard of."""
        behind = select(cursors.c.sequence < cursors.c.head).where(cursors.c.stream == stream)
        return not conn.scalar(behind)

    def payloads(self, conn: Connection, scope: str) -> list[str]:
        """What a scope of the own stream holds, oldest first."""
        inside = (ops.c.scope == scope, ops.c.stream == OWN_STREAM, ops.c.payload.is_not(None))
        return list(conn.scalars(select(ops.c.payload).where(*inside).order_by(ops.c.position)))

    def erased_at(self, conn: Connection, scope: str) -> int | None:
        """The counter of a scope's tombstone. Whoever wrote that had seen no op as high."""
        inside = (ops.c.scope == scope, ops.c.stream == OWN_STREAM, ops.c.kind == TOMBSTONE)
        counter: int | None = conn.scalar(select(func.max(ops.c.counter)).where(*inside))
        return counter

    def count_unsent(self, conn: Connection, stream: str) -> int:
        """How many ops of a shared stream are in the outbox."""
        query = select(func.count()).where(IS_SHARED, ops.c.stream == stream, ops.c.outbox)
        return conn.execute(query).scalar_one()

    def receive(
        self,
        conn: Connection,
        pulled: Sequence[WireOp],
        stream: str = OWN_STREAM,
        *,
        more: bool = False,
    ) -> bool:
        """Keep and apply pulled ops that are new here. Return whether anything was erased.

        Only erasure removes a payload, so a blanked op says as much as its tombstone does. But
        while `more` pages follow, the tombstone is awaited: the host may need what precedes it.
        """
        blanked = {scope for _, _, scope, _, payload in pulled if payload is None}
        blanked.update(conn.scalars(_DOOMED, {"stream": stream}))
        dead = _erased_among(conn, stream, {scope for _, _, scope, _, _ in pulled})
        due = {op[2] for op in pulled if op[1] == TOMBSTONE} if more else blanked
        if blanked:
            conn.execute(delete(doomed).where(doomed.c.stream == stream))
        if awaited := blanked - due - dead:
            conn.execute(insert(doomed), [{"stream": stream, "scope": each} for each in awaited])
        dead |= blanked

        applier = self._applier_of(conn, stream)
        kinds = applier.kinds
        sets_clock = stream == OWN_STREAM
        position = conn.scalar(select(func.max(ops.c.position))) or 0
        rows: list[tuple[object, ...]] = []
        known = []
        for op_id, kind, scope, counter, payload in pulled:
            position = max(position + 1, counter if sets_clock else 0)
            if payload is None or scope in dead:
                rows.append((stream, position, op_id, kind, scope, counter, False, None))
                continue
            rows.append((stream, position, op_id, kind, scope, counter, kind not in kinds, payload))
            if kind in kinds:
                known.append(Op(op_id, kind, scope, counter, payload, position))
        if rows:
            conn.exec_driver_sql(_KEEP, rows)
        if known:
            applier.apply(conn, known)
        return self._blank(conn, stream, due)

    def drop(self, conn: Connection, stream: str) -> None:
        """Forget a shared stream on this device alone, so that it could be pulled again."""
        inside = (IS_SHARED, ops.c.stream == stream)
        scopes = conn.scalars(select(ops.c.scope).where(*inside).distinct()).all()
        self._applier_of(conn, stream).erase(conn, scopes)
        # Rows are never deleted, so these become husks that belong to no stream.
        husk = {"stream": "", "id": ops.c.position, "scope": "", "payload": None, "deferred": False}
        conn.execute(delete(parked).where(parked.c.id.in_(select(ops.c.id).where(*inside))))
        conn.execute(update(ops).where(*inside).values(**husk, outbox=False))
        for table in (erased, doomed, cursors):
            conn.execute(delete(table).where(table.c.stream == stream))

    def apply_deferred(self) -> None:
        """Apply the ops that were kept because an earlier version did not know their kind."""
        with self.db.read() as conn:
            streams = set(conn.scalars(select(ops.c.stream).where(ops.c.deferred == true())))
            appliers = {stream: self._applier_of(conn, stream) for stream in streams}
        for stream, applier in appliers.items():
            self._apply_deferred(stream, applier)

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

    def _applier_of(self, conn: Connection, stream: str) -> StreamApplier:
        if stream == OWN_STREAM:
            return self._applier
        is_kept = is_writable(conn, stream) and not split_private(stream)
        return _Unapplied() if is_kept else self._reading(stream)

    def _apply_deferred(self, stream: str, applier: StreamApplier) -> None:
        due = (
            select(*_OP)
            .where(ops.c.deferred == true(), ops.c.kind.in_(applier.kinds), ops.c.stream == stream)
            .limit(_DEFERRED_PAGE)
        )
        with self.db.read() as conn:
            more = conn.execute(due).first() is not None
        while more:
            with self.db.write() as conn:
                page = [Op(*row) for row in conn.execute(due)]
                if page:
                    applier.apply(conn, page)
                    done = (ops.c.id.in_([op.id for op in page]), ops.c.stream == stream)
                    conn.execute(update(ops).where(*done).values(deferred=False))
            more = len(page) == _DEFERRED_PAGE

    def _blank(self, conn: Connection, stream: str, scopes: Iterable[str]) -> bool:
        wanted = set(scopes)
        fresh = sorted(wanted - _erased_among(conn, stream, wanted))
        if not fresh:
            return False
        self._applier_of(conn, stream).erase(conn, fresh)
        conn.execute(insert(erased), [{"stream": stream, "scope": scope} for scope in fresh])
        inside = ops.c.scope.in_(_SCOPES.params(scopes=json.dumps(fresh))) & (
            ops.c.stream == stream
        )
        conn.execute(update(ops).where(inside).values(payload=None, deferred=False))
        # Whatever the server held against a payload is gone with it.
        unsent = select(ops.c.id).where(inside, ops.c.outbox)
        conn.execute(delete(parked).where(parked.c.id.in_(unsent)))
        if stream == OWN_STREAM:
            self.erase_locally(conn, fresh)
        return True


def is_writable(conn: Connection, stream: str) -> bool:
    return stream == OWN_STREAM or bool(
        conn.scalar(select(cursors.c.writable).where(cursors.c.stream == stream))
    )


def _record(
    conn: Connection, stream: str, kind: str, scope: str, payload: str | None
) -> tuple[str, int, int]:
    op_id, counter = (new_id(), None) if stream == OWN_STREAM else _next_shared(conn, stream)
    if flaw := find_flaw(op_id, kind, scope, 0, payload):
        raise SyncError(f"This change cannot be stored: {flaw}.")
    values = {"id": op_id, "kind": kind, "scope": scope, "counter": counter, "payload": payload}
    position = conn.exec_driver_sql(_RECORD, {"stream": stream, **values}).lastrowid
    return op_id, counter or position, position


def _next_shared(conn: Connection, stream: str) -> tuple[str, int]:
    """An id and a counter that do not tell readers how much else this device writes."""
    conn.execute(insert(cursors).prefix_with("OR IGNORE"), {"stream": stream, "writable": True})
    if not is_writable(conn, stream):
        raise SyncError(f"Only its owner can write to {stream!r}.")
    latest = select(func.max(ops.c.counter)).where(IS_SHARED, ops.c.stream == stream)
    return secrets.token_hex(16), (conn.scalar(latest) or 0) + 1


def _erased_among(conn: Connection, stream: str, scopes: set[str]) -> set[str]:
    if not scopes:
        return set()
    return set(conn.scalars(_ERASED, {"stream": stream, "scopes": json.dumps(list(scopes))}))
