"""The server's log: for each stream, ops in one gapless order under a hash chain."""

import json
import logging
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from types import NoneType

from sqlalchemy import Connection, Engine, bindparam, insert, select, update
from sqlalchemy.exc import OperationalError

from satchel_sync import wire
from satchel_sync.departures import DEPARTURE
from satchel_sync.errors import Refused
from satchel_sync.op import find_flaw
from satchel_sync.server import pieces
from satchel_sync.server.grants import Grants
from satchel_sync.server.keys import key_of
from satchel_sync.server.pages import read_page
from satchel_sync.server.removals import Removals
from satchel_sync.server.storage import storage_for
from satchel_sync.server.tables import erased, log, server, streams
from satchel_sync.streams import OWN_STREAM, split_private
from satchel_sync.wire import Cursor, Exchange, Exchanged, Piece, Verdict, WireOp

logger = logging.getLogger(__name__)

_CANNOT_STORE = "The server cannot store changes just now. They will be offered again."
_REJECTED = "The server rejected this change: {}."
_SHAPES = {(str, str, str, int, str), (str, str, str, int, NoneType)}
_COLUMNS = "stream, sequence, chain, id, kind, scope, counter, size, payload"

# Built once: on a small exchange, building statements costs more than running them.
_IN_STREAM = log.c.stream == bindparam("key")
_END = select(streams.c.sequence, streams.c.chain).where(streams.c.key == bindparam("key"))
_MOVE_END = update(streams).where(streams.c.key == bindparam("stream"))
_CHAIN_AT = select(log.c.chain).where(_IN_STREAM, log.c.sequence == bindparam("sequence"))
_ERASED = select(erased.c.scope).where(
    erased.c.stream == bindparam("key"), erased.c.scope.in_(bindparam("scopes"))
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


@dataclass(frozen=True)
class Veto:
    """Why a request's ops are rejected."""

    reason: str
    spares_erasure: bool = False


@dataclass
class _Push:
    """A request's ops by their indexes, and what has become of them."""

    valid: dict[int, WireOp] = field(default_factory=dict)
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)
    piece: Piece | None = None  # if it is valid
    received: int | None = None
    accepted: list[int] = field(default_factory=list)
    end: Cursor | None = None  # of the stream, if all went well

    def refuse(self, index: int, verdict: Verdict, reason: str) -> None:
        self.verdicts[index], self.reasons[index] = verdict, reason


