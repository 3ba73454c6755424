"""A memory's vectors: an HNSW graph over the older ones of a large memory, and a scan of the rest.

Imported only where there is an embedder.
"""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from satchel.driver import run
from satchel.memory.hnsw import Index, MetricKind, search
from satchel.search import index

HNSW_FROM = 5_000  # below this, the graph saves too little to be worth its file
CONNECTIVITY, EXPANSION_ADD, EXPANSION_SEARCH = 16, 128, 256

_SINCE = """
SELECT v.number, e.key, v.vector FROM search_vector v JOIN search_entry e ON e.number = v.entry
WHERE v.model = ? AND v.collection = ? AND v.number > ? AND v.vector IS NOT NULL ORDER BY v.number
"""


class Vectors:
    """One thread at a time, which calls `refresh` in its transaction first.

    A vector that has left the store may linger here. The caller's filter drops its fact.
    """

    def __init__(self, collection: str, model: str, graph_file: Path) -> None:
        self.rows: dict[str, int] = {}
        self._which = (model, index.tag(collection))
        self._file = graph_file
        self._keys: list[str] = []
        self._numbers: dict[int, int] = {}  # from the store's number to the row here
        self._packed = bytearray()
        self._graph: Index | None = None
        self._graph_version: int | None = None
        self.in_graph = 0  # it covers this many of the first rows

    def refresh(self, conn: Connection) -> None:
        version = None
        with suppress(OSError):
            version = self._file.stat().st_mtime_ns
        if version != self._graph_version:  # a graph built since a purge has fewer rows than this
            self.rows, self._keys, self._numbers, self._packed = {}, [], {}, bytearray()
        last = next(reversed(self._numbers), 0)
        for number, key, vector in run(conn, _SINCE, [*self._which, last]):
            self.rows[key] = self._numbers[number] = len(self._keys)
            self._keys.append(key)
            self._packed += vector
        if version != self._graph_version:
            self._graph_version = version
            self._load_graph()

    def nearest(self, query: bytes, n: int) -> list[str]:
        """The keys of the nearest `n` in the graph and of the nearest `n` outside it."""
        vector = np.frombuffer(query, np.int8)
        rows, start = [], 0
        if self._graph is not None and n <= EXPANSION_SEARCH:
            numbers = self._graph.search(vector, n, threads=1).keys.tolist()
            rows = [self._numbers[number] for number in numbers if number in self._numbers]
            start = self.in_graph
        if len(rest := self._matrix()[start:]):
            found = search(rest, vector, min(n, len(rest)), MetricKind.Cos, exact=True, threads=1)
            rows += [start + row for row in found.keys.tolist()]
        return [self._keys[row] for row in rows]

    def cosines(self, query: bytes, keys: Iterable[str]) -> dict[str, float]:
        """Exact, for those of the keys that have a vector."""
        held = [key for key in keys if key in self.rows]
        vectors = self._matrix()[[self.rows[key] for key in held]].astype(float)
        vector = np.frombuffer(query, np.int8).astype(float)
        norms = np.linalg.norm(vectors, axis=1) * np.linalg.norm(vector)
        return dict(zip(held, (np.einsum("ij,j", vectors, vector) / norms).tolist(), strict=True))

    def extend_graph(self) -> int:
        """Put the vectors that are scanned into the graph's file. Returns how many."""
        added = len(self._keys) - self.in_graph
        if len(self._keys) < HNSW_FROM or not added:
            return 0
        matrix = self._matrix()
        graph = self._graph or Index(
            ndim=matrix.shape[1],
            metric=MetricKind.Cos,
            dtype="i8",
            connectivity=CONNECTIVITY,
            expansion_add=EXPANSION_ADD,
        )
        graph.add(np.array(list(self._numbers)[self.in_graph :]), matrix[self.in_graph :])
        self._file.parent.mkdir(parents=True, exist_ok=True)
        partial = self._file.with_name(f"{uuid.uuid4().hex}.partial")
        graph.save(str(partial))
        partial.replace(self._file)
        return added

    def _load_graph(self) -> None:
        self._graph, self.in_graph = None, 0
        try:
            graph = Index.restore(str(self._file)) if self._graph_version else None
        except (RuntimeError, ValueError):  # it is a cache, and the scan answers without it
            return
        if graph and self._keys and graph.ndim == self._matrix().shape[1]:
            graph.expansion_search = EXPANSION_SEARCH  # type: ignore[misc]  # it has a setter
            covered = np.isin(np.array(list(self._numbers)), np.asarray(graph.keys))
            self._graph = graph
            self.in_graph = len(covered) if covered.all() else int(covered.argmin())

    def _matrix(self) -> NDArray[np.int8]:
        return np.frombuffer(self._packed, np.int8).reshape(len(self._keys), -1)
