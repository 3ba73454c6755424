"""The order of an export's records, and the marks at its two ends."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.chat.records import SessionHeader
from satchel.store import Store
from satchel.transfer.conversation import Conversation
from satchel.transfer.native import memory, progress, session, topic
from satchel.transfer.reports import ExportReport, ImportReport

FORMAT = "satchel"
VERSION = 1


def lines(
    conn: Connection, sessions: Sequence[SessionHeader], report: ExportReport, *, everything: bool
) -> Iterator[str]:
    yield _line("header", {"format": FORMAT, "version": VERSION})
    if everything:
        for topic_record in topic.dump(conn):
            report.topics += 1
            yield _line("topic", topic_record.model_dump())
        for memory_record in memory.dump(conn):
            report.facts += len(memory_record.facts)
            yield _line("memory", memory_record.model_dump())
    for info in sessions:
        session_record = session.dump(conn, info)
        report.sessions += 1
        report.messages += len(session_record.messages)
        yield _line("session", session_record.model_dump())
    if everything:
        for progress_record in progress.dump(conn):
            report.attempts += len(progress_record.attempts)
            yield _line("progress", progress_record.model_dump())
    yield _line("end", {})


class Loader:
    """Reads the records of one file, in which several exports may follow each other."""

    def __init__(
        self, store: Store, report: ImportReport, add: Callable[[Conversation], None]
    ) -> None:
        self._store = store
        self._report = report
        self._add = add
        self._inside = False
        self._fact_ids: dict[str, str] = {}  # from the export's to this store's

    def claims(self, record: Mapping[str, Any]) -> bool:
        """Raises at the header of an export that this version might misread."""
        if record.get("type") == "header" and record.get("format") == FORMAT:
            if (version := record.get("version")) not in (VERSION, str(VERSION)):
                raise InvalidInput(
                    f"It is an export of version {version!r:.20}, and this Satchel reads version "
                    f"{VERSION}. Upgrade Satchel."
                )
            self._inside = True
        if not self._inside and record.get("type") == "session" and "leaf" in record:
            raise InvalidInput("It is part of a Satchel export. Put back the export's first line.")
        return self._inside

    def load(self, record: Mapping[str, Any]) -> None:
        try:
            match record.get("type"):
                case "header":
                    pass
                case "topic":
                    self._report.topics += topic.load(self._store, record)
                case "memory":
                    self._report.facts += memory.load(self._store, record, self._fact_ids)
                case "session":
                    self._add(session.read(record, self._fact_ids))
                case "progress":
                    self._report.attempts += progress.load(self._store, record)
                case "end":
                    self._inside = False
                case other:
                    raise InvalidInput(f"unknown type {other!r:.40}; a newer Satchel may know it")
        except ValidationError as error:
            problem = error.errors()[0]
            raise InvalidInput(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None

    def check_complete(self) -> None:
        if self._inside:
            raise InvalidInput(
                "It is cut off: the last line of the export is missing. Export again."
            )


def _line(kind: str, record: Mapping[str, Any]) -> str:
    # ASCII, which survives any pipe or console, and is the only way to write half an emoji.
    return json.dumps({"type": kind, **record}, default=datetime.isoformat) + "\n"
