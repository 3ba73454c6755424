"""The server's log: for each stream, ops in one gapless order under a hash chain."""

import logging
import secrets
from collections.abc import Collection

from sqlalchemy import Connection, Dialect, Engine, bindparam, insert, select, update
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import OperationalError

from satchel_sync import wire
from satchel_sync.errors import Refused
from satchel_sync.op import find_flaw
from satchel_sync.server.grants import Grants
from satchel_sync.server.keys import key_of
from satchel_sync.server.storage import storage_for
from satchel_sync.server.tables import erased, log, server, streams
from satchel_sync.streams import OWN_STREAM
from satchel_sync.wire import Cursor, Exchange, Exchanged, Verdict, WireOp

logger = logging.getLogger(__name__)

_CANNOT_STORE = "The server cannot store changes just now. They will be offered again."

# Built once: on a small exchange, building statements costs more than running them.
_IN_STREAM = log.c.stream == bindparam("key")
_END = select(streams.c.sequence, streams.c.chain).where(streams.c.key == bindparam("key"))
_MOVE_END = update(streams).where(streams.c.key == bindparam("stream"))
_CHAIN_AT = select(log.c.chain).where(_IN_STREAM, log.c.sequence == bindparam("sequence"))
_HELD = select(log.c.id).where(_IN_STREAM, log.c.id.in_(bindparam("ids")))
_ERASED = select(erased.c.scope).where(
    erased.c.stream == bindparam("key"), erased.c.scope.in_(bindparam("scopes"))
)
_RANGE = (_IN_STREAM, log.c.sequence.between(bindparam("first"), bindparam("last")))
_SIZES = select(log.c.id, log.c.size, log.c.chain).where(*_RANGE).order_by(log.c.sequence)
_OPS = (
    select(log.c.id, log.c.kind, log.c.scope, log.c.counter, log.c.payload)
    .where(*_RANGE)
    .order_by(log.c.sequence)
)


class _Diverged(Exception):
    """The device's cursor is not a place in the stream: the server was restored or wiped."""

    def __init__(self, end: Cursor) -> None:
        self._head = end.sequence

    def answer(self, request: Exchange) -> Exchanged:
        return Exchanged(
            nonce=request.nonce,
            diverged=True,
            verdicts=[],
            reasons={},
            page=[],
            cursor=wire.START,
            head=self._head,
        )


class Log:
    """Holds no state that matters, so any number of processes can share one database."""

    def __init__(self, engine: Engine) -> None:
        # The option tells an engine that takes the write lock for every transaction not to.
        self._readers = engine.execution_options(read_only=True)
        self._storage = storage_for(engine)
        self.grants = Grants(self._readers, self._storage)
        self._scrub_due = True  # the last process may have died between an erasure and its scrub
        # As the driver's own SQL, which spares SQLAlchemy's work on each of a thousand rows.
        self._append = str(insert(log).compile(dialect=_by_name(engine.dialect)))
        # An upsert locks the row on both databases, whether or not it was there.
        self._lock_end = (
            self._storage.insert(streams)
            .on_conflict_do_update(index_elements=["key"], set_={"chain": streams.c.chain})
            .returning(streams.c.sequence, streams.c.chain)
        )

    def server_id(self) -> str:
        with self._storage.write() as conn:
            first = self._storage.insert(server).values(id=1, server_id=secrets.token_hex(16))
            conn.execute(first.on_conflict_do_nothing())
            return str(conn.scalar(select(server.c.server_id)))

    def ends(self, keys: Collection[str]) -> dict[str, Cursor]:
        """Return where each of these streams ends."""
        with self._readers.connect() as conn:
            rows = conn.execute(select(streams).where(streams.c.key.in_(keys)))
            found = {key: Cursor(sequence, chain) for key, sequence, chain in rows}
        return {key: found.get(key, wire.START) for key in keys}

    def serve(self, request: Exchange) -> Exchanged:
        """Exchange within the rights of the request's account, which the caller vouches for.

        Raises `Refused` if the account may not read the stream.
        """
        account, stream, veto = request.account, request.stream, None
        if stream != OWN_STREAM:
            if not self.grants.may_read(account, stream):
                raise Refused(f"This account has no stream {stream[:300]!r}.")
            try:
                if request.ops:
                    self.grants.claim(account, stream)
            except Refused as refusal:
                veto = str(refusal)
        answer = self.exchange(key_of(account, stream), request, veto)
        if request.survey:
            return answer.model_copy(update={"survey": self.grants.survey(account)})
        return answer

    def exchange(self, key: str, request: Exchange, veto: str | None = None) -> Exchanged:
        """Append the request's ops to a stream, and answer with what follows its cursor.

        A `veto` is the reason to reject them all.
        """
        reasons = {i: flaw for i, op in enumerate(request.ops) if (flaw := veto or _reject(op))}
        verdicts: list[Verdict] = ["rejected"] * len(request.ops)
        valid = {i: op for i, op in enumerate(request.ops) if i not in reasons}
        try:
            accepted, end = self._push(key, request.cursor, valid) if valid else ([], None)
            for index in valid:
                verdicts[index] = "duplicate"
            for index in accepted:
                verdicts[index] = "accepted"
        except _Diverged as diverged:
            return diverged.answer(request)
        except OperationalError as error:  # such as a full disk; reading may still work
            logger.error("Cannot append to the log: %s", error.orig)
            for index in valid:
                verdicts[index], reasons[index] = "retry", _CANNOT_STORE
            valid, accepted, end = {}, [], None
        self._scrub()

        page: list[WireOp | int]
        if end and end.sequence - len(accepted) == request.cursor.sequence:
            page, cursor = list(accepted), end  # the push landed directly after the cursor
        else:
            with self._readers.connect() as conn:
                end = _read_end(conn, key)
                if not _on_chain(conn, key, request.cursor, end):
                    return _Diverged(end).answer(request)
                pushed = {op[0]: index for index, op in valid.items()}
                page, cursor = _read_page(conn, key, request, end, pushed)
        return Exchanged.model_construct(
            nonce=request.nonce,
            diverged=False,
            verdicts=verdicts,
            reasons=reasons,
            page=page,
            cursor=cursor,
            head=end.sequence,
        )

    def _push(self, key: str, cursor: Cursor, ops: dict[int, WireOp]) -> tuple[list[int], Cursor]:
        """Return which of the ops were new, and where the stream now ends."""
        with self._storage.write() as conn:
            end = Cursor(*conn.execute(self._lock_end, {"key": key, **wire.START._asdict()}).one())
            if not _on_chain(conn, key, cursor, end):
                raise _Diverged(end)
            held = set(conn.scalars(_HELD, {"key": key, "ids": [op[0] for op in ops.values()]}))
            dead, newly_erased = _erase(conn, key, ops.values())
            accepted, rows = [], []
            for index, op in ops.items():
                if op[0] not in held:
                    held.add(op[0])
                    accepted.append(index)
                    end = end.after(op[0])
                    rows.append(_row(key, end, op, dead))
            if rows:
                conn.exec_driver_sql(self._append, rows)
                conn.execute(_MOVE_END, {"stream": key, **end._asdict()})
        if newly_erased:
            self._scrub_due = True
        return accepted, end

    def _scrub(self) -> None:
        if self._scrub_due:
            self._scrub_due = False
            if not self._storage.scrub():
                self._scrub_due = True


