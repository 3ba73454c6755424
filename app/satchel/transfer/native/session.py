"""A session: its whole tree of messages, and its fields."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import StrictBool
from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.chat.ops import ReplyDetails
from satchel.chat.queries import SessionView
from satchel.chat.records import SessionHeader, Stored
from satchel.store.ops import Id, Name
from satchel.transfer.conversation import Conversation, Entry, parents_first
from satchel.transfer.native.shape import Shape, Time


class MessageRecord(Shape):
    id: Id
    parent: Id | None
    created_at: Time
    status: Literal["complete", "truncated", "interrupted"]
    message: Any  # as `sessions.load` gives it
    reply: ReplyDetails | None = None


class SessionRecord(Shape):
    id: Name
    started_at: Time
    updated_at: Time
    local_only: StrictBool
    fields: dict[Name, Any]
    leaf: Id | None
    messages: list[MessageRecord]


def dump(conn: Connection, info: SessionHeader) -> SessionRecord:
    session = SessionView(conn, info.id)
    return SessionRecord(
        id=info.id,
        started_at=info.started_at,
        updated_at=info.updated_at,
        local_only=info.local_only,
        fields=session.fields(),
        leaf=session.leaf_id,
        messages=[_message_record(each) for each in session.stored_tree()],
    )


def read(value: Mapping[str, Any], fact_ids: Mapping[str, str]) -> Conversation:
    record = SessionRecord.model_validate(value)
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


def _message_record(stored: Stored) -> MessageRecord:
    message = stored.message
    details = {key: getattr(message, key) for key in ReplyDetails.__annotations__}
    reply: Any = {key: value for key, value in details.items() if value or value == 0}
    return MessageRecord(
        id=message.id,
        parent=message.parent_id,
        created_at=message.created_at,
        status="complete" if message.status == "queued" else message.status,  # a device's own
        message=stored.plain,
        reply=reply or None,
    )


def _entry(record: MessageRecord, fact_ids: Mapping[str, str]) -> Entry:
    reply = record.reply
    if reply and "fact_ids" in reply:
        reply = {**reply, "fact_ids": [fact_ids.get(id, id) for id in reply["fact_ids"]]}
    return Entry(record.id, record.parent, record.message, record.created_at, record.status, reply)
