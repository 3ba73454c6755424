"""Lists of messages as OpenAI's API takes them. A message is kept whole, with all its keys."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.base.json_records import JsonRecord
from satchel.transfer.conversation import Conversation, Entry
from satchel.transfer.formats import values
from satchel.transfer.formats.values import as_dict, as_list, as_text, as_time
from satchel.transfer.reports import Omissions

MAX_LOOSE_MESSAGES = 1_000_000

_ROLES = {role: role for role in ("system", "developer", "user", "assistant", "tool")}
_ROLES |= {"human": "user", "ai": "assistant", "model": "assistant"}


def matches(record: Mapping[str, Any]) -> bool:
    return any(map(_is_message, as_list(record.get("messages"))))


def read(record: Mapping[str, Any], left_out: Omissions) -> Conversation:
    listed = record["messages"]
    created_at = started_at = _time_of(record)
    entries: list[Entry] = []
    for number, message in enumerate(listed, 1):
        if "role" not in as_dict(message):
            raise InvalidInput(f"message {number} has no role")
        created_at = _time_of(message) or created_at
        role = _ROLES.get(as_text(message["role"]).strip().lower(), message["role"])
        parent = entries[-1].key if entries else None
        entries.append(Entry(str(number), parent, message | {"role": role}, created_at))
    left_out["tool_definitions"] += len(as_list(record.get("tools") or record.get("functions")))
    left_out["instructions"] += bool(record.get("system") or record.get("instructions"))
    return Conversation(
        id=values.id_of(record) or values.id_from_content("imported", listed),
        entries=entries,
        leaf=entries[-1].key,
        fields=values.fields_of(record),
        started_at=started_at,
    )


def gathered(records: Iterable[JsonRecord]) -> Iterator[JsonRecord]:
    """With each run of messages that stand by themselves made into a record with `messages`."""
    run: list[JsonRecord] = []
    for record in records:
        if run and not _continues(run[0], record):
            yield from _conversations(run)
            run = []
        if run or _is_message(record.value):
            run.append(record)
        elif isinstance(record.value, list):
            yield replace(record, value={"messages": record.value})
        else:
            yield record
        if len(run) > MAX_LOOSE_MESSAGES:
            raise InvalidInput(f"It lists over {MAX_LOOSE_MESSAGES:,} messages in a row. Split it.")
    yield from _conversations(run)


def _continues(first: JsonRecord, record: JsonRecord) -> bool:
    """A bad message does too: it must stop its conversation, and not split it in two."""
    return record.list_number == first.list_number and "messages" not in as_dict(record.value)


def _conversations(run: list[JsonRecord]) -> Iterator[JsonRecord]:
    """One, unless the messages say which they belong to."""
    groups: dict[str | None, list[JsonRecord]] = {}
    for record in run:
        keys = {key: as_dict(record.value).get(key) for key in ("conversation_id", "session_id")}
        groups.setdefault(values.id_of(keys), []).append(record)
    for id, group in groups.items():
        value = {"id": id, "messages": [record.value for record in group]}
        flaws = (f"at {record.place}, {record.flaw}" for record in group if record.flaw)
        yield replace(group[0], value=value, flaw=next(flaws, None))


def _is_message(value: object) -> bool:
    return (
        isinstance(value, dict) and "role" in value and bool({"content", "tool_calls"} & {*value})
    )


def _time_of(record: Mapping[str, Any]) -> datetime | None:
    times = (as_time(record.get(key)) for key in ("created_at", "timestamp", "created"))
    return next(filter(None, times), None)
