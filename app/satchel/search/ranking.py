"""Scoring and fusion. Pure, with ties broken by key, so that order of insertion never shows."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

K1, B = 0.9, 0.4  # Anserini's defaults for passages
# The other speaker's turns and the same speaker's, halving with each step. Powers of two also
# add up exactly in any order.
NEIGHBOURS = {-2: 0.25, -1: 0.5, 1: 0.5, 2: 0.25}
# A conversation stays on its subject for a while, so a term also counts a little, once, this far.
STRETCH, STRETCH_WEIGHT = 10, 0.125
VECTOR_WEIGHT = 0.4
VECTOR_WEIGHT_IF_FOREIGN = 0.65  # the few words of such a query that match may do so by chance
SPREAD = 0.3  # the least range of cosines that is stretched to the full scale
UNRELATED, RELATED = 0.25, 0.4  # cosines, between which the words decide
MOSTLY = 2 / 3  # of the query: a passage's vector can miss a detail that its words plainly hold


class Posting(NamedTuple):
    key: str
    thread: str | None
    position: int
    length: int
    in_text: float  # a word that is only akin counts as part of one
    in_context: int


class Totals(NamedTuple):
    languages: list[str]
    entries: int
    length: int


class Match(NamedTuple):
    score: float
    coverage: float  # the share of the query that the document holds, rare terms counting most


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    score: float  # from 0 to 1, relative to the best match of this query
    relevant: bool  # whether it is about the query, and not merely the nearest thing there is
    coverage: float = 0.0  # as in `Match`
    cosine: float | None = None  # None where vectors were not used


def match(terms: Sequence[Sequence[Posting]], totals: Totals) -> dict[str, Match]:
    """BM25F for each document that holds a term itself, given the postings of each term."""
    found = {each.key: each for postings in terms for each in postings if each.in_text}
    places: dict[tuple[str, int], list[str]] = {}
    for each in found.values():
        if each.thread is not None:
            places.setdefault((each.thread, each.position), []).append(each.key)
    damping = {key: _damping(each, totals) for key, each in found.items()}
    scores = dict.fromkeys(found, 0.0)
    covered = dict.fromkeys(found, 0.0)
    whole = 0.0
    for postings in terms:
        rarity = rarity_of(len(postings), totals.entries)
        whole += rarity
        # A term so common that it would be lent to every document could no longer tell them apart.
        lends = places and len(postings) * len(NEIGHBOURS) < totals.entries
        counts = _lent(postings, places) if lends else {}
        for key, _, _, _, in_text, in_context in postings:
            if key in found:
                counts[key] = counts.get(key, 0) + in_text + in_context
            if in_text:
                covered[key] += rarity
        for key, count in counts.items():
            scores[key] += rarity * count / (count + damping[key])
    return {key: Match(scores[key], covered[key] / whole) for key in found}


def fuse(
    matches: Mapping[str, Match],
    similarities: Mapping[str, float],
    k: int,
    query_words: float,
    *,
    foreign: bool = False,
) -> list[Hit]:
    """The best by a weighted sum of both scores, each scaled to run up to 1.

    A document without a vector keeps its text score whole, so it loses nothing by that. A query
    is `foreign` if the collection lacks most of its words.
    """
    weight = VECTOR_WEIGHT_IF_FOREIGN if foreign else VECTOR_WEIGHT
    best_text = max((each.score for each in matches.values()), default=1.0)
    best_cosine = max(similarities.values(), default=0)
    worst_cosine = min([*similarities.values(), best_cosine - SPREAD])
    scores = {key: each.score / best_text for key, each in matches.items()}
    for key, cosine in similarities.items():
        meaning = (cosine - worst_cosine) / (best_cosine - worst_cosine)
        scores[key] = (1 - weight) * scores.get(key, 0) + weight * meaning

    def hit(key: str) -> Hit:
        match, cosine = matches.get(key), similarities.get(key)
        relevant = _relevant(match, cosine, query_words)
        return Hit(key, scores[key], relevant, match.coverage if match else 0.0, cosine)

    return list(map(hit, heapq.nsmallest(k, scores, key=lambda key: (-scores[key], key))))


def _relevant(match: Match | None, cosine: float | None, query_words: float) -> bool:
    """A short query must be half there. A longer one says more by the way, and needs less."""
    if match and match.coverage >= MOSTLY:
        return True
    if cosine is not None and not UNRELATED <= cosine < RELATED:
        return cosine >= RELATED
    return match is not None and match.coverage >= min(max(query_words**-0.5, 0.25), 0.5)


def rarity_of(holders: int, entries: int) -> float:
    """A word that the collection lacks weighs as its rarest: in a small one, more would swamp."""
    holders = max(holders, 1)
    return math.log(1 + (entries - holders + 0.5) / (holders + 0.5))


def _lent(
    postings: Sequence[Posting], places: Mapping[tuple[str, int], Sequence[str]]
) -> dict[str, float]:
    """The occurrences of a term that each document borrows from its neighbours."""
    counts: dict[str, float] = {}
    stretch: set[tuple[str, int]] = set()
    for _, thread, position, _, in_text, _ in postings:
        if in_text and thread is not None:
            stretch.update((thread, position + step) for step in range(-STRETCH, STRETCH + 1))
            for step, weight in NEIGHBOURS.items():
                for key in places.get((thread, position + step), ()):
                    counts[key] = counts.get(key, 0) + weight * in_text
    for place in stretch & places.keys():
        for key in places[place]:
            counts[key] = counts.get(key, 0) + STRETCH_WEIGHT
    return counts


def _damping(document: Posting, totals: Totals) -> float:
    """Neighbours count towards a document's length too, each taken to be of the mean length."""
    around = 0 if document.thread is None else sum(NEIGHBOURS.values())
    relative = (document.length * totals.entries / totals.length + around) / (1 + around)
    return K1 * (1 - B + B * relative)
