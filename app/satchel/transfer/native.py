"""Satchel's own export: JSON lines, between a header with the version and an end mark.

A type of record comes after those that it refers to.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.chat.payloads import ReplyDetails
from satchel.chat.queries import SessionView
from satchel.chat.records import SessionHeader, Stored
from satchel.memory import exports, inputs
from satchel.memory import queries as memories
from satchel.memory.editor import edit
from satchel.memory.records import Listing, to_wire
from satchel.store import Store
from satchel.transfer import schema, study
from satchel.transfer.conversation import Conversation, Entry, parents_first
from satchel.transfer.reports import ExportReport, ImportReport

FORMAT = "satchel"
VERSION = 1


def lines(
    conn: Connection, sessions: Sequence[SessionHeader], report: ExportReport, *, everything: bool
) -> Iterator[str]:
    yield _line("header", {"format": FORMAT, "version": VERSION})
    if everything:
        for topic_record in study.dump_topics(conn):
            report.topics += 1
            yield _line("topic", topic_record.model_dump())
        for memory_record in _dump_memories(conn):
            report.facts += len(memory_record.facts)
            yield _line("memory", memory_record.model_dump())
    for info in sessions:
        session_record = _dump_session(conn, info)
        report.sessions += 1
        report.messages += len(session_record.messages)
        yield _line("session", session_record.model_dump())
    if everything:
        for progress_record in study.dump_progress(conn):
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
                    self._report.topics += study.load_topic(self._store, record)
                case "memory":
                    self._report.facts += _load_memory(self._store, record, self._fact_ids)
                case "session":
                    self._add(_read_session(record, self._fact_ids))
                case "progress":
                    self._report.attempts += study.load_progress(self._store, record)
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


def _dump_memories(conn: Connection) -> Iterator[schema.MemoryRecord]:
    for listing in memories.listings(conn):
        records = exports.export(conn, listing.db, True)
        uids = {fact.id: fact.uid for fact in memories.history(conn, listing.db)}
        if records or _is_described(listing):
            yield schema.MemoryRecord(
                name=listing.db,
                description=listing.description,
                tags=listing.tags,
                owner=listing.owner,
                facts=[r | {"uid": uids[r["id"]]} for r in records if r["kind"] == "fact"],
                edges=[r for r in records if r["kind"] == "edge"],
            )


def _load_memory(store: Store, value: Mapping[str, Any], fact_ids: dict[str, str]) -> int:
    """Returns how many facts are new, and notes in `fact_ids` what each is called here."""
    record = schema.MemoryRecord.model_validate(value)
    db = inputs.check_db("db", record.name)
    listing = inputs.check_listing(record.description, record.tags, record.owner)
    try:
        checked = exports.read([*record.facts, *record.edges])
    except InvalidInput as error:  # the rest of the file is still imported
        raise InvalidInput(str(error).removesuffix(" Nothing was imported.")) from None
    with edit(store, db) as editor:
        described = [each.db for each in memories.listings(editor.conn) if _is_described(each)]
        if any(listing.values()) and db not in described:
            editor.describe(listing)
        added = exports.load(editor, checked).facts
        held = {
            (fact.text, fact.entity, to_wire(fact.valid_from)): fact.uid
            for fact in memories.history(editor.conn, db)
        }
    for given, each in zip(record.facts, checked, strict=False):
        if isinstance(each, exports.FactRecord) and (
            uid := held.get((each.draft.text, each.draft.entity, each.draft.valid_from))
        ):
            fact_ids[str(given.get("uid"))] = uid
    return added


def _is_described(listing: Listing) -> bool:
    return bool(listing.description or listing.tags or listing.owner)


def _dump_session(conn: Connection, info: SessionHeader) -> schema.SessionRecord:
    session = SessionView(conn, info.id)
    return schema.SessionRecord(
        id=info.id,
        started_at=info.started_at,
        updated_at=info.updated_at,
        local_only=info.local_only,
        fields=session.fields(),
        leaf=session.leaf_id,
        messages=[_message_record(each) for each in session.stored_tree()],
    )


def _read_session(value: Mapping[str, Any], fact_ids: Mapping[str, str]) -> Conversation:
    record = schema.SessionRecord.model_validate(value)
    entries = parents_first((_entry(each, fact_ids) for each in record.messages), record.leaf)
    if len(entries) < len(record.messages):
        raise InvalidInput("two of its messages have the same id")
    lost = record.leaf and entries and all(entry.key != record.leaf for entry in entries)
    return Conversation(
        id=record.id,
        entries=entries,
        leaf=entries[-1].key if lost else record.leaf,
        fields={key: value for key, value in record.fields.items() if value is not None},
        started_at=record.started_at,
        updated_at=record.updated_at,
        local_only=record.local_only,
    )


def _message_record(stored: Stored) -> schema.MessageRecord:
    message = stored.message
    details = {key: getattr(message, key) for key in ReplyDetails.__annotations__}
    reply: Any = {key: value for key, value in details.items() if value or value == 0}
    if not message.breaks:
        reply.pop("backends", None)
    reply = {key: value for key, value in reply.items() if value is not False or key == "grounded"}
    return schema.MessageRecord(
        id=message.id,
        parent=message.parent_id,
        created_at=message.created_at,
        status="complete" if message.status == "queued" else message.status,  # a device's own
        message=stored.plain,
        reply=reply or None,
        device=message.device,
    )


def _entry(record: schema.MessageRecord, fact_ids: Mapping[str, str]) -> Entry:
    reply = record.reply
    if reply and "fact_ids" in reply:
        reply = {**reply, "fact_ids": [fact_ids.get(id, id) for id in reply["fact_ids"]]}
    place = (record.id, record.parent)
    return Entry(*place, record.message, record.created_at, record.status, reply, record.device)
