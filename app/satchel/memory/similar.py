"""The open facts that a new one may repeat or contradict, by the content words that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from satchel.memory import facts
from satchel.memory.inputs import entity_key
from satchel.memory.postings import Overlap
from satchel.memory.records import Fact
from satchel.search import analysis

MAX_SIMILAR = 5
CANDIDATES = 4 * MAX_SIMILAR  # some will be closed, or about another entity
_JACCARD, _JACCARD_OF_ONE_ENTITY = 0.5, 0.3


def least_overlap(entity: str | None) -> float:
    return _JACCARD_OF_ONE_ENTITY if entity else _JACCARD


def choose(
    conn: Connection, candidates: Sequence[tuple[str | None, Sequence[Overlap]]]
) -> list[list[Fact]]:
    """For each new fact, given as its entity and its overlaps, the most similar first."""
    uids = {overlap.key for _, overlaps in candidates for overlap in overlaps}
    loaded = facts.load(conn, uids) if uids else {}
    return [_choose(entity, overlaps, loaded) for entity, overlaps in candidates]


def _choose(
    entity: str | None, overlaps: Sequence[Overlap], loaded: Mapping[str, Fact]
) -> list[Fact]:
    kept = [each for each in overlaps if _is_similar(entity, each, loaded[each.key])]
    return [replace(loaded[each.key], score=each.jaccard) for each in kept[:MAX_SIMILAR]]


def _is_similar(entity: str | None, overlap: Overlap, other: Fact) -> bool:
    if other.state != "open":
        return False
    if not (entity and other.entity):
        return overlap.jaccard >= _JACCARD
    # All facts of an entity share its name, which is no sign of a repeat.
    beyond_name = overlap.jaccard == 1 or overlap.shared > len(set(analysis.words(entity)))
    return beyond_name and entity_key(entity) == entity_key(other.entity)
