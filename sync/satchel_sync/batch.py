"""What a device puts in one exchange, and whether an answer fits it."""

from collections.abc import Sequence
from dataclasses import dataclass

from satchel_sync import wire
from satchel_sync.op import find_flaw
from satchel_sync.wire import Cursor, Exchanged, Piece, Resume, WireOp


@dataclass(frozen=True, slots=True)
class Batch:
    """Whole ops or a piece of one, with the place from which the answer is to go on."""

    cursor: Cursor
    ops: Sequence[WireOp] = ()
    positions: Sequence[int] = ()  # of those ops, on this device
    piece: Piece | None = None  # if given, it is sent in place of the one op
    resume: Resume | None = None

    @property
    def load(self) -> int:
        if self.piece:
            return wire.weight(len(self.piece.text))
        return sum(wire.weight(len(op[-1] or "")) for op in self.ops)

    def adds_up(self, answer: Exchanged) -> bool:
        """Whether the answer judges this batch, and its page leads from one cursor to the other."""
        if answer.diverged:
            return self.cursor != wire.START
        op_ids = []
        for entry in answer.page:
            if isinstance(entry, int):
                if not 0 <= entry < len(answer.verdicts) == len(self.ops):
                    return False
                op_ids.append(self.ops[entry][0])
            elif find_flaw(*entry):
                return False
            else:
                op_ids.append(entry[0])
        remaining = answer.head - answer.cursor.sequence
        if answer.piece:
            moves_on = remaining > 0 and not op_ids and self._expects(answer.piece)
        else:
            moves_on = remaining == 0 or (remaining > 0 and bool(op_ids))
        leads_there = wire.advance(self.cursor, op_ids) == answer.cursor
        return moves_on and leads_there and self._is_judged_by(answer)

    def _is_judged_by(self, answer: Exchanged) -> bool:
        refused = {i for i, said in enumerate(answer.verdicts) if said in ("retry", "rejected")}
        if self.piece and not answer.verdicts:
            complete = (answer.received or 0) < self.piece.size
        else:
            complete = len(answer.verdicts) == len(self.ops)
        return complete and answer.reasons.keys() == refused

    def _expects(self, piece: Piece) -> bool:
        held = self.resume.offset if self.resume and self.resume.id == piece.id else 0
        return piece.offset == held and bool(piece.text) and not piece.find_flaw()


def load_of(answer: Exchanged) -> int:
    if answer.piece:
        return wire.weight(len(answer.piece.text))
    return sum(wire.weight(len(op[-1] or "")) for op in answer.page if not isinstance(op, int))
