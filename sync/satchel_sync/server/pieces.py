"""The ops that devices have partly pushed. The caller holds the lock on the stream's row."""

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select

from satchel_sync.server.tables import erased, log, pieces
from satchel_sync.tables import FILLER
from satchel_sync.wire import MIN_PIECE_BYTES, Piece, WireOp

MAX_PARTIAL_OPS = 16  # in one stream; the one that has waited longest makes way

_IN_STREAM = pieces.c.stream == bindparam("key")
_OF_OP = (_IN_STREAM, pieces.c.id == bindparam("id"))
_LAST = select(pieces.c.reach, pieces.c.size).where(*_OF_OP).order_by(pieces.c.reach.desc())
_TEXTS = select(pieces.c.text).where(*_OF_OP).order_by(pieces.c.reach)
_TURN = func.max(pieces.c.turn)
_PARTIAL = select(pieces.c.id, _TURN).where(_IN_STREAM).group_by(pieces.c.id).order_by(_TURN.desc())
_DISCARD = delete(pieces).where(*_OF_OP)
_SWEEP = delete(pieces).where(
    _IN_STREAM,
    exists().where(log.c.stream == pieces.c.stream, log.c.id == pieces.c.id)
    | exists().where(erased.c.stream == pieces.c.stream, erased.c.scope == pieces.c.scope),
)


def gather(conn: Connection, key: str, piece: Piece) -> tuple[int, WireOp | None]:
    """Return how much of the op is here, and the op itself once no more of it is needed."""
    if conn.scalar(select(log.c.id).where(log.c.stream == key, log.c.id == piece.id)):
        return piece.size, piece.op("")  # a duplicate, whose payload is not looked at
    if conn.scalar(select(erased).where(erased.c.stream == key, erased.c.scope == piece.scope)):
        return piece.size, piece.op(None)
    this = {"key": key, "id": piece.id}
    reach, size = conn.execute(_LAST.limit(1), this).first() or (0, piece.size)
    if size != piece.size:
        conn.execute(_DISCARD, this)
        reach = 0
    text = piece.beyond(reach)
    if text and piece.reach == piece.size:
        return piece.size, piece.op("".join([*conn.scalars(_TEXTS, this), text]))
    if len(text) < MIN_PIECE_BYTES:  # which bounds the number of rows
        return reach, None
    _keep(conn, key, piece, text)
    return piece.reach, None


def sweep(conn: Connection, key: str) -> None:
    """Remove the pieces of ops that are now in the log, or whose scope is erased."""
    conn.execute(_SWEEP, {"key": key})


def _keep(conn: Connection, key: str, piece: Piece, text: str) -> None:
    turns = {row.id: row[1] for row in conn.execute(_PARTIAL, {"key": key})}
    others = [op_id for op_id in turns if op_id != piece.id]
    for op_id in others[MAX_PARTIAL_OPS - 1 :]:
        conn.execute(_DISCARD, {"key": key, "id": op_id})
    row = {"stream": key, "id": piece.id, "reach": piece.reach, "scope": piece.scope}
    turn = max(turns.values(), default=0) + 1
    conn.execute(
        insert(pieces), {**row, "size": piece.size, "turn": turn, "filler": FILLER, "text": text}
    )
