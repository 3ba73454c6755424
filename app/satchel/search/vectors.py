"""A collection's vectors, scanned exactly. Imported only where there is an embedder."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

MIN_SIMILARITY = 0.3  # below this, a document that shares no word with the query is noise


def pack(vector: NDArray[np.float32]) -> bytes:
    """One byte for each dimension. Whole numbers add up alike in any order, on any machine."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))


class Matrix:
    def __init__(self, keys: Sequence[str], packed: Sequence[bytes]) -> None:
        self.rows = {key: row for row, key in enumerate(keys)}
        self._keys = keys
        self._vectors = _unpack(b"".join(packed)).reshape(len(keys), -1)
        self._norms = np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors), dtype=float)

    def similarities(self, query: bytes, wanted: Iterable[str], nearest: int) -> dict[str, float]:
        """The cosine of each wanted key that has a vector, and of the nearest others."""
        vector = _unpack(query)
        # Not `@`: BLAS would spin up threads that take cores from a local model.
        products = np.einsum("ij,j->i", self._vectors, vector)
        cosines = products / (self._norms * np.sqrt(float(vector @ vector)))
        cut = max(len(cosines) - nearest, 0)
        floor = max(np.partition(cosines, cut)[cut], MIN_SIMILARITY)
        rows = [self.rows[key] for key in wanted if key in self.rows]
        rows += np.flatnonzero(cosines >= floor).tolist()
        return dict(zip((self._keys[row] for row in rows), cosines[rows].tolist(), strict=True))


def _unpack(packed: bytes) -> NDArray[np.float32]:
    return np.frombuffer(packed, np.int8).astype(np.float32)
