"""The syncer's bookkeeping on the device: what an answer changes, and how syncing stands."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, false, func, select, true, update
from sqlalchemy.dialects.sqlite import insert

from satchel_sync import pieces, wire
from satchel_sync.batch import Batch
from satchel_sync.op import TOMBSTONE
from satchel_sync.replica import Replica, is_writable
from satchel_sync.status import Health, SyncStatus
from satchel_sync.streams import OWN_STREAM, split_private
from satchel_sync.tables import cursors, health, ops, parked
from satchel_sync.wire import Cursor, Exchanged

_CURSOR = select(cursors.c.sequence, cursors.c.chain, cursors.c.head).where(
    cursors.c.stream == bindparam("stream")
)
_SET_CURSOR = insert(cursors).on_conflict_do_update(
    set_={name: insert(cursors).excluded[name] for name in ("sequence", "chain", "head")}
)
_PROGRESS = select(func.total(cursors.c.sequence), func.total(cursors.c.head))
_HEALTH = select(health.c.online, health.c.paused, health.c.last_error)
_SYNCED_AT = select(health.c.synced_at)
_START_BYTES = select(health.c.start_bytes)
_IS_PENDING = (ops.c.outbox == true()) & ops.c.id.not_in(select(parked.c.id))
_ANY_PENDING = select(ops.c.position).where(_IS_PENDING).limit(1)
_COUNT_OUTBOX = select(func.count()).where(ops.c.outbox == true())
_COUNT_PARKED = select(func.count()).select_from(parked)

# A list is one parameter, since binding a thousand costs more than the statement does.
_LOCATE = """
    SELECT sync_ops.id, position
    FROM json_each(?) AS listed CROSS JOIN sync_ops ON sync_ops.id = listed.value AND stream = ?
"""
_RELEASE = "UPDATE sync_ops SET outbox = 0 WHERE position IN (SELECT value FROM json_each(?))"
_UNPARK = """
    DELETE FROM sync_parked
    WHERE NOT EXISTS (SELECT 1 FROM sync_ops WHERE sync_ops.id = sync_parked.id AND outbox = 1)