def _by_name(dialect: Dialect) -> Dialect:
    """The same dialect, with parameters that a dict can fill."""
    return sqlite.dialect(paramstyle="named") if dialect.name == "sqlite" else dialect


def _reject(op: object) -> str | None:
    match op:
        case [str(op_id), str(kind), str(scope), int(counter), str() | None as payload] if (
            not isinstance(counter, bool)
        ):
            flaw = find_flaw(op_id, kind, scope, counter, payload)
        case _:
            flaw = "it is not [id, kind, scope, counter, payload]"
    return flaw and f"The server rejected this change: {flaw}."


def _row(key: str, place: Cursor, op: WireOp, dead: set[str]) -> dict[str, object]:
    op_id, kind, scope, counter, payload = op
    kept = None if scope in dead else payload
    return {
        "stream": key,
        "sequence": place.sequence,
        "chain": place.chain,
        "id": op_id,
        "kind": kind,
        "scope": scope,
        "counter": counter,
        "size": len(kept or ""),
        "payload": kept,
    }


def _erase(conn: Connection, key: str, ops: Collection[WireOp]) -> tuple[set[str], bool]:
    """Blank the scopes that these ops erase. Return their dead scopes, and whether any is new."""
    dead = set(conn.scalars(_ERASED, {"key": key, "scopes": list({op[2] for op in ops})}))
    fresh = {scope for _, _, scope, _, payload in ops if payload is None} - dead
    if fresh:
        conn.execute(insert(erased), [{"stream": key, "scope": scope} for scope in fresh])
        inside = update(log).where(log.c.stream == key, log.c.scope.in_(fresh))
        conn.execute(inside.values(payload=None, size=0))
    return dead | fresh, bool(fresh)


def _read_end(conn: Connection, key: str) -> Cursor:
    row = conn.execute(_END, {"key": key}).first()
    return Cursor(*row) if row else wire.START


def _on_chain(conn: Connection, key: str, cursor: Cursor, end: Cursor) -> bool:
    """Whether this stream begins with the ops that led the device to its cursor."""
    if cursor in (wire.START, end):
        return True
    return bool(conn.scalar(_CHAIN_AT, {"key": key, "sequence": cursor.sequence}) == cursor.chain)


def _read_page(
    conn: Connection, key: str, request: Exchange, end: Cursor, pushed: dict[str, int]
) -> tuple[list[WireOp | int], Cursor]:
    cursor = request.cursor
    if cursor == end:
        return [], cursor
    first = cursor.sequence + 1
    last = min(end.sequence, cursor.sequence + wire.MAX_BATCH_OPS)
    room = min(request.page_bytes, wire.MAX_BATCH_BYTES)
    for op_id, size, chain in conn.execute(
        _SIZES, {"key": key, "first": first, "last": last}
    ).all():
        room -= 0 if op_id in pushed else wire.weight(size)
        if room < 0 and cursor.sequence >= first:
            break
        cursor = Cursor(cursor.sequence + 1, chain)
    rows = conn.execute(_OPS, {"key": key, "first": first, "last": cursor.sequence}).all()
    return [pushed.get(row[0], tuple(row)) for row in rows], cursor
