"""Finding facts for a query, along the graph or as near-duplicates, and memories by purpose."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice

from sqlalchemy import Connection

from satchel.base.times import from_millis, to_millis
from satchel.memory import queries
from satchel.memory.inputs import entity_key
from satchel.memory.queries import FactFilter
from satchel.memory.records import Edge, Fact, Listing
from satchel.search import Hit, Searcher, analysis
from satchel.search.postings import WordOverlap

GRAPH_WEIGHT = 0.5  # for a fact about an anchor, against 1 for the best match; halved at each hop
RECENCY_WEIGHT = 0.05  # enough to settle near-ties, and no more
HALF_LIFE_MS = 180 * 86_400_000
DEPTH = 2
MAX_EDGES = 128  # of one walk, so that a hub cannot flood it
MAX_SIMILAR = 5
_JACCARD, _JACCARD_OF_ONE_ENTITY = 0.5, 0.3


def recall(
    conn: Connection,
    searcher: Searcher,
    which: FactFilter,
    query: str,
    anchors: Sequence[str],
    k: int,
) -> tuple[list[Fact], list[Edge]]:
    """With neither a query nor anchors, the newest facts that pass the filter."""
    scores: dict[str, float] = {}
    recorded: dict[str, int] = {}
    if query:
        for hit, at in matching(conn, searcher, which, query, k):
            scores[hit.key], recorded[hit.key] = hit.score, at
    elif not anchors:
        recorded = queries.newest(conn, which, k)
        scores = dict.fromkeys(recorded, 1.0)
    distances, edges = _walk(conn, which.db, anchors, which.as_of)
    if query and anchors:  # a match about an anchor gains even if it is not among its newest
        for uid, key in queries.entity_keys(conn, scores).items():
            scores[uid] += _nearness(distances[key]) if key in distances else 0
    for key, distance in distances.items():
        for uid, at in queries.about(conn, which, key, k).items():
            scores.setdefault(uid, _nearness(distance))
            recorded[uid] = at
    now = to_millis()
    for uid, at in recorded.items():
        scores[uid] *= 1 + RECENCY_WEIGHT * 0.5 ** (max(now - at, 0) / HALF_LIFE_MS)
    best = heapq.nlargest(k, scores, key=lambda uid: (scores[uid], recorded[uid]))
    return queries.scored(conn, [(uid, scores[uid]) for uid in best]), edges


def matching(
    conn: Connection, searcher: Searcher, which: FactFilter, query: str, k: int
) -> list[tuple[Hit, int]]:
    """By words and meaning, best first, each with the time at which it was recorded."""
    recorded: dict[str, int] = {}

    def passing(uids: Set[str]) -> dict[str, int]:
        recorded.update(passed := queries.passing(conn, which, uids))
        return passed

    hits = searcher.search_among(conn, queries.collection(which.db), query, k, passing)
    return [(hit, recorded[hit.key]) for hit in hits]


def similar(
    conn: Connection, searcher: Searcher, db: str, entities: Mapping[str, str | None]
) -> list[list[Fact]]:
    """For each new fact, given with its entity, the open ones that it may repeat or contradict."""
    least = {uid: _JACCARD_OF_ONE_ENTITY if name else _JACCARD for uid, name in entities.items()}
    # More than are wanted, since some will be closed or about another entity.
    found = searcher.overlaps(conn, queries.collection(db), least, 4 * MAX_SIMILAR)
    if not (uids := {overlap.key for overlaps in found for overlap in overlaps}):
        return [[] for _ in found]
    others = queries.open_entities(conn, uids)
    kept = [
        [o for o in overlaps if o.key in others and _is_similar(entity, o, others[o.key])][
            :MAX_SIMILAR
        ]
        for entity, overlaps in zip(entities.values(), found, strict=True)
    ]
    facts = iter(queries.scored(conn, [(o.key, o.jaccard) for overlaps in kept for o in overlaps]))
    return [list(islice(facts, len(overlaps))) for overlaps in kept]


def memories_for(among: Sequence[Listing], query: str) -> list[Listing]:
    """Best first. A word counts for less the more memories have it."""
    asked = _terms(query)
    shared = {
        each.db: asked & _terms(" ".join([each.db, each.description, each.owner or "", *each.tags]))
        for each in among
    }
    holders = Counter(term for terms in shared.values() for term in terms)
    matching = (each for each in among if shared[each.db])
    return sorted(matching, key=lambda each: -sum(1 / holders[term] for term in shared[each.db]))


def _terms(text: str) -> set[str]:
    words = analysis.words(text)
    return set(analysis.stems(analysis.content_words(words, ["english"]) or words, "english"))


def _is_similar(entity: str | None, overlap: WordOverlap, other: str | None) -> bool:
    if not (entity and other):
        return overlap.jaccard >= _JACCARD
    # All facts of an entity share its name, which is no sign of a repeat.
    beyond_name = overlap.jaccard == 1 or overlap.shared > len(set(analysis.words(entity)))
    return beyond_name and entity_key(entity) == entity_key(other)


def _walk(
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
    then = from_millis(as_of)
    for edge in reversed(queries.edges_at(conn, db, key)):
        if edge.valid_from <= then and (edge.valid_to is None or then < edge.valid_to):
            yield edge


def _nearness(distance: int) -> float:
    return GRAPH_WEIGHT * 0.5**distance
