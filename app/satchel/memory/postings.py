"""Exact BM25 top-k over a large collection, without scoring every match.

A term's postings are read from the engine's index on first use and then kept up to date here.
"""

import heapq
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from sqlalchemy import Connection

from satchel.memory.sql import run
from satchel.retrieval import analysis, index
from satchel.retrieval.ranking import K1, B, Match

MAX_CACHED_POSTINGS = 2_000_000  # about 120 MB
_RARE_TERMS, _NEWEST_HOLDERS = 4, 32  # where to look for near-duplicates

_TOTALS = "SELECT language, entries, length FROM search_totals WHERE collection = ? ORDER BY 1"
_SINCE = "SELECT number, key, length, {} FROM search_entry WHERE collection = ? AND number >= ?"
_HOLDERS = "SELECT json_group_array(doc) FROM search_fts_postings WHERE term = ?"

Counts = dict[int, int]  # how often each entry holds a term, the oldest entry first


class Postings:
    """One thread at a time, which calls `refresh` in its transaction first."""

    def __init__(self, collection: str) -> None:
        self._tag = index.tag(collection)
        self._languages: list[str] = []
        self._mean_length = 1.0
        self._keys: dict[int, str] = {}
        self._lengths: dict[int, int] = {}
        self._terms: dict[str, Counts] = {}
        self._cached = 0

    def refresh(self, conn: Connection) -> None:
        totals = run(conn, _TOTALS, [self._tag]).fetchall()
        entries = sum(row[1] for row in totals)
        self._languages = [row[0] for row in totals]
        self._mean_length = sum(row[2] for row in totals) / (entries or 1) or 1.0
        if self._cached > MAX_CACHED_POSTINGS:
            self._terms, self._cached = {}, 0
        if not (self._keys and self._append(conn) and len(self._keys) == entries):
            rows = run(conn, _SINCE.format("0") + " ORDER BY number", [self._tag, 0]).fetchall()
            self._keys = {row[0]: row[1] for row in rows}
            self._lengths = {row[0]: row[2] for row in rows}
            self._terms, self._cached = {}, 0

    def best(self, conn: Connection, query: str, n: int) -> dict[str, Match]:
        """The top `n` by MaxScore: the rarest terms first, since each adds at most its rarity.

        Once the remaining terms could not lift a new entry into the top, they only add to the
        entries that still have a chance.
        """
        if not self._keys:
            return {}
        asked = analysis.query_terms(query, self._languages, frozenset())
        terms = sorted((self._counts(conn, stems) for stems in asked), key=len)
        rarities = [self._rarity(len(counts)) for counts in terms]
        lengths, fixed, per_word = self._lengths, K1 * (1 - B), K1 * B / self._mean_length
        scores: dict[int, float] = {}
        for place, (counts, rarity) in enumerate(zip(terms, rarities, strict=True)):
            holders: Iterable[int] = counts
            if len(scores) >= n:
                needed = heapq.nlargest(n, scores.values())[-1] - sum(rarities[place:])
                if needed > 0:
                    scores = {entry: score for entry, score in scores.items() if score >= needed}
                    holders = counts.keys() & scores.keys()
            so_far = scores.get
            for entry in holders:
                count = counts[entry]
                gain = rarity * count / (count + fixed + per_word * lengths[entry])
                scores[entry] = so_far(entry, 0.0) + gain
        found = {}
        for entry in heapq.nlargest(n, scores, key=scores.__getitem__):
            covered = sum(r for counts, r in zip(terms, rarities, strict=True) if entry in counts)
            found[self._keys[entry]] = Match(scores[entry], covered / sum(rarities))
        return found

    def sharing(self, conn: Connection, stems: Iterable[str], share: float, n: int) -> list[str]:
        """Up to `n` entries with at least this share of the stems, and one of the rarer ones."""
        terms = sorted((self._counts(conn, [stem]) for stem in stems), key=len)
        rare = islice((counts for counts in terms if len(counts) > 1), _RARE_TERMS)
        near = {entry for counts in rare for entry in islice(reversed(counts), _NEWEST_HOLDERS)}
        shared: Counter[int] = Counter()
        for counts in terms:
            shared.update(counts.keys() & near)
        enough = [(count, entry) for entry, count in shared.items() if count >= share * len(terms)]
        return [self._keys[entry] for _, entry in heapq.nlargest(n, enough)]

    def _append(self, conn: Connection) -> bool:
        """Take in new entries. False if the last known one is gone."""
        last = next(reversed(self._keys))
        rows = run(conn, _SINCE.format("terms") + " ORDER BY number", [self._tag, last]).fetchall()
        if not rows or rows[0][:2] != (last, self._keys[last]):
            return False
        for entry, key, length, terms in rows[1:]:
            self._keys[entry], self._lengths[entry] = key, length
            for term in terms.split():
                if (counts := self._terms.get(term)) is not None:
                    counts[entry] = counts.get(entry, 0) + 1
                    self._cached += 1
        return True

    def _counts(self, conn: Connection, stems: Sequence[str]) -> Counts:
        for stem in stems:
            if stem not in self._terms:
                (holders,) = run(conn, _HOLDERS, [self._tag + stem]).fetchone()
                self._terms[stem] = dict(Counter(json.loads(holders)))
                self._cached += len(self._terms[stem]) + 1
        merged, *others = sorted((self._terms[stem] for stem in stems), key=len, reverse=True)
        for counts in filter(None, others):
            merged = merged | {entry: n + merged.get(entry, 0) for entry, n in counts.items()}
        return merged

    def _rarity(self, holders: int) -> float:
        holders = max(holders, 1)
        return math.log(1 + (len(self._keys) - holders + 0.5) / (holders + 0.5))
