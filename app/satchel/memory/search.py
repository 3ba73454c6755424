"""Finding facts by words and meaning, with the engine's index, scores and fusion."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from satchel.memory import facts, similar
from satchel.memory.facts import Filter
from satchel.memory.inputs import Draft
from satchel.memory.postings import Postings
from satchel.memory.records import Fact
from satchel.search import Retriever, index, ranking
from satchel.search.engine import MAX_QUERY_CHARS
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelError

if TYPE_CHECKING:
    from satchel.memory.vectors import Vectors

log = logging.getLogger(__name__)

CANDIDATES = 64  # from each of text and vectors, where they are fused
WITNESSES = 10

_searchers: WeakKeyDictionary[Retriever, Searcher] = WeakKeyDictionary()


class Found(NamedTuple):
    uid: str
    score: float
    recorded_at: int
    relevant: bool  # and not merely the nearest thing there is


def graphs_folder(store_file: Path) -> Path:
    return store_file.parent / "cache" / "memory-graphs"


def searcher_of(retriever: Retriever, store_file: Path) -> Searcher:
    """The one searcher of a device, so that the chat and the verbs share what it has loaded."""
    if retriever not in _searchers:
        embedder = retriever.embedder if find_spec("usearch") else None
        _searchers.setdefault(retriever, Searcher(embedder, graphs_folder(store_file)))
    return _searchers[retriever]


class Searcher:
    """Searches the memories of one database."""

    def __init__(self, embedder: Embedder | None, graphs: Path) -> None:
        self.embedder = embedder
        self.graphs = graphs
        self._postings: dict[str, Postings] = {}
        self._vectors: dict[str, Vectors] = {}
        self._lock = threading.Lock()

    def search(self, conn: Connection, which: Filter, query: str, k: int) -> list[Found]:
        """The best first: at least `k` where there are as many, and often more."""
        query = query[:MAX_QUERY_CHARS]
        with self._lock:
            postings = self._fresh_postings(conn, which.db)
            n = max(CANDIDATES, 2 * k) if self.embedder else 2 * k
            matches = postings.best(conn, query, n)
            meaning = self._meaning(conn, which.db, query, list(matches)[:WITNESSES])
            while True:
                cosines, more = _cosines(*meaning, matches, n) if meaning else ({}, False)
                passing = facts.passing(conn, which, matches.keys() | cosines.keys())
                if len(passing) >= k or not (more or len(matches) == n):
                    break
                n *= 8  # the filter took too many
                matches = postings.best(conn, query, n)
        # Fused before the filter, which would otherwise change the scale of each side. A fact is
        # a sentence, and covers little of a whole message.
        hits = ranking.fuse(matches, cosines, len(matches) + len(cosines), query_words=math.inf)
        return [
            Found(hit.key, hit.score, passing[hit.key], hit.relevant)
            for hit in hits
            if hit.key in passing
        ]

    def find_similar(
        self, conn: Connection, db: str, added: Iterable[tuple[str, Draft]]
    ) -> list[list[Fact]]:
        """For each new fact, the open ones that share most of its words."""
        candidates = []
        with self._lock:
            postings = self._fresh_postings(conn, db)
            for uid, draft in added:
                least = similar.least_overlap(draft.entity)
                overlaps = postings.overlaps(conn, uid, least, similar.CANDIDATES)
                candidates.append((draft.entity, overlaps))
        return similar.choose(conn, candidates)

    def load_vectors(self, conn: Connection, db: str) -> Vectors | None:
        """A copy of the caller's own, for work that must not hold up searches."""
        if self.embedder is None:
            return None
        from satchel.memory.vectors import Vectors

        file = self.graphs / f"{db}.{index.tag(self.embedder.name)}.usearch"
        vectors = Vectors(facts.collection(db), self.embedder.name, file)
        vectors.refresh(conn)
        return vectors

    def _fresh_postings(self, conn: Connection, db: str) -> Postings:
        if db not in self._postings:
            self._postings[db] = Postings(facts.collection(db))
        self._postings[db].refresh(conn)
        return self._postings[db]

    def _meaning(
        self, conn: Connection, db: str, query: str, witnesses: Sequence[str]
    ) -> tuple[Vectors, bytes] | None:
        """None unless the embedder knows the language of the query and of its best matches."""
        if not (self.embedder and self.embedder.on_disk()):
            return None
        if not (vectors := self._vectors.get(db) or self.load_vectors(conn, db)):
            return None
        self._vectors[db] = vectors
        vectors.refresh(conn)
        if not vectors.rows or 2 * sum(key in vectors.rows for key in witnesses) < len(witnesses):
            return None
        from satchel.search.vectors import pack

        try:
            gist = index.gist(query)
            return (vectors, pack(self.embedder.embed(gist))) if self.embedder.knows(gist) else None
        except ModelError as error:
            log.warning("Recalling by text alone. %s", error)
            return None


def _cosines(
    vectors: Vectors, query: bytes, matches: Mapping[str, object], n: int
) -> tuple[dict[str, float], bool]:
    """Of the matches and the nearest others, and whether a larger `n` could find more."""
    from satchel.search.vectors import MIN_SIMILARITY

    nearest = vectors.cosines(query, vectors.nearest(query, n))
    near = {key: cosine for key, cosine in nearest.items() if cosine >= MIN_SIMILARITY}
    return near | vectors.cosines(query, matches), len(near) >= n
