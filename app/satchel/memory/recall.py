"""One recall: text and vectors, then the graph, then time."""

import heapq
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from satchel.memory import facts, graph, times
from satchel.memory.facts import Filter
from satchel.memory.records import Edge, Fact
from satchel.memory.search import Searcher

GRAPH_WEIGHT = 0.5  # for a fact about an anchor, against 1 for the best match; halved at each hop
RECENCY_WEIGHT = 0.05  # enough to settle near-ties, and no more
HALF_LIFE_MS = 180 * 86_400_000


def recall(
    conn: Connection, searcher: Searcher, which: Filter, query: str, anchors: Sequence[str], k: int
) -> tuple[list[Fact], list[Edge]]:
    """With neither a query nor anchors, the newest facts that pass the filter."""
    scores: dict[str, float] = {}
    recorded: dict[str, int] = {}
    if query:
        for uid, score, at, _ in searcher.search(conn, which, query, k):
            scores[uid], recorded[uid] = score, at
    elif not anchors:
        recorded = facts.newest(conn, which, k)
        scores = dict.fromkeys(recorded, 1.0)
    distances, edges = graph.walk(conn, which.db, anchors, which.as_of)
    if query and anchors:  # a match about an anchor gains even if it is not among its newest
        for uid, key in facts.entity_keys(conn, scores).items():
            scores[uid] += _nearness(distances[key]) if key in distances else 0
    for key, distance in distances.items():
        for uid, at in facts.about(conn, which, key, k).items():
            scores.setdefault(uid, _nearness(distance))
            recorded[uid] = at
    now = times.now()
    for uid, at in recorded.items():
        scores[uid] *= 1 + RECENCY_WEIGHT * 0.5 ** (max(now - at, 0) / HALF_LIFE_MS)
    best = heapq.nlargest(k, scores, key=lambda uid: (scores[uid], recorded[uid]))
    loaded = facts.load(conn, best)
    return [replace(loaded[uid], score=scores[uid]) for uid in best], edges


def _nearness(distance: int) -> float:
    return GRAPH_WEIGHT * 0.5**distance
