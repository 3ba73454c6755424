"""A reader that stays on one generation."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from satchel.errors import NotFound, StoreError
from satchel.memory import generations
from satchel.memory.reader import Reader
from satchel.memory.search import Searcher


class Snapshot(Reader):
    """Sees no later write until `refresh`, unless a purge deletes its generation.

    It holds no file or transaction between calls, so it holds up no writer and no deletion.
    """

    def __init__(self, folder: Path, name: str, like: Searcher) -> None:
        self.name = name
        self._folder = folder
        self._like = like
        self._pinned = self._newest()

    @property
    def generation(self) -> int:
        return self._current()[0]

    def refresh(self) -> bool:
        """Move to the newest generation. Returns whether that is another."""
        newest = self._newest()
        if moved := newest[0] != self._pinned[0]:
            self._pinned = newest
        return moved

    def _newest(self) -> tuple[int, Path, Searcher]:
        if not (published := generations.published(self._folder)):
            raise NotFound("No generation is published yet. Run: satchel memory checkpoint")
        return (*published.popitem(), Searcher(self._like.embedder, self._like.graphs))

    def _current(self) -> tuple[int, Path, Searcher]:
        if not self._pinned[1].exists():
            self.refresh()
        return self._pinned

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Searcher]]:
        _, file, searcher = self._current()
        uri = f"{file.resolve().as_uri()}?mode=ro&immutable=1"
        engine = create_engine(
            "sqlite://", poolclass=NullPool, creator=lambda: sqlite3.connect(uri, uri=True)
        )
        try:
            with engine.connect() as conn:
                yield conn, searcher
        except (sqlite3.Error, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise StoreError(
                f"Cannot read {file}: {cause}. Publish another with: satchel memory checkpoint"
            ) from error
