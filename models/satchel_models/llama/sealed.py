"""Saved KV caches under AES-GCM. A cache's tokens are its text, and its state betrays them."""

import mmap
import os
import struct
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from satchel_models.llama.saved import KvSnapshot, SavedCaches, slices

# The nonces of the two parts, and the size of the first. The tokens are a part of their own, since
# they are read far more often than the state. Each part ends with its tag.
_HEADER = struct.Struct("<12s12sI")
_TAG_BYTES = 16


class SealedCaches(SavedCaches):
    def __init__(self, directory: Path, identity: str, capacity: int, key: bytes) -> None:
        super().__init__(directory, identity, capacity)
        self._key = key

    def tokens(self, scope: str) -> list[int]:
        path = self._path(scope)
        try:
            with path.open("rb") as file:
                return self._head(path, file)[0]
        except (OSError, ValueError, struct.error, InvalidTag):
            return []

    def _decode(self, path: Path, file: BinaryIO) -> KvSnapshot | None:
        try:
            tokens, nonce = self._head(path, file)
            sealed = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[file.tell() :]
            state = _room(len(sealed) - _TAG_BYTES)
            mode = modes.GCM(nonce, bytes(sealed[-_TAG_BYTES:]))
            cipher = Cipher(algorithms.AES(self._key), mode).decryptor()
            for at in range(0, len(state), 1 << 30):  # one call takes under 2 GiB
                end = min(at + (1 << 30), len(state))
                cipher.update_into(sealed[at:end], state[at:end])
            cipher.finalize()
        except (InvalidTag, OverflowError):
            return None
        return KvSnapshot(tokens, state)

    def _encode(
        self, path: Path, snapshot: KvSnapshot, check: Callable[[], None]
    ) -> Iterator[bytes | memoryview]:
        first, second = os.urandom(12), os.urandom(12)
        tokens = array("i", snapshot.tokens).tobytes()
        sealed = AESGCM(self._key).encrypt(first, tokens, second + path.name.encode())
        yield _HEADER.pack(first, second, len(sealed)) + sealed
        cipher = Cipher(algorithms.AES(self._key), modes.GCM(second)).encryptor()
        yield from map(cipher.update, slices(snapshot, check))
        yield cipher.finalize() + cipher.tag

    def _head(self, path: Path, file: BinaryIO) -> tuple[list[int], bytes]:
        """The tokens vouch for the file's name and for the nonce of their own state."""
        first, second, size = _HEADER.unpack(file.read(_HEADER.size))
        sealed = file.read(min(size, os.fstat(file.fileno()).st_size))
        tokens = AESGCM(self._key).decrypt(first, sealed, second + path.name.encode())
        return array("i", tokens).tolist(), second


def _room(size: int) -> memoryview:
    """Touching fresh memory in small pages takes longer than the decryption."""
    if not hasattr(mmap, "MADV_HUGEPAGE"):
        return memoryview(mmap.mmap(-1, size))
    room = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):
        room.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(room)
