"""Export and import. The records are a superset of those of plugmem's JSONL export."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.json_records import BrokenJson, JsonRecords
from satchel.base.text import decode_stream
from satchel.memory import inputs, queries
from satchel.memory.editor import MemoryEditor
from satchel.memory.records import Imported, to_wire

_FIX = "Give one JSON object a line, or a list."
_DERIVED = ("uid", "conflicts", "score")
_LIKE_SECONDS = range(10**9, 10**10)  # 2001 to 2286; as milliseconds, early 1970


@dataclass(frozen=True, slots=True)
class FactRecord:
    draft: inputs.NewFact
    id: int | str | None  # in the file
    revises: int | str | None
    recorded_at: int | None
    valid_to: int | None
    local_only: bool
    uid: str | None  # where it came from; only the export of a whole store has that


@dataclass(frozen=True, slots=True)
class EdgeRecord:
    edge: tuple[str, str, str]
    provenance: int | str | None
    valid_from: int | None
    valid_to: int | None
    local_only: bool


def export(conn: Connection, db: str, history: bool) -> list[dict[str, Any]]:
    held = [fact for fact in queries.history(conn, db) if history or fact.state == "open"]
    # On import, the last side of a conflict becomes the current one.
    held.sort(key=lambda fact: fact.state == "open" and bool(fact.conflicts) and history)
    edges = [edge for edge in queries.edges(conn, db) if history or edge.valid_to is None]
    return [
        {"kind": kind} | {key: value for key, value in to_wire(each).items() if key not in _DERIVED}
        for kind, group in (("fact", held), ("edge", edges))
        for each in group
    ]


def read(data: object) -> list[FactRecord | EdgeRecord]:
    placed: Iterable[tuple[str, object]]
    if isinstance(data, str | bytes):
        placed = _parse(data)
    else:
        listed = inputs.check_list("data", data, inputs.MAX_BATCH)
        placed = ((f"record {place}", each) for place, each in enumerate(listed, 1))
    records = []
    for place, value in placed:
        try:
            records.append(_record(value))
        except InvalidInput as error:
            raise InvalidInput(f"data, {place}: {error} Nothing was imported.") from None
    return records


def load(editor: MemoryEditor, records: Sequence[FactRecord | EdgeRecord]) -> Imported:
    """What the memory already holds is skipped, so that importing twice does no harm."""
    uids: dict[object, str] = {}
    added = _load_facts(editor, [each for each in records if isinstance(each, FactRecord)], uids)
    linked = _load_edges(editor, [each for each in records if isinstance(each, EdgeRecord)], uids)
    return Imported(added, linked, len(records) - added - linked)


def _parse(data: str | bytes) -> Iterator[tuple[str, object]]:
    """Each record with its place, for messages. A list stands for the records in it."""
    if len(data) > inputs.MAX_IMPORT_BYTES:
        raise InvalidInput(
            f"data is over the limit of {inputs.MAX_IMPORT_BYTES >> 20} MiB. Split it by lines."
        )
    try:
        for record in JsonRecords([data] if isinstance(data, str) else decode_stream([data])):
            if record.flaw:
                raise InvalidInput(f"data, {record.place}: {record.flaw}. {_FIX}")
            yield record.place, record.value
    except BrokenJson as error:
        raise InvalidInput(f"data: {error}. {_FIX}") from None


def _load_facts(
    editor: MemoryEditor, records: Sequence[FactRecord], uids: dict[object, str]
) -> int:
    held: dict[tuple[object, ...], list[str]] = {}
    for fact in queries.history(editor.conn, editor.db):
        for start in (None, to_wire(fact.valid_from)):
            held.setdefault((fact.text, fact.entity, start), []).append(fact.uid)
    added = 0
    for record in records:
        draft = record.draft
        if same := held.get((draft.text, draft.entity, draft.valid_from)):
            uid = same.pop()
        else:
            revises = uids.get(record.revises)
            uid = editor.add(
                draft,
                record.local_only,
                revises=revises,
                recorded_at=record.recorded_at,
                uid=_shared_uid(editor, record, revises),
            )
            if record.valid_to is not None:
                editor.close(uid, record.valid_to, record.local_only)
            if revises:  # it may have come with an earlier export, while it was still open
                editor.close_if_open(revises, draft.valid_from)
            added += 1
        if record.id is not None:
            uids[record.id] = uid
    return added


def _shared_uid(editor: MemoryEditor, record: FactRecord, revises: str | None) -> str | None:
    """The id that every device gives this record, so that their imports merge into one fact.

    Ids outlive a purge. Without the record's own id as a salt, this one would betray its text.
    """
    if record.uid is None or record.recorded_at is None or record.local_only:
        return None
    content = [record.uid, editor.db, astuple(record.draft), record.recorded_at, revises]
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    uid = record.uid[:16] + digest[:16]  # the first half keeps a run of ids together in indexes
    return None if queries.was_used(editor.conn, uid) else uid  # or it would stay forgotten


def _load_edges(
    editor: MemoryEditor, records: Sequence[EdgeRecord], uids: Mapping[object, str]
) -> int:
    held = Counter(
        ((edge.src, edge.rel, edge.dst), to_wire(edge.valid_from))
        for edge in queries.edges(editor.conn, editor.db)
    )
    added = 0
    for record in records:
        if held[record.edge, record.valid_from]:
            held[record.edge, record.valid_from] -= 1
            continue
        fact = uids.get(record.provenance)
        if editor.link(*record.edge, record.local_only, at=record.valid_from, fact=fact):
            added += 1
            if record.valid_to is not None:
                editor.unlink(*record.edge, at=record.valid_to)
    return added


def _record(value: object) -> FactRecord | EdgeRecord:
    if not isinstance(value, Mapping):
        raise InvalidInput('A record must be an object such as {"text": "..."}.')
    get = value.get

    def time(field: str) -> int | None:
        return None if get(field) is None else inputs.check_time(field, get(field))

    def id(field: str) -> int | str | None:
        if isinstance(found := get(field), float) and found.is_integer():
            return int(found)
        if not isinstance(found, int | str | None):
            raise InvalidInput(f"{field} must be a whole number or a string.")
        return found

    local_only = inputs.check_flag("local_only", get("local_only", False))
    if get("kind") == "edge":
        edge = inputs.check_edge(get("src"), get("rel"), get("dst"))
        return EdgeRecord(edge, id("provenance"), time("valid_from"), time("valid_to"), local_only)
    if get("kind", "fact") != "fact":
        raise InvalidInput('kind must be "fact" or "edge".')
    if "text" not in value:
        raise InvalidInput("text is missing.")
    recorded_at, valid_from = time("recorded_at"), time("valid_from")
    if recorded_at is not None and recorded_at in _LIKE_SECONDS:
        raise InvalidInput(
            f"recorded_at {recorded_at} looks like seconds. Give every time in milliseconds."
        )
    start = recorded_at if valid_from is None else valid_from
    given = {field: get(field) for field in ("text", "entity", "tags", "links", "metadata")}
    draft = inputs.new_fact(**given, valid_from=start)
    uid = get("uid") if inputs.is_uid(get("uid")) else None
    end = time("valid_to")
    return FactRecord(draft, id("id"), id("revises"), recorded_at, end, local_only, uid)
