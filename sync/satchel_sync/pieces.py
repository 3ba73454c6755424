"""The op that a device has partly pulled. A stream has at most one: the next after its cursor."""

from sqlalchemy import Connection, bindparam, delete, insert, select

from satchel_sync.tables import FILLER, erased, ops, pieces
from satchel_sync.wire import Piece, Resume, WireOp

_OF_STREAM = pieces.c.stream == bindparam("stream")
_LAST = select(pieces.c.id, pieces.c.reach).where(_OF_STREAM).order_by(pieces.c.reach.desc())
_TEXTS = select(pieces.c.text).where(_OF_STREAM).order_by(pieces.c.reach)
_DISCARD = delete(pieces).where(_OF_STREAM)


def resume(conn: Connection, stream: str) -> Resume | None:
    row = conn.execute(_LAST.limit(1), {"stream": stream}).first()
    return Resume(*row) if row else None


def add(conn: Connection, stream: str, piece: Piece) -> WireOp | None:
    """Keep a piece, and return its op as soon as no more of it is needed."""
    held = select(ops.c.id).where(ops.c.id == piece.id, ops.c.stream == stream)
    dead = select(erased.c.scope).where(erased.c.stream == stream, erased.c.scope == piece.scope)
    if conn.scalar(held) or conn.scalar(dead):
        return piece.op(None)
    last = resume(conn, stream)
    if last and last.id != piece.id:  # the server was restored
        discard(conn, stream)
    reach = last.offset if last and last.id == piece.id else 0
    if not (text := piece.beyond(reach)):
        return None
    if piece.reach == piece.size:
        return piece.op("".join([*conn.scalars(_TEXTS, {"stream": stream}), text]))
    row = {"stream": stream, "id": piece.id, "scope": piece.scope, "reach": piece.reach}
    conn.execute(insert(pieces), {**row, "filler": FILLER, "text": text})
    return None


def discard(conn: Connection, stream: str) -> None:
    conn.execute(_DISCARD, {"stream": stream})
