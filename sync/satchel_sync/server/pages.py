"""Reading what follows a device's cursor: a page of ops, or a piece of one that is too large."""

from sqlalchemy import Connection, bindparam, func, select

from satchel_sync import wire
from satchel_sync.server.tables import log
from satchel_sync.wire import Cursor, Exchange, Piece, WireOp

_RANGE = (
    log.c.stream == bindparam("key"),
    log.c.sequence.between(bindparam("first"), bindparam("last")),
)
_HEADER = (log.c.id, log.c.kind, log.c.scope, log.c.counter)
_SIZES = select(log.c.id, log.c.size, log.c.chain).where(*_RANGE).order_by(log.c.sequence)
_OPS = select(*_HEADER, log.c.payload).where(*_RANGE).order_by(log.c.sequence)
_PART = select(*_HEADER, func.substr(log.c.payload, bindparam("from"), bindparam("length"))).where(
    *_RANGE
)


def read_page(
    conn: Connection, key: str, request: Exchange, end: Cursor, pushed: dict[str, int]
) -> tuple[list[WireOp | int], Cursor, Piece | None]:
    """`pushed` gives the request's ops their indexes, which stand for them in the page."""
    sequence, chain = request.cursor
    if request.cursor == end:
        return [], end, None
    first = sequence + 1
    room = min(request.page_bytes, wire.MAX_BATCH_BYTES)
    last = min(end.sequence, sequence + wire.MAX_BATCH_OPS)
    sizes = conn.execute(_SIZES, {"key": key, "first": first, "last": last}).all()
    if request.takes_pieces and sizes and sizes[0].id not in pushed:
        length = max(room, wire.MIN_PIECE_BYTES)
        if piece := _read_piece(conn, key, request, sizes[0].id, sizes[0].size, length):
            return [], request.cursor, piece
    for op_id, size, link in sizes:
        room -= 0 if op_id in pushed else wire.weight(size)
        if room < 0 and sequence >= first:
            break
        sequence, chain = sequence + 1, link
    rows = conn.execute(_OPS, {"key": key, "first": first, "last": sequence}).all()
    return [pushed.get(row[0], tuple(row)) for row in rows], Cursor(sequence, chain), None


def _read_piece(
    conn: Connection, key: str, request: Exchange, op_id: str, size: int, length: int
) -> Piece | None:
    offset = request.resume.offset if request.resume and request.resume.id == op_id else 0
    if offset >= size or (size <= length and not offset):
        return None
    at = request.cursor.sequence + 1
    place = {"key": key, "first": at, "last": at, "from": offset + 1, "length": length}
    _, kind, scope, counter, text = conn.execute(_PART, place).one()
    # Without text, it has been erased since its size was read.
    return Piece(op_id, kind, scope, counter, size, offset, text) if text else None
