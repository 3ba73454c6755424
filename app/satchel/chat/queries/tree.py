"""The places of a session's messages."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection

from satchel.chat.queries.messages import SHOWN, WITH_OP, number_of
from satchel.chat.weave import ROOT, Move, Reach, Spot, Strand, Weft, rank_of
from satchel.store.queries import run, run_many

_MINE = "m.session_id = :session AND m.local_only = :local_only"
_GENERATIONS = "WHERE id = :session AND local_only = :local_only"
_SESSION = f"session {_GENERATIONS}"
_ADD = """
INSERT INTO message (
    number, session_id, local_only, own, counter, role, size, written_depth, origin, awaits,
    follows, beside, twin, answers, asks, aside, parent, depth, head, weft, looked)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)
"""
_FIND = f"""
SELECT m.number, m.written_depth, m.parent, m.depth, m.head, m.weft
FROM sync_ops o CROSS JOIN message m ON m.number = o.position WHERE o.id = :id AND {_MINE}
"""
_FOLLOWING = f"""
SELECT o.id, m.follows, m.beside, m.weft, (SELECT id FROM sync_ops WHERE position = m.origin)
FROM message m {WITH_OP}
WHERE {_MINE} AND m.depth = :depth AND m.parent = coalesce({number_of(":id")}, {ROOT}) AND {SHOWN}
"""
_DEEPEST_WOVEN = """
SELECT (SELECT max(depth) FROM message INDEXED BY ix_message_woven
        WHERE session_id = :session AND weft > 0),
       EXISTS (SELECT 1 FROM message INDEXED BY ix_message_awaiting
               WHERE session_id = :session AND origin IS NULL)
"""
_LEADS_TO_END = f"""
WITH RECURSIVE thread(number, parent, depth) AS (
    SELECT number, parent, depth FROM message WHERE number = (SELECT ending FROM {_SESSION})
    UNION ALL
    SELECT m.number, m.parent, m.depth
    FROM thread JOIN message m ON m.number = thread.parent AND m.depth < thread.depth
    WHERE m.depth >= :depth
)
SELECT EXISTS (SELECT 1 FROM thread WHERE number = :number)
"""
_FIND_ORIGINS = f"""
UPDATE message AS m SET origin = (
    SELECT p.number FROM sync_ops o CROSS JOIN message p ON p.number = o.position
    WHERE o.id = m.awaits AND p.session_id = m.session_id AND p.local_only = m.local_only
      AND p.written_depth < m.written_depth)
WHERE {_MINE} AND origin IS NULL
"""
_STRANDS = f"""
SELECT m.number, o.id, m.counter, m.origin, m.follows, m.beside, m.twin, m.answers, m.aside,
       (SELECT max(rank) FROM choice WHERE message_id = o.id), m.parent, m.depth, m.head, m.weft
FROM message m {WITH_OP} WHERE {_MINE}
"""
_UNDER = f"""
SELECT m.number, m.parent, m.counter, m.looked, o.id FROM message m {WITH_OP}
WHERE {_MINE} AND m.depth >= :depth AND {SHOWN} ORDER BY m.depth
"""


class Placed(NamedTuple):
    number: int
    written_depth: int
    place: Spot


class Follower(NamedTuple):
    """A message that stands directly under another."""

    id: str
    follows: bool
    beside: str | None
    weft: Weft
    origin_id: str | None


class Descendant(NamedTuple):
    number: int
    parent: int
    counter: int
    looked: int
    id: str


class Tree:
    """A session's shared messages, or its local-only ones. The two are never woven together."""

    def __init__(self, conn: Connection, session_id: str, local_only: bool) -> None:
        self.session_id = session_id
        self.local_only = local_only
        self._conn = conn

    def find(self, id: str) -> Placed | None:
        row = self._run(_FIND, id=id).fetchone()
        return row and Placed(row[0], row[1], Spot(*row[2:]))

    def following(self, id: str | None, depth: int) -> list[Follower]:
        """The versions that stand at `depth`, under a message or at the root."""
        return list(map(Follower._make, self._run(_FOLLOWING, id=id, depth=depth)))

    def under(self, depth: int) -> list[Descendant]:
        """All messages from a depth on, parents first."""
        return list(map(Descendant._make, self._run(_UNDER, depth=depth)))

    def deepest_woven(self) -> tuple[int | None, bool]:
        """The greatest depth that weaving has touched, and whether a message awaits its origin."""
        depth, awaiting = self._run(_DEEPEST_WOVEN).fetchone()
        return depth, bool(awaiting)

    def leads_to_end(self, known: Placed) -> bool:
        asked = {"number": known.number, "depth": known.place.depth}
        return bool(self._run(_LEADS_TO_END, **asked).fetchone()[0])

    def last_move(self) -> Move:
        query = f"SELECT leaf_rank, leaf_id, reach FROM {_SESSION} ORDER BY leaf_rank DESC"
        rank, leaf, reach = self._run(query).fetchone() or ("", None, Reach.ALL)
        return Move(rank_of(rank), leaf, Reach(reach))

    def strands(self) -> dict[Strand, Spot]:
        """Every message with its present place, after finding the origins that have arrived."""
        self._run(_FIND_ORIGINS)
        return {Strand(*row[:-4]): Spot(*row[-4:]) for row in self._run(_STRANDS)}

    def add(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Each has the columns of `MessageRow`, in order, without the last."""
        run_many(self._conn, _ADD, rows)

    def move(self, places: Mapping[int, Spot]) -> None:
        statement = "UPDATE message SET parent = ?, depth = ?, head = ?, weft = ? WHERE number = ?"
        run_many(self._conn, statement, ((*place, number) for number, place in places.items()))

    def viewing(self) -> int | None:
        number: int | None = self._run(f"SELECT max(viewing) FROM {_SESSION}").fetchone()[0]
        return number

    def end_at(self, ending: int, viewing: int | None = None) -> None:
        change = "ending = :ending, viewing = nullif(:viewing, :ending)"
        self._run(f"UPDATE session SET {change} {_GENERATIONS}", ending=ending, viewing=viewing)

    def view(self, id: str) -> None:
        """End the thread at a message, on this device alone."""
        change = f"viewing = nullif({number_of(':id')}, ending)"
        self._run(f"UPDATE session SET {change} {_GENERATIONS}", id=id)

    def note_look(self, id: str | None, counter: int) -> None:
        statement = f"UPDATE message SET looked = :counter WHERE number = {number_of(':id')}"
        self._run(statement, id=id, counter=counter)

    def _run(self, statement: str, **values: object) -> Any:
        mine = {"session": self.session_id, "local_only": self.local_only}
        return run(self._conn, statement, mine | values)
