"""Scoring and fusion. Pure, with ties broken by key, so that order of insertion never shows."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

K1, B = 0.9, 0.4  # Anserini's defaults for passages
CONTEXT_WEIGHT = 1.0
NEIGHBOUR_WEIGHT = 0.5
VECTOR_WEIGHT = 0.4


class Posting(NamedTuple):
    key: str
    follows: str | None
    length: int
    in_text: int
    in_context: int


class Totals(NamedTuple):
    languages: list[str]
    entries: int
    length: int


class Match(NamedTuple):
    score: float
    coverage: float


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    score: float  # from 0 to 1, relative to the best match of this query
    coverage: float  # the share of the query's terms in the document, the rare ones counting most
    similarity: float | None  # the cosine, where vectors took part


def match(terms: Sequence[Sequence[Posting]], totals: Totals) -> dict[str, Match]:
    """BM25F for each document that holds a term itself, given the postings of each term."""
    found = {each.key: each for postings in terms for each in postings if each.in_text}
    neighbours: dict[str, list[str]] = {}
    for each in found.values():
        if each.follows in found:
            neighbours.setdefault(each.key, []).append(each.follows)
            neighbours.setdefault(each.follows, []).append(each.key)
    mean_length = totals.length / totals.entries
    scores = dict.fromkeys(found, 0.0)
    covered = dict.fromkeys(found, 0.0)
    whole = 0.0
    for postings in terms:
        # A word that the collection lacks weighs as its rarest: in a small one, more would swamp.
        rarity = _rarity(max(len(postings), 1), totals.entries)
        whole += rarity
        counts: dict[str, float] = {}
        for key, _, _, in_text, in_context in postings:
            if key in found:
                counts[key] = counts.get(key, 0) + in_text + CONTEXT_WEIGHT * in_context
            if in_text:
                covered[key] += rarity
                for other in neighbours.get(key, ()):
                    counts[other] = counts.get(other, 0) + NEIGHBOUR_WEIGHT * in_text
        for key, count in counts.items():
            damping = K1 * (1 - B + B * found[key].length / mean_length)
            scores[key] += rarity * count / (count + damping)
    return {key: Match(scores[key], covered[key] / whole) for key in found}


def fuse(matches: Mapping[str, Match], similarities: Mapping[str, float], k: int) -> list[Hit]:
    """The best by a weighted sum of both scores, each as a share of its best.

    A document without a vector keeps its text score whole, so it loses nothing by that.
    """
    best_text = max((each.score for each in matches.values()), default=1.0)
    best_cosine = max([*similarities.values(), 1e-9])
    scores = {key: each.score / best_text for key, each in matches.items()}
    for key, cosine in similarities.items():
        meaning = max(cosine, 0) / best_cosine
        scores[key] = (1 - VECTOR_WEIGHT) * scores.get(key, 0) + VECTOR_WEIGHT * meaning
    return [
        Hit(key, scores[key], matches[key].coverage if key in matches else 0, similarities.get(key))
        for key in heapq.nsmallest(k, scores, key=lambda key: (-scores[key], key))
    ]


def _rarity(holders: int, entries: int) -> float:
    return math.log(1 + (entries - holders + 0.5) / (holders + 0.5))
