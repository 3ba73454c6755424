"""One stream's part in a sync: which batch goes next, and what follows from its answer."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from satchel_sync import pairings, pieces, wire
from satchel_sync.batch import Batch
from satchel_sync.courier import Courier, Trip
from satchel_sync.errors import BatchRefused, Interrupted, Offline
from satchel_sync.ledger import Ledger, read_cursor
from satchel_sync.lineup import Lineup
from satchel_sync.streams import OWN_STREAM
from satchel_sync.wire import Cursor, Exchanged, Piece, Survey, WireOp

_MAX_REWINDS = 3


@dataclass(frozen=True, slots=True)
class _Upload:
    """What the server has said of an op that goes up in pieces."""

    id: str = ""
    received: int | None = None  # None where it has to be asked
    whole: bool = False  # the server does not know pieces


class Leg:
    def __init__(self, ledger: Ledger, courier: Courier) -> None:
        self.level = False  # the last answer left the cursor at the end of the stream
        self.held_back: str | None = None  # why some op has to wait for the next sync
        self.survey: Survey | None = None
        self.answered = False  # in the last step
        self.gained = False  # the last step moved something
        self.last_batch = Batch(wire.START)
        self._ledger = ledger
        self._courier = courier
        self._lineup = self._line_up()
        self._cursor: Cursor | None = None  # where this leg left it
        self._upload = _Upload()
        self._room = wire.MAX_BATCH_BYTES  # less while a refused batch is narrowed down
        self._ahead: Trip | None = None
        self._rewinds = 0

    def step(self) -> bool:
        """Make one exchange, or return False if none is needed.

        On a quick link, the next batch is packed while this one travels, and travels while this
        one's answer is stored.
        """
        trip, self._ahead = self._ahead, None
        self.answered = self.gained = False
        if trip is None:
            batch = self._first_batch()
            if self.level and not batch.ops:
                return False
            trip = self._courier.start(self._pack(batch))
        self.level, self.last_batch = False, trip.batch
        packed = self._pack_next_push(trip.batch)
        try:
            answer = self._courier.finish(trip)
        except BatchRefused as refusal:
            self._narrow(trip.batch, refusal)
        except Interrupted:
            self._upload = _Upload(self._upload.id)  # only the answer may have been lost
            raise
        else:
            self.answered, self.survey = True, self.survey or answer.survey
            if answer.diverged:
                self._rewind(trip.batch, answer)
            else:
                self._go_ahead(trip.batch, answer, packed)
                self._store(trip.batch, answer)
        return True

    def _first_batch(self) -> Batch:
        """The batch that follows from what is stored."""
        stream = self._ledger.stream
        with self._ledger.replica.db.read() as conn:
            cursor, head = read_cursor(conn, stream)
            resume = pieces.resume(conn, stream) if cursor.sequence < head else None
        if cursor != self._cursor:  # another process has synced, and may have started over
            self._cursor, self._lineup = cursor, self._line_up()
        return replace(self._batch(cursor, behind=cursor.sequence < head), resume=resume)

    def _batch(self, cursor: Cursor, *, behind: bool, skipping: Collection[int] = ()) -> Batch:
        """While behind, only what was typed last goes: the pages to come may hold the rest."""
        room = min(self._courier.pace.room, self._room)
        with self._ledger.replica.db.read() as conn:
            front = self._lineup.front(conn, room, latest_only=behind, skipping=skipping)
        for position, op in front.items():
            if piece := self._piece_of(op, max(room, wire.MIN_PIECE_BYTES)):
                return Batch(cursor, [op], [position], piece)
            break
        return Batch(cursor, list(front.values()), list(front))

    def _piece_of(self, op: WireOp, room: int) -> Piece | None:
        """An empty piece asks how much the server holds, and whether it knows pieces at all."""
        op_id, kind, scope, counter, payload = op
        upload = self._upload if self._upload.id == op_id else _Upload()
        if not payload or upload.whole or (len(payload) <= room and not upload.id):
            return None
        offset = upload.received or 0
        text = "" if upload.received is None else payload[offset : offset + room]
        return Piece(op_id, kind, scope, counter, len(payload), offset, text)

    def _pack(self, batch: Batch) -> Trip:
        buckets = None
        if self._ledger.stream == OWN_STREAM and not self.survey:
            with self._ledger.replica.db.read() as conn:
                buckets = pairings.digests(conn)
        return self._courier.pack(self._ledger.stream, batch, buckets=buckets)

    def _pack_next_push(self, batch: Batch) -> Trip | None:
        """Guess that the server will append all of this batch directly after the cursor."""
        if not (self._courier.pace.is_quick and batch.ops) or batch.piece:
            return None
        cursor = wire.advance(batch.cursor, (op[0] for op in batch.ops))
        following = self._batch(cursor, behind=False, skipping={*batch.positions})
        return self._pack(following) if following.ops else None

    def _go_ahead(self, batch: Batch, answer: Exchanged, packed: Trip | None) -> None:
        if not self._courier.pace.is_quick or batch.piece or answer.piece:
            return
        if answer.cursor.sequence < answer.head:
            following = self._batch(answer.cursor, behind=True, skipping={*batch.positions})
            self._ahead = self._courier.start(self._pack(following))
        elif packed and packed.batch.cursor == answer.cursor:
            self._ahead = self._courier.start(packed)

    def _store(self, batch: Batch, answer: Exchanged) -> None:
        if cursor := self._ledger.store(batch, answer):
            self._cursor, self.level = cursor, cursor.sequence == answer.head
        self._room = min(self._room * 3 // 2, wire.MAX_BATCH_BYTES)
        self.gained = bool(answer.verdicts or answer.page or answer.piece)
        if batch.piece and not answer.verdicts:
            self._follow_upload(batch.piece, answer.received)
        elif cursor:
            self._lineup.mark(batch.positions)
            if "retry" in answer.verdicts:
                self.held_back = answer.reasons[answer.verdicts.index("retry")]

    def _follow_upload(self, piece: Piece, received: int | None) -> None:
        self._upload = _Upload(piece.id, received, whole=received is None)
        if piece.text and received is not None:
            if received <= piece.offset:
                raise Interrupted("The server lost part of a change that was on its way.")
            self.gained = True

    def _narrow(self, batch: Batch, refusal: BatchRefused) -> None:
        """Close in on the op that cannot pass, so that it does not hold up the others."""
        if not batch.ops:
            raise refusal
        if not refusal.too_large:  # this raises if the server fails whatever it is sent
            self._courier.finish(self._courier.start(self._pack(Batch(batch.cursor))))
        must_go_whole = self._upload == _Upload(batch.ops[0][0], whole=True)
        divisible = batch.load > wire.weight(wire.MIN_PIECE_BYTES) and not must_go_whole
        if len(batch.ops) > 1 or (refusal.too_large and divisible):
            self._room = batch.load // 2
        else:
            self._lineup.mark(batch.positions)
            self.held_back = str(refusal)

    def _rewind(self, batch: Batch, answer: Exchanged) -> None:
        self._rewinds += 1
        if self._rewinds > _MAX_REWINDS:
            raise Offline("The server's log keeps changing. Do all its replicas share a database?")
        self._ledger.start_over(batch.cursor, answer.head)
        self._cursor, self._upload = None, _Upload()

    def _line_up(self) -> Lineup:
        return Lineup(self._ledger.stream, self._ledger.replica.urgent)
