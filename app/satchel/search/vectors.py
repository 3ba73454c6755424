"""A collection's vectors: an HNSW graph over the older ones, if it has one, and a scan of the rest.

Imported only where there is an embedder.
"""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from satchel.base.files import once_free
from satchel.base.keys import StoreKey
from satchel.search import queries

if TYPE_CHECKING:  # usearch loads only for a collection that is large enough to need it
    from satchel.search.hnsw import Index

MIN_SIMILARITY = 0.3  # below this, a document that shares no word with the query is noise
HNSW_FROM = 5_000  # below this, the graph saves too little to be worth its file
CONNECTIVITY, EXPANSION_ADD, EXPANSION_SEARCH = 16, 128, 256


def pack(vector: NDArray[np.float32]) -> bytes:
    """One byte for each dimension. Whole numbers add up alike in any order, on any machine."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))


class Vectors:
    """One thread at a time, which calls `refresh` in its transaction first."""

    def __init__(
        self,
        collection: str,
        model: str,
        graph_file: Path | None = None,
        key: StoreKey | None = None,
    ) -> None:
        self.rows: dict[str, int] = {}
        self._which = (collection, model)
        self._file = graph_file
        self._key = key
        self._keys: list[str] = []
        self._numbers: dict[int, int] = {}  # from the store's number to the row here
        self._packed = bytearray()
        self._graph: Index | None = None
        self._version: object = None
        self.in_graph = 0  # it covers this many of the first rows

    def refresh(self, conn: Connection) -> None:
        saved = None
        with suppress(OSError):
            saved = self._file and self._file.stat().st_mtime_ns
        version = (saved, queries.removals(conn))
        if version != self._version:
            self.rows, self._keys, self._numbers, self._packed = {}, [], {}, bytearray()
        last = next(reversed(self._numbers), 0)
        for number, key, vector in queries.vectors_after(conn, *self._which, last):
            self.rows[key] = self._numbers[number] = len(self._keys)
            self._keys.append(key)
            self._packed += vector
        if version != self._version:
            self._version, self._graph, self.in_graph = version, None, 0
            if saved and self._file:
                self._load_graph(self._file)

    def similar(self, query: bytes, wanted: Iterable[str], n: int) -> tuple[dict[str, float], bool]:
        """The cosines of `wanted` and of the `n` nearest, and whether a larger `n` finds more."""
        nearest = self.cosines(query, self.nearest(query, n))
        near = {key: cosine for key, cosine in nearest.items() if cosine >= MIN_SIMILARITY}
        return near | self.cosines(query, wanted), len(near) >= n

    def nearest(self, query: bytes, n: int) -> list[str]:
        """The keys of the nearest `n` in the graph and of the nearest `n` outside it."""
        if len(self._keys) <= n:
            return self._keys
        from satchel.search.hnsw import MetricKind, search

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

    def extend_graph(self) -> int:
        """Put the vectors that are scanned into the graph's file. Returns how many."""
        added = len(self._keys) - self.in_graph
        if len(self._keys) < HNSW_FROM or not (added and self._file):
            return 0
        from satchel.search.hnsw import Index, MetricKind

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
        saved = bytes(graph.save() or b"")  # on Windows, usearch opens only paths in ASCII
        partial.write_bytes(self._key.seal("graph", saved) if self._key else saved)
        once_free(partial.replace, self._file)
        return added

    def cosines(self, query: bytes, keys: Iterable[str]) -> dict[str, float]:
        """Exact, for those of the keys that have a vector."""
        held = [key for key in keys if key in self.rows]
        vectors = self._matrix()[[self.rows[key] for key in held]].astype(np.float32)
        vector = np.frombuffer(query, np.int8).astype(np.float32)
        # Not `@`: BLAS would spin up threads that take cores from a local model.
        products = np.einsum("ij,j->i", vectors, vector)
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors), dtype=float)
        cosines = products / (norms * np.sqrt(float(vector @ vector)))
        return dict(zip(held, cosines.tolist(), strict=True))

    def _load_graph(self, file: Path) -> None:
        from satchel.search.hnsw import Index

        try:
            saved = file.read_bytes()
            graph = Index.restore(self._key.unseal("graph", saved) if self._key else saved)
        except (OSError, RuntimeError, ValueError):  # a cache: the scan answers without it
            return
        if graph and self._keys and graph.ndim == self._matrix().shape[1]:
            graph.expansion_search = EXPANSION_SEARCH  # type: ignore[misc]  # it has a setter
            covered = np.isin(np.array(list(self._numbers)), np.asarray(graph.keys))
            self._graph = graph
            self.in_graph = len(covered) if covered.all() else int(covered.argmin())

    def _matrix(self) -> NDArray[np.int8]:
        return np.frombuffer(self._packed, np.int8).reshape(len(self._keys), -1)
