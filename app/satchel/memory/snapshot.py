"""A reader that stays on one generation."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from satchel.base.errors import NotFound, StoreError
from satchel.memory import generations
from satchel.memory.reader import Reader
from satchel.search import Searcher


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
        if not (published := generations.published(self._folder)):
            raise NotFound("No generation is published yet. Run: satchel memory checkpoint")
        return published.popitem()

    def _open(self, number: int, file: Path) -> _Pinned:
        uri = f"{file.resolve().as_uri()}?mode=ro&immutable=1"
        engine = create_engine(
            "sqlite://", poolclass=NullPool, creator=lambda: sqlite3.connect(uri, uri=True)
        )
        searcher = Searcher(self._like.embedder, self._like.graphs)
        with _translated(file):
            return _Pinned(number, file, generations.pin(file), engine, searcher)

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
    except (OSError, sqlite3.Error, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StoreError(
            f"Cannot read {file}: {cause}. Publish another with: satchel memory checkpoint"
        ) from error
