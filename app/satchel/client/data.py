"""`app.data`. Each verb loads its code when it is called, so that opening a home stays quick."""

import os
from collections.abc import Callable, Iterable
from io import BufferedRandom
from pathlib import Path
from typing import Literal, TextIO

from satchel.base.errors import InvalidInput
from satchel.base.places import as_path
from satchel.store import Store, queries
from satchel.transfer.reports import ExportReport, ImportReport


class Data:
    def __init__(self, store: Callable[[], Store], home: Path) -> None:
        self._store = store
        self._home = home

    def import_(
        self,
        *paths: str | os.PathLike[str] | BufferedRandom,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> ImportReport:
        """Add what these files, ZIPs or folders hold and this store lacks. Removes nothing.

        `progress` gets a file's name, the bytes read and its size. Raises `InvalidInput` only
        when nothing could be read; the report names whatever else was left out.
        """
        from satchel.transfer.importer import Importer

        if not paths:
            raise InvalidInput("Name at least one file or folder to import.")
        store = self._store()
        given = [each if isinstance(each, BufferedRandom) else as_path(each) for each in paths]
        report = Importer(store, progress).run(given)
        store.lull()
        return report

    def export(
        self,
        file: str | os.PathLike[str] | TextIO,
        *,
        format: Literal["jsonl", "markdown"] = "jsonl",
        sessions: Iterable[str] | None = None,
    ) -> ExportReport:
        """Write one snapshot of everything, or of these sessions alone, to a path or a stream."""
        from satchel.transfer import exporter

        report = ExportReport()
        with self._store().read() as conn:
            pieces = exporter.pieces(conn, format, sessions, report)
            if isinstance(file, str | os.PathLike):
                exporter.write_file(as_path(file), self._home, pieces)
            else:
                exporter.write_stream(file, pieces)
        return report

    def draft_key(self) -> bytes:
        """32 bytes that only this store holds, for a front end to encrypt its drafts with."""
        with self._store().read() as conn:
            return queries.draft_key(conn)

    def backup(self, path: str | os.PathLike[str]) -> Path:
        """Copy the store in use to one file, while any process goes on writing to it.

        The copy of a locked store opens with the passphrase that it has now.
        """
        from satchel.transfer import exporter

        db, target = self._store().db, as_path(path)
        db.check()  # or a damaged store would replace the last good backup
        with exporter.replacing(target, self._home) as temporary:
            db.copy_to(temporary)
        return target
