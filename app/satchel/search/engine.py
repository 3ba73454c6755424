"""Answering a query: terms, postings, vectors where they can be trusted, and fusion."""

from __future__ import annotations

import heapq
import logging
from collections.abc import Mapping, Set
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.search import analysis, index, ranking
from satchel.search.ranking import Hit, Match
from satchel.base.limits import check_text
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelError

if TYPE_CHECKING:
    from satchel.search.vectors import Matrix

log = logging.getLogger(__name__)

MAX_RESULTS = 1000
MAX_QUERY_CHARS = 10_000  # of a longer query, the start is used
_WITNESSES = 10

_STATE = "SELECT count(*), max(number) FROM search_vector WHERE model = ? AND collection = ?"
_VECTORS = """
SELECT e.key, v.vector FROM search_vector v JOIN search_entry e ON e.number = v.entry
WHERE v.model = ? AND v.collection = ? AND v.vector IS NOT NULL
"""


def check_query(query: object, k: object) -> None:
    check_text("query", query)
    if type(k) is not int or not 1 <= k <= MAX_RESULTS:
        raise InvalidInput(f"k must be a whole number from 1 to {MAX_RESULTS:,}.")


class Retriever:
    """Searches the collections of one database, and keeps their vectors in memory."""

    def __init__(self, embedder: Embedder | None) -> None:
        self.embedder = embedder
        self._matrices: dict[str, tuple[object, Matrix | None]] = {}

    def search(
        self,
        conn: Connection,
        collection: str,
        query: str,
        k: int,
        *,
        ignoring: Set[str] = frozenset(),
    ) -> list[Hit]:
        """The best first. Any query is plain text. `ignoring` adds to the stop words."""
        query = query[:MAX_QUERY_CHARS]
        totals = index.totals(conn, collection)
        if not totals.entries:
            return []
        terms = analysis.query_terms(query, totals.languages, ignoring)
        matches = ranking.match([index.postings(conn, collection, each) for each in terms], totals)
        similarities = self._similarities(conn, collection, query, matches)
        return ranking.fuse(matches, similarities, k, analysis.length_in_words(terms))

    def _similarities(
        self, conn: Connection, collection: str, query: str, matches: Mapping[str, Match]
    ) -> dict[str, float]:
        """None unless the embedder knows the language of the query and of its best matches."""
        embedder = self.embedder
        if not embedder or not (matrix := self._matrix(conn, collection, embedder.name)):
            return {}
        witnesses = heapq.nlargest(_WITNESSES, matches, key=lambda key: (matches[key], key))
        if 2 * sum(key in matrix.rows for key in witnesses) < len(witnesses):
            return {}
        from satchel.search.vectors import pack

        try:
            if not (embedder.on_disk() and embedder.knows(gist := index.gist(query))):
                return {}
            return matrix.similarities(pack(embedder.embed(gist)), matches, nearest=MAX_RESULTS)
        except ModelError as error:
            log.warning("Searching by text alone. %s", error)
            return {}

    def _matrix(self, conn: Connection, collection: str, model: str) -> Matrix | None:
        which = (model, index.tag(collection))
        state = conn.exec_driver_sql(_STATE, which).one()
        cached_state, matrix = self._matrices.get(collection, (None, None))
        if cached_state != state:
            matrix = None
            if rows := conn.exec_driver_sql(_VECTORS, which).all():
                from satchel.search.vectors import Matrix

                matrix = Matrix([row.key for row in rows], [row.vector for row in rows])
            self._matrices[collection] = (state, matrix)
        return matrix
