"""A collection's postings, read from the index on first use and then kept up to date."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.search import analysis, queries
from satchel.search.ranking import Match, rarity_of
from satchel.search.shortlist import Term, top

MAX_CACHED_POSTINGS = 2_000_000  # about 120 MB
_RARE_TERMS, _NEWEST_HOLDERS = 4, 32  # where to look for near-duplicates


class Overlap(NamedTuple):
    """What two entries have in common, in distinct content words."""

    jaccard: float
    key: str
    shared: int


class Postings:
    """One thread at a time, which calls `refresh` in its transaction first."""

    def __init__(self, collection: str) -> None:
        self._collection = collection
        self._languages: list[str] = []
        self._mean_length = 1.0
        self._keys: dict[int, str] = {}
        self._lengths: dict[int, int] = {}
        self._sizes: dict[int, int] = {}  # in distinct content words, once needed
        self._terms: dict[str, Term] = {}
        self._cached = 0

    def refresh(self, conn: Connection) -> None:
        self._languages, entries, length = queries.totals(conn, self._collection)
        self._mean_length = length / (entries or 1) or 1.0
        if self._cached > MAX_CACHED_POSTINGS:
            self._terms, self._cached = {}, 0
        if not (self._keys and self._append(conn) and len(self._keys) == entries):
            rows = queries.entries_from(conn, self._collection, 0, with_terms=False)
            self._keys = {row[0]: row[1] for row in rows}
            self._lengths = {row[0]: row[2] for row in rows}
            self._sizes, self._terms, self._cached = {}, {}, 0

    def best(self, conn: Connection, query: str, n: int) -> dict[str, Match]:
        """The top `n` by BM25, best first."""
        if not self._keys:
            return {}
        asked = analysis.query_terms(query, self._languages, frozenset())
        terms = [self._any_of(conn, stems) for stems in asked]
        weighed = [(term, rarity_of(len(term.counts), len(self._keys))) for term in terms]
        whole = sum(rarity for _, rarity in weighed)
        return {
            self._keys[entry]: Match(
                score, sum(rarity for term, rarity in weighed if entry in term.counts) / whole
            )
            for score, entry in top(weighed, self._lengths, self._mean_length, n)
        }

    def overlaps(self, conn: Connection, key: str, least: float, n: int) -> list[Overlap]:
        """Up to `n` other entries with at least this Jaccard index, the closest first.

        Only the newest holders of its rarer words are compared, so the work is bounded.
        """
        if not (row := queries.entry(conn, self._collection, key)):
            return []
        own = analysis.content_stems(row[1].split(), row[2])
        terms = sorted((self._term(conn, stem).counts for stem in own), key=len)
        rare = islice((counts for counts in terms if len(counts) > 1), _RARE_TERMS)
        near = set(chain.from_iterable(islice(reversed(each), _NEWEST_HOLDERS) for each in rare))
        near.discard(row[0])
        counted = Counter(chain.from_iterable(counts.keys() & near for counts in terms))
        enough = least * len(own)
        shares = {entry: shared for entry, shared in counted.items() if shared >= enough}
        self._measure(conn, [entry for entry in shares if entry not in self._sizes])
        closest = sorted(
            (shared / (len(own) + max(self._sizes[entry] - shared, 0)), entry)
            for entry, shared in shares.items()
        )
        return [
            Overlap(jaccard, self._keys[entry], shares[entry])
            for jaccard, entry in reversed(closest[-n:])
            if jaccard >= least
        ]

    def _measure(self, conn: Connection, entries: Sequence[int]) -> None:
        for entry, terms, language in queries.entries(conn, entries) if entries else ():
            self._sizes[entry] = len(analysis.content_stems(terms.split(), language))

    def _append(self, conn: Connection) -> bool:
        """Take in new entries. False if the last known one is gone."""
        last = next(reversed(self._keys))
        rows = queries.entries_from(conn, self._collection, last, with_terms=True)
        if not rows or rows[0][:2] != (last, self._keys[last]):
            return False
        for entry, key, length, terms in rows[1:]:
            self._keys[entry], self._lengths[entry] = key, length
            for term in terms.split():
                if term in self._terms:
                    self._terms[term].add(entry, length)
                    self._cached += 1
        return True

    def _term(self, conn: Connection, stem: str) -> Term:
        if stem not in self._terms:
            counts = dict(Counter(queries.holders(conn, self._collection, stem)))
            pairs = set(zip(counts.values(), map(self._lengths.__getitem__, counts), strict=True))
            self._terms[stem] = Term(counts, dict(sorted(pairs, reverse=True)))
            self._cached += len(counts) + 1
        return self._terms[stem]

    def _any_of(self, conn: Connection, stems: Sequence[str]) -> Term:
        """One word's stems in several languages, as one term."""
        terms = (self._term(conn, stem) for stem in stems)
        *others, merged = sorted(terms, key=lambda term: len(term.counts))
        if extra := [pair for term in others for pair in term.counts.items()]:
            merged = Term(merged.counts.copy(), merged.shortest.copy())
            for entry, count in extra:
                merged.add(entry, self._lengths[entry], count)
        return merged
