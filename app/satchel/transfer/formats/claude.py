"""Claude's export: `chat_messages`, a tree where they name their parents and else a list."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.chat.payloads import ReplyDetails
from satchel.transfer.conversation import Conversation, Entry, visible_tree
from satchel.transfer.formats import values
from satchel.transfer.formats.values import as_dict, as_list, as_text, as_time

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_PARENT = "parent_message_uuid"
_PLACEHOLDER = re.compile(r"```\s*This block is not supported[^`]*```")


def matches(record: Mapping[str, Any]) -> bool:
    return "chat_messages" in record


def read(record: Mapping[str, Any]) -> Conversation:
    if not isinstance(listed := record.get("chat_messages"), list):
        raise InvalidInput("no chat_messages")
    started_at = as_time(record.get("created_at"))
    entries, leaf = visible_tree(
        _entries([as_dict(each) for each in listed]),
        as_text(record.get("current_leaf_message_uuid")),
        started_at,
    )
    return Conversation(
        id=values.id_of(record) or values.id_from_content("claude", listed),
        entries=entries,
        leaf=leaf,
        fields=values.fields_of(record),
        started_at=started_at,
        updated_at=as_time(record.get("updated_at")),
    )


def _entries(messages: Sequence[Mapping[str, Any]]) -> Iterator[Entry]:
    is_tree = any(message.get(_PARENT) for message in messages)
    previous = None
    for position, message in enumerate(messages):
        key = as_text(message.get("uuid")) if is_tree else ""
        key = key or f"#{position}"
        parent = as_text(message[_PARENT]) if is_tree and _PARENT in message else previous
        role = _ROLES.get(as_text(message.get("sender")).lower())
        plain = values.message(role, _texts(message)) if role else {}
        reply = ReplyDetails(backend="claude") if role == "assistant" else None
        yield Entry(key, parent, plain, as_time(message.get("created_at")), reply=reply)
        previous = key


def _texts(message: Mapping[str, Any]) -> Iterator[str]:
    blocks = [as_dict(block) for block in as_list(message.get("content"))]
    spoken = [block for block in blocks if block.get("type") in ("text", "voice_note")]
    texts = [as_text(block.get("text")) for block in spoken]
    # `text` stands in for blocks that are missing or unknown, but has any reasoning mixed in.
    if not any(texts) and all(block.get("type") != "thinking" for block in blocks):
        texts = [as_text(message.get("text")) or as_text(message.get("content"))]
    for text in texts:
        pieces = _PLACEHOLDER.split(text)
        yield from (piece.strip("\n") for piece in pieces) if len(pieces) > 1 else pieces
    for attachment in as_list(message.get("attachments")):
        yield as_text(as_dict(attachment).get("extracted_content"))
