"""The order in which one stream's pending ops are offered: what was typed goes first."""

import json
from collections.abc import Collection, Iterable, Sequence
from itertools import islice, takewhile

from sqlalchemy import Connection

from satchel_sync import wire
from satchel_sync.wire import WireOp

# Driver SQL, because these read every op that is pushed.
_IS_PENDING = "outbox = 1 AND sync_ops.id NOT IN (SELECT id FROM sync_parked)"
_NEWEST = "SELECT max(position) FROM sync_ops WHERE outbox = 1"
_PENDING = f"""
    SELECT position, scope,
           kind IN (SELECT value FROM json_each(?)) AND typeof(payload) != 'null'
    FROM sync_ops INDEXED BY sync_ops_outbox
    WHERE {_IS_PENDING} AND stream = ? ORDER BY position
"""
_LISTED = f"""
    SELECT position, sync_ops.id, kind, scope, counter, payload
    FROM json_each(?) AS listed CROSS JOIN sync_ops ON position = listed.value
    WHERE {_IS_PENDING}
"""


def rank(pending: Sequence[tuple[int, str, bool]]) -> dict[int, int]:
    """Order ops, given oldest first as (position, scope, is urgent), and say how urgent each is.

    An urgent op takes the earlier ops of its scope along, and the scope with the newest one leads.
    An op without a payload erases, so it must not be called urgent: it then overtakes nothing.
    """
    newest = {scope: position for position, scope, is_urgent in pending if is_urgent}
    urgency = {
        position: newest[scope] if position <= newest.get(scope, 0) else 0
        for position, scope, _ in pending
    }
    return dict(sorted(urgency.items(), key=lambda each: -each[1]))


class Lineup:
    """Lasts for one sync, in which each op has one turn. It takes in ops written meanwhile."""

    def __init__(self, stream: str, urgent: Collection[str]) -> None:
        self._parameters = (json.dumps(sorted(urgent)), stream)
        self._newest = 0
        self._waiting: dict[int, int] = {}  # as `rank` gives it
        self._passed: set[int] = set()
        self._latest = 0  # the urgency of the last thing typed before this sync

    def front(
        self, conn: Connection, room: int, *, latest_only: bool, skipping: Collection[int] = ()
    ) -> dict[int, WireOp]:
        """The next ops by their positions: as many as fit in `room`, and at least one."""
        self._take_in(conn)
        least = max(self._latest, 1) if latest_only else 0
        while True:
            urgent_enough = takewhile(lambda each: each[1] >= least, self._waiting.items())
            due = (position for position, _ in urgent_enough if position not in skipping)
            if not (positions := list(islice(due, wire.MAX_BATCH_OPS))):
                return {}
            if found := _read(conn, positions, room):
                return found
            self.mark(positions)  # they have left the outbox

    def mark(self, positions: Iterable[int]) -> None:
        """These have had their turn."""
        for position in positions:
            self._waiting.pop(position, None)
            self._passed.add(position)

    def _take_in(self, conn: Connection) -> None:
        newest = conn.exec_driver_sql(_NEWEST).scalar() or 0
        if newest > self._newest:
            rows = conn.exec_driver_sql(_PENDING, self._parameters).all()
            pending = [(at, scope, urgent) for at, scope, urgent in rows if at not in self._passed]
            self._newest, self._waiting = newest, rank(pending)
            self._latest = self._latest or next(iter(self._waiting.values()), 0)


def _read(conn: Connection, positions: list[int], room: int) -> dict[int, WireOp]:
    found: dict[int, WireOp] = {}
    with conn.exec_driver_sql(_LISTED, (json.dumps(positions),)) as rows:
        for position, op_id, kind, scope, counter, payload in rows:
            room -= wire.weight(len(payload or ""))
            if room < 0 and found:
                break
            found[position] = (op_id, kind, scope, counter, payload)
    return found