class Log:
    """Holds no state that matters, so any number of processes can share one database."""

    def __init__(self, engine: Engine, on_erasure: Callable[[str], None] = lambda _: None) -> None:
        """`on_erasure` gets the account that has just erased a scope, for what else holds it."""
        self._on_erasure = on_erasure
        # The option tells an engine that takes the write lock for every transaction not to.
        self._readers = engine.execution_options(read_only=True)
        self._storage = storage_for(engine)
        self.grants = Grants(self._readers, self._storage)
        self.removals = Removals(self._readers, self._storage, self.grants)
        # As the driver's own SQL, which spares SQLAlchemy's work on each of a thousand rows.
        marks = ", ".join(["?" if engine.dialect.name == "sqlite" else "%s"] * 9)
        self._append = f"INSERT INTO sync_log ({_COLUMNS}) VALUES ({marks})"
        listed = self._storage.listed(bindparam("ids"))
        self._held = select(log.c.id).where(_IN_STREAM, log.c.id.in_(listed))

    def server_id(self, account: str = "") -> str:
        """Tells this database from every other, and the account from a removed namesake."""
        succession = self.removals.succession(account)
        with self._storage.write() as conn:
            first = self._storage.insert(server).values(id=1, server_id=secrets.token_hex(16))
            conn.execute(first.on_conflict_do_nothing())
            database = str(conn.scalar(select(server.c.server_id)))
        return f"{database}.{succession}" if succession else database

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
        account, stream = request.account, request.stream
        if stream != OWN_STREAM and not self.grants.may_read(account, stream):
            raise Refused(f"This account has no stream {stream[:300]!r}.")
        answer = self.exchange(key_of(account, stream), request, self._veto(request))
        if "accepted" in answer.verdicts and (private := split_private(stream)):
            self.grants.follow_private(private)
        if request.survey:
            survey = self.grants.settle(account, request.buckets)
            return answer.model_copy(update={"survey": survey})
        if any(isinstance(op, list | tuple) and DEPARTURE in op for op in request.ops):
            self.grants.settle(account)
        return answer

    def _veto(self, request: Exchange) -> Veto | None:
        if request.stream == OWN_STREAM or not (request.ops or request.piece):
            return None
        private = split_private(request.stream)
        is_writer = private is not None and private.writer == request.account
        try:
            if private and is_writer:
                self.grants.check_private(request.account, private)
            else:
                self.grants.claim(request.account, request.stream)
        except Refused as refusal:
            return Veto(str(refusal), spares_erasure=is_writer)
        return None

    def exchange(self, key: str, request: Exchange, veto: Veto | None = None) -> Exchanged:
        """Append the request's ops to a stream, and answer with what follows its cursor."""
        push = _judge(request, veto)
        try:
            if push.valid or push.piece:
                self._push(key, request, push)
        except _Diverged as diverged:
            return diverged.answer(request)
        except OperationalError as error:  # such as a full disk; reading may still work
            logger.error("Cannot append to the log: %s", error.orig)
            push = _judge(request, veto)
            for index in [*push.valid, *([len(request.ops)] if push.piece else [])]:
                push.refuse(index, "retry", _CANNOT_STORE)
            push.valid = {}
        self._storage.scrub_if_due()

        page: list[WireOp | int]
        if (end := push.end) and end.sequence - len(push.accepted) == request.cursor.sequence:
            page, cursor, piece = list(push.accepted), end, None  # it landed right after the cursor
        else:
            with self._readers.connect() as conn:
                end = _read_end(conn, key)
                if not _on_chain(conn, key, request.cursor, end):
                    return _Diverged(end).answer(request)
                pushed = {op[0]: index for index, op in push.valid.items()}
                page, cursor, piece = read_page(conn, key, request, end, pushed)
        return Exchanged.model_construct(
            nonce=request.nonce,
            diverged=False,
            verdicts=[push.verdicts[index] for index in range(len(push.verdicts))],
            reasons=push.reasons,
            page=page,
            cursor=cursor,
            head=end.sequence,
            received=push.received,
            piece=piece,
        )

    def _push(self, key: str, request: Exchange, push: _Push) -> None:
        with self._storage.write() as conn:
            end = Cursor(
                *conn.execute(self._storage.lock_end, {"key": key, **wire.START._asdict()}).one()
            )
            if not _on_chain(conn, key, request.cursor, end):
                raise _Diverged(end)
            if push.piece:
                push.received, whole = pieces.gather(conn, key, push.piece)
                if whole:
                    push.valid[len(request.ops)] = whole
            dead, newly_erased = _erase(conn, key, push.valid.values())
            push.end = self._append_new(conn, key, end, push, dead)
            if push.accepted or newly_erased:
                pieces.sweep(conn, key)
        if newly_erased:
            self._storage.scrub_due = True
            self._on_erasure(request.account)

    def _append_new(
        self, conn: Connection, key: str, end: Cursor, push: _Push, dead: set[str]
    ) -> Cursor:
        op_ids = json.dumps([op[0] for op in push.valid.values()])
        held = set(conn.scalars(self._held, {"key": key, "ids": op_ids}))
        (sequence, chain), rows = end, []
        for index, (op_id, kind, scope, counter, payload) in push.valid.items():
            push.verdicts[index] = "duplicate" if op_id in held else "accepted"
            if op_id not in held:
                held.add(op_id)
                push.accepted.append(index)
                sequence, chain = sequence + 1, wire.link(chain, op_id)
                kept = None if scope in dead else payload
                size = len(kept or "")
                rows.append((key, sequence, chain, op_id, kind, scope, counter, size, kept))
        if rows:
            conn.exec_driver_sql(self._append, rows)
            conn.execute(_MOVE_END, {"stream": key, "sequence": sequence, "chain": chain})
        return Cursor(sequence, chain)


def _judge(request: Exchange, veto: Veto | None) -> _Push:
    push = _Push()
    for index, op in enumerate(request.ops):
        if flaw := _flaw_in(op):
            push.refuse(index, "rejected", _REJECTED.format(flaw))
        elif veto and not (veto.spares_erasure and op[-1] is None):
            push.refuse(index, "rejected", veto.reason)
        else:
            push.valid[index] = op
    if request.piece and ((flaw := request.piece.find_flaw()) or veto):
        push.refuse(len(request.ops), "rejected", veto.reason if veto else _REJECTED.format(flaw))
    else:
        push.piece = request.piece
    return push


def _flaw_in(op: object) -> str | None:
    if isinstance(op, (list, tuple)) and tuple(map(type, op)) in _SHAPES:
        return find_flaw(*op)
    return "it is not [id, kind, scope, counter, payload]"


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
