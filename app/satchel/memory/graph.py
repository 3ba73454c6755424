"""Edges between entities: their versions, and walking those that were active at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from satchel.driver import run
from satchel.memory.inputs import entity_key
from satchel.memory.records import Edge
from satchel.memory.times import to_datetime

DEPTH = 2
MAX_EDGES = 128  # of one walk, so that a hub cannot flood it

_LINKS = """
SELECT src_key, dst_key, src, rel, dst, local_only, opens, at,
    (SELECT number FROM memory_fact WHERE uid = l.fact AND state != 'forgotten')
FROM memory_link l WHERE {} ORDER BY rank, number
"""


def every(conn: Connection, db: str) -> list[Edge]:
    return _versions(conn, "db = ?", [db])


def between(conn: Connection, db: str, src: str, rel: str, dst: str) -> list[Edge]:
    where = "db = ? AND src_key = ? AND rel = ? AND dst_key = ?"
    return _versions(conn, where, [db, entity_key(src), rel, entity_key(dst)])


def walk(
    conn: Connection, db: str, anchors: Sequence[str], as_of: int
) -> tuple[dict[str, int], list[Edge]]:
    """The key of each entity in reach with its distance, and the edges taken, nearest first."""
    distances = dict.fromkeys(map(entity_key, anchors), 0)
    taken: dict[tuple[str, str, str], Edge] = {}
    for depth in range(DEPTH):
        for key in [key for key, distance in distances.items() if distance == depth]:
            for edge in _active(conn, db, key, as_of):
                if len(taken) == MAX_EDGES:
                    return distances, list(taken.values())
                src, dst = entity_key(edge.src), entity_key(edge.dst)
                taken.setdefault((src, edge.rel, dst), edge)
                distances.setdefault(dst if src == key else src, depth + 1)
    return distances, list(taken.values())


def _active(conn: Connection, db: str, key: str, as_of: int) -> Iterator[Edge]:
    then = to_datetime(as_of)
    where = "(db = ?1 AND src_key = ?2) OR (db = ?1 AND dst_key = ?2)"
    for edge in reversed(_versions(conn, where, [db, key])):
        if edge.valid_from <= then and (edge.valid_to is None or then < edge.valid_to):
            yield edge


def _versions(conn: Connection, where: str, values: Sequence[object]) -> list[Edge]:
    """A link to an open edge changes nothing, nor does an unlink of a closed one."""
    versions: list[Edge] = []
    open_at: dict[tuple[object, ...], int] = {}
    for row in run(conn, _LINKS.format(where), values):
        src_key, dst_key, src, rel, dst, local_only, opens, at, fact = row
        key = (src_key, rel, dst_key, local_only)
        if opens and key not in open_at:
            open_at[key] = len(versions)
            versions.append(Edge(src, rel, dst, to_datetime(at), None, fact, bool(local_only)))
        elif not opens and (place := open_at.pop(key, None)) is not None:
            edge = versions[place]
            versions[place] = replace(edge, valid_to=max(to_datetime(at), edge.valid_from))
    return versions
