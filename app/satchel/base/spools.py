"""A file that passes through the disk on its way in or out, unreadable if the store is locked."""

import io
import secrets
from pathlib import Path
from typing import Any

_BLOCK_BYTES = 16


def open_spool(path: Path, *, sealed: bool) -> io.BufferedRandom:
    """To be written once from start to end, and then read in any order."""
    return io.BufferedRandom(_SealedFile(path, "w+")) if sealed else path.open("w+b")


class _SealedFile(io.FileIO):
    """AES-CTR, in which any place can be read, under a key that never leaves this object."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._key = secrets.token_bytes(32)

    def write(self, data: Any) -> int:
        return super().write(self._crypt(self.tell(), data))

    def readinto(self, buffer: Any) -> int:
        at, count = self.tell(), super().readinto(buffer) or 0
        buffer[:count] = self._crypt(at, buffer[:count])
        return count

    def readall(self) -> bytes:
        return self._crypt(self.tell(), super().readall())

    def _crypt(self, at: int, data: bytes) -> bytes:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        block, within = divmod(at, _BLOCK_BYTES)
        mode = modes.CTR(block.to_bytes(_BLOCK_BYTES))
        stream = Cipher(algorithms.AES(self._key), mode).encryptor()
        stream.update(bytes(within))
        return stream.update(data)
