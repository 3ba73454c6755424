"""A collection's postings, read from the index on first use and then kept up to date."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, compress, islice
from operator import eq
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.search import analysis, queries
from satchel.search.compounds import Compounds
from satchel.search.ranking import K1, B, Match, rarity_of
from satchel.search.terms import KIN_WEIGHT, term_of

MAX_CACHED_POSTINGS = 2_000_000  # about 120 MB
_ROUNDING = 1e-9  # a ceiling adds the same numbers as a score, in another order
_RARE_TERMS, _NEWEST_HOLDERS = 4, 32  # where to look for near-duplicates


class Term(NamedTuple):
    counts: dict[int, float]  # how often each entry holds it, the oldest entry first
    shortest: dict[float, int]  # for each such count, a length that no entry with it is below

    def add(self, entry: int, length: int, times: float = 1) -> None:
        count = self.counts[entry] = self.counts.get(entry, 0) + times
        self.shortest[count] = min(length, self.shortest.get(count, length))


class WordOverlap(NamedTuple):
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
        self._compounds = Compounds(collection)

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
        words = analysis.query_words(query, self._languages, frozenset())
        asked = [term_of(word, self._languages) for word in words]
        kin = self._compounds.kin_of(conn, asked)
        terms = [self._any_of(conn, own.stems, akin) for own, akin in zip(asked, kin, strict=True)]
        weighed = [(term, rarity_of(len(term.counts), len(self._keys))) for term in terms]
        whole = sum(rarity for _, rarity in weighed)
        return {
            self._keys[entry]: Match(
                score, sum(rarity for term, rarity in weighed if entry in term.counts) / whole
            )
            for score, entry in top(weighed, self._lengths, self._mean_length, n)
        }

    def overlaps(self, conn: Connection, key: str, least: float, n: int) -> list[WordOverlap]:
        """Up to `n` other entries with at least this Jaccard index, the closest first.

        Only the newest holders of its rarer words are compared, so the work is bounded.
        """
        if not (row := queries.entry(conn, self._collection, key)):
            return []
        own = analysis.content_stems(row[1].split(), row[2])
        terms = sorted((self._term(conn, stem).counts for stem in sorted(own)), key=len)
        rare = islice((counts for counts in terms if len(counts) > 1), _RARE_TERMS)
        near = set(chain.from_iterable(islice(reversed(each), _NEWEST_HOLDERS) for each in rare))
        near.discard(row[0])
        shares = _shares(near, terms, math.ceil(least * len(own)))
        self._measure(conn, [entry for entry in shares if entry not in self._sizes])
        closest = sorted(
            (shared / (len(own) + max(self._sizes[entry] - shared, 0)), entry)
            for entry, shared in shares.items()
        )
        return [
            WordOverlap(jaccard, self._keys[entry], shares[entry])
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
            holders = queries.holders(conn, self._collection, stem)
            counts: dict[int, float] = dict.fromkeys(holders, 1)
            # Looking up each holder's length would cost more than the tighter ceiling saves.
            term = self._terms[stem] = Term(counts, {1: 1})
            if len(counts) < len(holders):
                for entry in compress(holders, map(eq, holders, islice(holders, 1, None))):
                    term.add(entry, self._lengths[entry])
            self._cached += len(counts) + 1
        return self._terms[stem]

    def _any_of(self, conn: Connection, stems: Sequence[str], kin: Sequence[str]) -> Term:
        """One word's stems in several languages, and their kin, as one term."""
        terms = (self._term(conn, stem) for stem in stems)
        *others, merged = sorted(terms, key=lambda term: len(term.counts))
        extra = [pair for term in others for pair in term.counts.items()]
        for stem in kin:
            extra += [(entry, KIN_WEIGHT * n) for entry, n in self._term(conn, stem).counts.items()]
        if extra:
            merged = Term(merged.counts.copy(), merged.shortest.copy())
            for entry, count in extra:
                merged.add(entry, self._lengths[entry], count)
        return merged


def _shares(entries: set[int], terms: Sequence[dict[int, float]], enough: int) -> dict[int, int]:
    """How many of the terms each entry holds, where that is enough. The rarest term comes first.

    Most entries hold one rare term by chance, and are dropped before the common ones are read.
    """
    rare = len(terms) - enough + 2  # to hold enough, an entry needs two of these
    counted = Counter(chain.from_iterable(counts.keys() & entries for counts in terms[:rare]))
    if not (left := {entry for entry, shared in counted.items() if shared >= min(2, enough)}):
        return {}
    counted.update(chain.from_iterable(counts.keys() & left for counts in terms[rare:]))
    return {entry: counted[entry] for entry in left if counted[entry] >= enough}


def top(
    terms: Sequence[tuple[Term, float]], lengths: Mapping[int, int], mean_length: float, n: int
) -> list[tuple[float, int]]:
    """The `n` best scores with their entries, given each term's rarity. The newest win ties."""
    held = [(term, rarity) for term, rarity in terms if term.counts]
    return _Search(sorted(held, key=lambda pair: -pair[1]), lengths, mean_length, n).run()


class _Search:
    """The exact top of a BM25 ranking, without scoring every match.

    Entries are split by which terms they hold, the rarest term first. Set operations do that many
    times faster than Python scores, and a group is dropped once it could not reach the top.
    """

    def __init__(
        self,
        terms: Sequence[tuple[Term, float]],
        lengths: Mapping[int, int],
        mean_length: float,
        n: int,
    ) -> None:
        self._best: list[tuple[float, int]] = []  # a heap
        self._n = n
        self._needed = 0.0  # to enter it
        self._lengths = lengths
        self._fixed, self._per_word = K1 * (1 - B), K1 * B / mean_length
        self._terms = [(term.counts, rarity) for term, rarity in terms]
        self._ceilings = [rarity * self._peak(term) + _ROUNDING for term, rarity in terms]
        self._ahead = list(accumulate(reversed(self._ceilings)))[::-1]  # from each term on

    def run(self) -> list[tuple[float, int]]:
        seen: set[int] = set()
        for place, (counts, _) in enumerate(self._terms):
            if self._ahead[place] < self._needed:
                break
            self._split(counts.keys() - seen, [place], self._ceilings[place])
            seen.update(counts)
        return sorted(self._best, reverse=True)

    def _split(self, entries: set[int], held: list[int], ceiling: float) -> None:
        """The entries hold the terms at these places, and no other before the last of them."""
        for place in range(held[-1] + 1, len(self._terms)):
            if not entries or ceiling + self._ahead[place] < self._needed:
                return
            if holders := self._terms[place][0].keys() & entries:
                entries -= holders
                self._split(holders, [*held, place], ceiling + self._ceilings[place])
        if ceiling >= self._needed:
            self._score(entries, [self._terms[place] for place in held])

    def _score(self, entries: set[int], terms: Sequence[tuple[dict[int, float], float]]) -> None:
        for entry in entries:
            damping = self._fixed + self._per_word * self._lengths[entry]
            score = 0.0
            for counts, rarity in terms:
                count = counts[entry]
                score += rarity * count / (count + damping)
            if len(self._best) < self._n:
                heapq.heappush(self._best, (score, entry))
            elif score >= self._needed:
                heapq.heappushpop(self._best, (score, entry))
                self._needed = self._best[0][0]

    def _peak(self, term: Term) -> float:
        pairs = term.shortest.items()
        return max(n / (n + self._fixed + self._per_word * length) for n, length in pairs)
