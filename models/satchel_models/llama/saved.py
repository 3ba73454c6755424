"""KV caches on disk, one file for each scope and model. Losing one costs only time."""

import hashlib
import logging
import mmap
import os
import struct
import tempfile
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from satchel_models.errors import ModelFileError

_HEADER = struct.Struct("<II")  # checksum of the rest, number of tokens; then tokens, then state
_TOKEN_BYTES = 4
_SLICE_BYTES = 4 * 2**20

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class KvSnapshot:
    tokens: list[int]
    state: memoryview


def unhurried() -> None:
    pass


def slices(snapshot: KvSnapshot, check: Callable[[], None]) -> Iterator[memoryview]:
    for at in range(0, len(snapshot.state), _SLICE_BYTES):
        check()
        yield snapshot.state[at : at + _SLICE_BYTES]


def erase_saved(cache_dir: Path, scope: str) -> None:
    """Delete a scope's saved caches, for every model, half-written ones included."""
    for path in cache_dir.glob(f"{_digest(scope)}-*.kv"):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise ModelFileError(
                f"Cannot erase the saved cache {path}: {error.strerror}. Delete it by hand."
            ) from error


class SavedCaches:
    def __init__(self, directory: Path, identity: str, capacity: int) -> None:
        self._directory = directory
        self._identity = _digest(identity)
        self._capacity = capacity

    def tokens(self, scope: str) -> list[int]:
        """What a saved cache claims to hold, without reading or checking the rest of it."""
        try:
            with self._path(scope).open("rb") as file:
                _, count = _HEADER.unpack(file.read(_HEADER.size))
                size = min(count * _TOKEN_BYTES, os.fstat(file.fileno()).st_size)
                return array("i", file.read(size)).tolist()
        except (OSError, ValueError, struct.error):
            return []

    def load(self, scope: str) -> KvSnapshot | None:
        path = self._path(scope)
        try:
            with path.open("rb") as file:
                snapshot = self._decode(path, file)
            os.utime(path)  # eviction goes by last use
        except (OSError, ValueError, struct.error):
            return None
        # llama.cpp trusts what it is given, and can abort the process on nonsense.
        if snapshot is None:
            log.warning("Discarding the damaged cache %s", path)
            with suppress(OSError):
                path.unlink()
        return snapshot

    def save(self, scope: str, snapshot: KvSnapshot, check: Callable[[], None] = unhurried) -> None:
        """`check` is called often, and may raise to give up. The old file then stays."""
        size = _HEADER.size + len(snapshot.tokens) * _TOKEN_BYTES + len(snapshot.state)
        if size > self._capacity:
            return
        path = self._path(scope)
        try:
            self._write(path, self._encode(path, snapshot, check))
            self._evict(sparing=path)
        except OSError as error:
            log.warning("Cannot save a cache in %s: %s", self._directory, error.strerror)

    def erase(self, scope: str) -> None:
        erase_saved(self._directory, scope)

    def _path(self, scope: str) -> Path:
        return self._directory / f"{_digest(scope)}-{self._identity}.kv"

    def _decode(self, path: Path, file: BinaryIO) -> KvSnapshot | None:
        """None if it is damaged."""
        # Mapping spares a copy. A file is only ever replaced, never written over.
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        (checksum, count), body = _HEADER.unpack_from(whole), whole[_HEADER.size :]
        if checksum != zlib.crc32(body, count) or not count:
            return None
        split = count * _TOKEN_BYTES
        return KvSnapshot(body[:split].cast("i").tolist(), body[split:])

    def _encode(
        self, path: Path, snapshot: KvSnapshot, check: Callable[[], None]
    ) -> Iterator[bytes | memoryview]:
        count, tokens = len(snapshot.tokens), array("i", snapshot.tokens).tobytes()
        checksum = zlib.crc32(tokens, count)
        for part in slices(snapshot, check):
            checksum = zlib.crc32(part, checksum)
        yield _HEADER.pack(checksum, count) + tokens
        yield from slices(snapshot, check)

    def _write(self, path: Path, parts: Iterable[bytes | memoryview]) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        # Private to the user, and named so that erasure and eviction find a crash's leftovers.
        descriptor, draft = tempfile.mkstemp(".kv", f"{path.stem}-", self._directory)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(parts)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _evict(self, sparing: Path) -> None:
        files = {}
        for path in self._directory.glob("*.kv"):
            with suppress(FileNotFoundError):  # other processes share the folder
                files[path] = path.stat()
        excess = sum(file.st_size for file in files.values()) - self._capacity
        for path in sorted(files.keys() - {sparing}, key=lambda path: files[path].st_mtime_ns):
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= files[path].st_size


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
