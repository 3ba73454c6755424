"""Numbered, immutable copies of the memory tables, for readers that must not see writes."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine

from satchel.base.databases import bare_engine, driver_errors
from satchel.base.errors import NotFound, StoreError
from satchel.base.files import once_free
from satchel.base.keys import StoreKey
from satchel.memory import queries
from satchel.memory.reader import Reader
from satchel.search import Searcher
from satchel.store.connections import cause_of

KEPT = 2  # besides those in use; the second is for a reader that is about to pin it


def folder_of(store_file: Path) -> Path:
    return store_file.with_name("memory-generations")


def published(folder: Path) -> dict[int, Path]:
    """Oldest first."""
    files = (file for file in folder.glob("*.db") if file.stem.isdecimal())
    return dict(sorted((int(file.stem), file) for file in files))


def _pin(file: Path) -> FileLock:
    """Keep a generation from all but a purge, for as long as the lock that is returned lives."""
    lock = FileLock(file.with_suffix(f".{uuid.uuid4().hex}.pin"), thread_local=False)
    lock.acquire()
    return lock


def publish(store_file: Path, key: StoreKey | None, *, purging: bool = False) -> int:
    """Write the next generation, and delete old ones. Returns its number."""
    folder = folder_of(store_file)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(folder / "lock"):
            older = published(folder)
            number = max(older, default=0) + 1
            _write(folder / f"{number:06}.db", store_file, key)
            _delete(folder, list(older.values()), purging)
    except driver_errors(OSError) as error:
        cause = cause_of(error)
        raise StoreError(f"Cannot write to {folder}: {cause}. Check its free space.") from error
    return number


def blank(store_file: Path) -> None:
    """Empty them all, ahead of a change of key. The newest keeps its name, for `renew`."""
    folder = folder_of(store_file)
    newest = list(published(folder).values())[-1:]
    for file in [*folder.glob("*.db"), *folder.glob("*.partial")]:
        file.write_bytes(b"") if file in newest else file.unlink()


def renew(store_file: Path, key: StoreKey | None) -> None:
    if published(folder_of(store_file)):
        publish(store_file, key, purging=True)


def _write(file: Path, store_file: Path, key: StoreKey | None) -> None:
    partial = file.with_name("next.partial")
    partial.unlink(missing_ok=True)
    with bare_engine(partial, key).connect() as conn:  # what it attaches has the same key
        queries.copy_from(conn, store_file)
    once_free(partial.replace, file)


def _delete(folder: Path, older: list[Path], purging: bool) -> None:
    in_use = {each.name.partition(".")[0] for each in folder.glob("*.pin") if _is_held(each)}
    for file in older if purging else older[: 1 - KEPT]:
        if purging:
            once_free(file.unlink)
        elif file.stem not in in_use:
            with suppress(PermissionError):  # Windows, during a read; the next one takes it
                file.unlink()


def _is_held(pin_file: Path) -> bool:
    try:
        with FileLock(pin_file, timeout=0):
            pass
    except Timeout:
        return True
    pin_file.unlink(missing_ok=True)
    return False


class _Pinned(NamedTuple):
    number: int
    file: Path
    pin: FileLock
    engine: Engine
    searcher: Searcher


class Snapshot(Reader):
    """Sees no later write until `refresh`, unless a purge deletes its generation.

    It holds no transaction between calls, so it holds up no writer and no purge.
    """

    def __init__(self, folder: Path, name: str, like: Searcher) -> None:
        self.name = name
        self._folder = folder
        self._like = like
        self._pinned = self._open(*self._newest())

    @property
    def generation(self) -> int:
        return self._current().number

    def refresh(self) -> bool:
        """Move to the newest generation. Returns whether that is another."""
        number, file = self._newest()
        if moved := number != self._pinned.number:
            self._pinned = self._open(number, file)
        return moved

    def _newest(self) -> tuple[int, Path]:
        if not (files := published(self._folder)):
            raise NotFound("No generation is published yet. Run: satchel memory checkpoint")
        return files.popitem()

    def _open(self, number: int, file: Path) -> _Pinned:
        uri = f"{file.resolve().as_uri()}?mode=ro&immutable=1"
        engine = bare_engine(uri, self._like.key, uri=True)
        searcher = Searcher(self._like.embedder, self._like.graphs, self._like.key)
        with _translated(file):
            return _Pinned(number, file, _pin(file), engine, searcher)

    def _current(self) -> _Pinned:
        if not self._pinned.file.exists():
            self.refresh()
        return self._pinned

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Searcher]]:
        current = self._current()
        with _translated(current.file), current.engine.connect() as conn:
            yield conn, current.searcher


@contextmanager
def _translated(file: Path) -> Iterator[None]:
    try:
        yield
    except driver_errors(OSError) as error:
        cause = cause_of(error)
        raise StoreError(
            f"Cannot read {file}: {cause}. Publish another with: satchel memory checkpoint"
        ) from error
