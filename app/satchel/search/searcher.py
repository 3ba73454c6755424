"""Answering a query: terms, postings, vectors where they can be trusted, and fusion."""

from __future__ import annotations

import heapq
import logging
import math
import threading
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from satchel.base.keys import StoreKey
from satchel.base.limits import check_text, whole_number
from satchel.search import analysis, queries, ranking
from satchel.search.compounds import Compounds
from satchel.search.postings import Postings, WordOverlap
from satchel.search.ranking import Hit, Match, Posting
from satchel.search.terms import QueryTerm, term_of
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelError

if TYPE_CHECKING:  # numpy loads only where there is an embedder
    from satchel.search.vectors import Vectors

log = logging.getLogger(__name__)

MAX_RESULTS = 1000
MAX_QUERY_CHARS = 10_000  # of a longer query, the start is used
SHORTLIST = 64  # from each of text and vectors, where they are fused
_WITNESSES = 10
_COUNT = whole_number(1, MAX_RESULTS)


def check_query(query: object, k: object) -> None:
    check_text("query", query)
    _COUNT("k", k)


def count_holders(
    conn: Connection, collection: str, words: Sequence[str]
) -> tuple[dict[str, int], int]:
    """How many documents hold each of these folded words, and how many there are in all."""
    languages, entries, _ = queries.totals(conn, collection)
    terms = {word: term_of(word, languages) for word in words[: analysis.MAX_QUERY_TERMS]}
    kin = Compounds(collection).kin_of(conn, list(terms.values()))
    counts = {
        word: len(queries.postings(conn, collection, term.stems, akin))
        for (word, term), akin in zip(terms.items(), kin, strict=True)
    }
    return counts, entries


class Searcher:
    """Searches the collections of one database, and keeps in memory what it has read of them.

    Any query is plain text. With `graphs`, a collection may have an HNSW graph in that folder.
    """

    def __init__(
        self, embedder: Embedder | None, graphs: Path | None = None, key: StoreKey | None = None
    ) -> None:
        self.embedder = embedder
        self.graphs = graphs
        self.key = key  # of a locked store, which seals the graphs
        self._postings: dict[str, Postings] = {}
        self._compounds: dict[str, Compounds] = {}
        self._vectors: dict[str, Vectors] = {}
        self._lock = threading.Lock()

    def search(
        self,
        conn: Connection,
        collection: str,
        query: str,
        k: int,
        *,
        ignoring: Set[str] = frozenset(),
        only: Set[str] | None = None,
        unfinished: bool = False,
    ) -> list[Hit]:
        """The best first, having scored every match. `ignoring` adds to the stop words.

        With `only`, the ranking is that of a collection which holds no other keys. With
        `unfinished`, a word also finds the scanned documents with a word that starts with it.
        """
        query = query[:MAX_QUERY_CHARS]
        totals = queries.totals(conn, collection, only)
        if not totals.entries:
            return []
        words = analysis.query_words(query, totals.languages, ignoring)
        terms = [term_of(word, totals.languages, unfinished=unfinished) for word in words]
        postings = self._look_up(conn, collection, terms)
        if only is not None:
            postings = [[each for each in found if each.key in only] for found in postings]
        matches = ranking.match(postings, totals)
        with self._lock:
            meaning = self._meaning(conn, collection, query, matches)
            cosines = meaning[0].similar(meaning[1], matches, MAX_RESULTS)[0] if meaning else {}
        if only is not None:
            cosines = {key: cosine for key, cosine in cosines.items() if key in only}
        foreign = 2 * sum(map(bool, postings)) < len(postings)
        length = analysis.length_in_words(term.stems for term in terms)
        return ranking.fuse(matches, cosines, k, length, foreign=foreign)

    def search_among(
        self,
        conn: Connection,
        collection: str,
        query: str,
        k: int,
        passing: Callable[[Set[str]], Collection[str]],
    ) -> list[Hit]:
        """The best that pass a filter: at least `k` where there are as many, and often more.

        For many short documents with no threads. Only a shortlist is scored, and it grows until
        enough of it passes.
        """
        query = query[:MAX_QUERY_CHARS]
        n = max(SHORTLIST, 2 * k) if self.embedder else 2 * k
        with self._lock:
            postings = self._fresh_postings(conn, collection)
            matches = postings.best(conn, query, n)
            meaning = self._meaning(conn, collection, query, matches)
            while True:
                cosines, more = (
                    meaning[0].similar(meaning[1], matches, n) if meaning else ({}, False)
                )
                passed = passing(matches.keys() | cosines.keys())
                if len(passed) >= k or not (more or len(matches) == n):
                    break
                n *= 8
                matches = postings.best(conn, query, n)
        # Fused before the filter, which would otherwise change the scale of each side. A short
        # document covers little of a query, however long that is.
        hits = ranking.fuse(matches, cosines, len(matches) + len(cosines), query_words=math.inf)
        return [hit for hit in hits if hit.key in passed]

    def overlaps(
        self, conn: Connection, collection: str, least: Mapping[str, float], n: int
    ) -> list[list[WordOverlap]]:
        """For each key, up to `n` other documents with at least its Jaccard index."""
        with self._lock:
            postings = self._fresh_postings(conn, collection)
            return [postings.overlaps(conn, key, share, n) for key, share in least.items()]

    def load_vectors(self, conn: Connection, collection: str) -> Vectors | None:
        """A copy of the caller's own, for work that must not hold up searches."""
        if self.embedder is None:
            return None
        from satchel.search.vectors import Vectors

        name = f"{collection.partition(':')[2]}.{queries.tag(self.embedder.name)}.usearch"
        file = self.graphs and self.graphs / name
        vectors = Vectors(collection, self.embedder.name, file, self.key)
        vectors.refresh(conn)
        return vectors

    def _look_up(
        self, conn: Connection, collection: str, terms: Sequence[QueryTerm]
    ) -> list[list[Posting]]:
        if collection == queries.SCANNED:
            return queries.scan(conn, terms)
        with self._lock:
            kin = self._compounds.setdefault(collection, Compounds(collection)).kin_of(conn, terms)
        pairs = zip(terms, kin, strict=True)
        return [queries.postings(conn, collection, term.stems, akin) for term, akin in pairs]

    def _fresh_postings(self, conn: Connection, collection: str) -> Postings:
        if collection not in self._postings:
            self._postings[collection] = Postings(collection)
        self._postings[collection].refresh(conn)
        return self._postings[collection]

    def _meaning(
        self, conn: Connection, collection: str, query: str, matches: Mapping[str, Match]
    ) -> tuple[Vectors, bytes] | None:
        """None unless the embedder knows the language of the query and of its best matches."""
        if not (self.embedder and self.embedder.on_disk()):
            return None
        if not (vectors := self._vectors.get(collection) or self.load_vectors(conn, collection)):
            return None
        self._vectors[collection] = vectors
        vectors.refresh(conn)
        witnesses = heapq.nlargest(_WITNESSES, matches, key=lambda key: (matches[key], key))
        if not vectors.rows or 2 * sum(key in vectors.rows for key in witnesses) < len(witnesses):
            return None
        from satchel.search.vectors import pack

        try:
            gist = queries.gist(query)
            return (vectors, pack(self.embedder.embed(gist))) if self.embedder.knows(gist) else None
        except ModelError as error:
            log.warning("Searching by text alone. %s", error)
            return None
