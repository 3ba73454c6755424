"""The exact top of a BM25 ranking, without scoring every match. Pure.

Entries are split by which terms they hold, the rarest term first. Set operations do that many times
faster than Python scores, and a group is dropped once its terms could not lift it into the top.
"""

import heapq
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from satchel.search.ranking import K1, B

_ROUNDING = 1e-9  # a ceiling adds the same numbers as a score, in another order


class Term(NamedTuple):
    counts: dict[int, int]  # how often each entry holds it, the oldest entry first
    shortest: dict[int, int]  # for each such count, the least length of an entry with it

    def add(self, entry: int, length: int, times: int = 1) -> None:
        count = self.counts[entry] = self.counts.get(entry, 0) + times
        self.shortest[count] = min(length, self.shortest.get(count, length))


def top(
    terms: Sequence[tuple[Term, float]], lengths: Mapping[int, int], mean_length: float, n: int
) -> list[tuple[float, int]]:
    """The `n` best scores with their entries, given each term's rarity. The newest win ties."""
    held = [(term, rarity) for term, rarity in terms if term.counts]
    return _Search(sorted(held, key=lambda pair: -pair[1]), lengths, mean_length, n).run()


class _Search:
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

    def _score(self, entries: set[int], terms: Sequence[tuple[dict[int, int], float]]) -> None:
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