"""


class Ledger:
    """An op is in the outbox exactly while the cursor does not cover it.

    An answer is stored only if the cursor is still the one that its request carried. That lets a
    sync on demand run beside the background syncer of another process.

    A ledger keeps one stream's books, but `has_pending`, health and status are the whole store's.
    """

    def __init__(self, replica: Replica, stream: str = OWN_STREAM) -> None:
        self.replica = replica
        self.stream = stream
        self._db = replica.db

    def cursor(self) -> Cursor:
        with self._db.read() as conn:
            return read_cursor(conn, self.stream)[0]

    def has_pending(self) -> bool:
        with self._db.read() as conn:
            return conn.scalar(_ANY_PENDING) is not None

    def store(self, batch: Batch, answer: Exchanged) -> Cursor | None:
        """Apply a page, its verdicts and its cursor together. None if the answer came too late."""
        with self._db.write() as conn:
            cursor, head = read_cursor(conn, self.stream)
            if cursor != batch.cursor:
                return None
            if answer.piece and (op := pieces.add(conn, self.stream, answer.piece)):
                answer = answer.model_copy(update={"page": [op], "cursor": cursor.after(op[0])})
            covered, erased = self._receive(conn, batch, answer) if answer.page else ([], False)
            for index, reason in answer.reasons.items():
                if answer.verdicts[index] == "rejected":
                    _park(conn, batch.ops[index][0], reason)
            if covered and is_writable(conn, self.stream):
                # Even if rejected: an earlier push may have got it through.
                _release(conn, covered)
            if (cursor, head) != (answer.cursor, answer.head):
                _write_cursor(conn, self.stream, answer.cursor, answer.head)
                if not answer.piece or answer.page:
                    pieces.discard(conn, self.stream)
        if erased:
            self._db.scrub()
        return answer.cursor

    def park(self, cursor: Cursor, reasons: Mapping[str, str]) -> bool:
        """Take in rejections by their ops' ids. False if they came too late."""
        with self._db.write() as conn:
            if read_cursor(conn, self.stream)[0] != cursor:
                return False
            for op_id, reason in reasons.items():
                _park(conn, op_id, reason)
            conn.exec_driver_sql(_UNPARK)  # such as those of a copy of this store
        return True

    def start_over(self, stale: Cursor, head: int) -> None:
        """Rewind the cursor, which puts all that a writer holds back in the outbox.

        The reader of a private stream forgets it, as its writer may be a removed one's namesake.
        """
        with self._db.write() as conn:
            if read_cursor(conn, self.stream)[0] != stale:
                return
            if writes := is_writable(conn, self.stream):
                sent = update(ops).where(ops.c.stream == self.stream, ops.c.outbox == false())
                conn.execute(sent.values(outbox=True))
            if forgets := not writes and split_private(self.stream):
                self.replica.drop(conn, self.stream)
            _write_cursor(conn, self.stream, wire.START, head)
            pieces.discard(conn, self.stream)
        if forgets:
            self._db.scrub()

    def health(self) -> Health:
        with self._db.read() as conn:
            return _read_health(conn)

    def save_health(self, latest: Health, synced_at: datetime | None = None) -> None:
        if synced_at:
            self._save(**asdict(latest), synced_at=synced_at.timestamp())
        elif latest != self.health():
            self._save(**asdict(latest))

    def start_bytes(self) -> int | None:
        with self._db.read() as conn:
            return conn.execute(_START_BYTES).scalar()

    def save_start_bytes(self, size: int) -> None:
        self._save(start_bytes=size)

    def status(self) -> SyncStatus:
        with self._db.read() as conn:
            outbox_count = conn.execute(_COUNT_OUTBOX).scalar_one()
            parked_count = conn.execute(_COUNT_PARKED).scalar_one()
            pulled, total = conn.execute(_PROGRESS).one()
            latest, synced_at = _read_health(conn), conn.scalar(_SYNCED_AT)
        return SyncStatus(
            online=latest.online,
            pending=outbox_count - parked_count,
            parked=parked_count,
            last_error=latest.last_error,
            paused=latest.paused,
            pulled=int(pulled),
            total=int(total),
            last_synced_at=None if synced_at is None else datetime.fromtimestamp(synced_at, UTC),
        )

    def _receive(self, conn: Connection, batch: Batch, answer: Exchanged) -> tuple[list[int], bool]:
        """Return where the page's ops are that were here already, and whether it erased any."""
        pulled = {entry[0]: entry for entry in answer.page if not isinstance(entry, int)}
        covered = [batch.positions[entry] for entry in answer.page if isinstance(entry, int)]
        if pulled:
            for op_id, position in _locate(conn, self.stream, pulled).items():
                covered.append(position)
                del pulled[op_id]
            # The host asks the outbox which of its ops came too late for a tombstone.
            if (earlier := _before_tombstones(batch, answer)) and self.stream == OWN_STREAM:
                _release(conn, _locate(conn, self.stream, earlier).values())
        more = answer.cursor.sequence < answer.head
        return covered, self.replica.receive(conn, list(pulled.values()), self.stream, more=more)

    def _save(self, **values: object) -> None:
        first = {"id": 1, **asdict(Health()), **values}
        with self._db.write() as conn:
            conn.execute(insert(health).values(first).on_conflict_do_update(set_=values))


def _before_tombstones(batch: Batch, answer: Exchanged) -> list[str]:
    """The ids of a page's ops that stand before the first tombstone of their scope."""
    page = [batch.ops[entry] if isinstance(entry, int) else entry for entry in answer.page]
    awaited = {scope for _, kind, scope, _, _ in page if kind == TOMBSTONE}
    earlier = []
    for op_id, kind, scope, _, _ in page if awaited else ():
        if kind == TOMBSTONE:
            awaited.discard(scope)
        elif scope in awaited:
            earlier.append(op_id)
    return earlier


def _park(conn: Connection, op_id: str, reason: str) -> None:
    conn.execute(insert(parked).prefix_with("OR REPLACE").values(id=op_id, reason=reason))


def _locate(conn: Connection, stream: str, op_ids: Iterable[str]) -> dict[str, int]:
    rows = conn.exec_driver_sql(_LOCATE, (json.dumps(list(op_ids)), stream))
    return {row.id: row.position for row in rows}


def _release(conn: Connection, positions: Iterable[int]) -> None:
    conn.exec_driver_sql(_RELEASE, (json.dumps(list(positions)),))
    conn.exec_driver_sql(_UNPARK)


def read_cursor(conn: Connection, stream: str) -> tuple[Cursor, int]:
    row = conn.execute(_CURSOR, {"stream": stream}).first()
    return (Cursor(row.sequence, row.chain), row.head) if row else (wire.START, 0)


def _write_cursor(conn: Connection, stream: str, cursor: Cursor, head: int) -> None:
    conn.execute(_SET_CURSOR, {"stream": stream, "head": head, **cursor._asdict()})


def _read_health(conn: Connection) -> Health:
    row = conn.execute(_HEALTH).first()
    return Health(*row) if row else Health()
