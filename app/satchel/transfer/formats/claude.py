"""Claude's export: `chat_messages`, a tree where they name their parents and else a list."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.chat.payloads import ReplyDetails
from satchel.transfer.conversation import Conversation, Entry, visible_tree
from satchel.transfer.formats import values
from satchel.transfer.formats.values import as_dict, as_list, as_text, as_time
from satchel.transfer.reports import Omission, Omissions

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_PARENT = "parent_message_uuid"
_PLACEHOLDER = re.compile(r"```\s*This block is not supported[^`]*```")
_SPOKEN = ("text", "voice_note")
_OMITTED: dict[str, Omission] = {
    "thinking": "reasoning",
    "redacted_thinking": "reasoning",
    "tool_use": "tool_calls",
    "tool_result": "tool_results",
    "image": "pictures",
    "document": "files",
}
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic")

MANIFEST_HINT = (
    "It is the manifest of a Claude export, which holds only links. Open it in a text editor. In a "
    "browser that is signed in to Claude, open the export_url of each conversations file, and then "
    "import those ZIPs, such as conversations-000.zip. Each link works only once."
)


def matches(record: Mapping[str, Any]) -> bool:
    return "chat_messages" in record


def is_manifest(record: Mapping[str, Any]) -> bool:
    return any("export_url" in as_dict(each) for each in as_list(record.get("data_files")))


def read(record: Mapping[str, Any], left_out: Omissions) -> Conversation:
    if not isinstance(listed := record.get("chat_messages"), list):
        raise InvalidInput("no chat_messages")
    messages = [as_dict(each) for each in listed]
    for message in messages:
        _count_omissions(message, left_out)
    started_at = as_time(record.get("created_at"))
    entries, leaf = visible_tree(
        _entries(messages),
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
        role = _role(message)
        plain = values.message(role, _texts(message)) if role else {}
        reply = ReplyDetails(backend="claude") if role == "assistant" else None
        yield Entry(key, parent, plain, as_time(message.get("created_at")), reply=reply)
        previous = key


def _role(message: Mapping[str, Any]) -> str | None:
    return _ROLES.get(as_text(message.get("sender")).lower())


def _texts(message: Mapping[str, Any]) -> Iterator[str]:
    blocks = [as_dict(block) for block in as_list(message.get("content"))]
    spoken = [block for block in blocks if block.get("type") in _SPOKEN]
    texts = [as_text(block.get("text")) for block in spoken]
    # `text` stands in for blocks that are missing or unknown, but has any reasoning mixed in.
    if not any(texts) and all(block.get("type") != "thinking" for block in blocks):
        texts = [as_text(message.get("text")) or as_text(message.get("content"))]
    for text in texts:
        pieces = _PLACEHOLDER.split(text)
        yield from (piece.strip("\n") for piece in pieces) if len(pieces) > 1 else pieces
    for attachment in as_list(message.get("attachments")):
        yield as_text(as_dict(attachment).get("extracted_content"))


def _count_omissions(message: Mapping[str, Any], left_out: Omissions) -> None:
    if not _role(message):
        left_out["unknown_content"] += 1
        return
    blocks = [as_dict(block) for block in as_list(message.get("content"))]
    for block in blocks:
        if (kind := as_text(block.get("type"))) in _SPOKEN:
            left_out["citations"] += len(as_list(block.get("citations")))
        elif kind == "tool_use" and block.get("name") == "artifacts":
            left_out["artifacts"] += 1
        elif kind != "token_budget":  # which holds nothing
            left_out[_OMITTED.get(kind, "unknown_content")] += 1
    if not blocks:
        left_out["unknown_content"] += len(_PLACEHOLDER.findall(as_text(message.get("text"))))
    attached = [as_dict(each) for each in as_list(message.get("attachments"))]
    left_out["files"] += sum(not each.get("extracted_content") for each in attached)
    named = [each.get("file_name") for each in attached]
    for file in map(as_dict, as_list(message.get("files_v2") or message.get("files"))):
        if (name := as_text(file.get("file_name"))) not in named:
            is_picture = file.get("file_kind") == "image" or name.lower().endswith(_PICTURES)
            left_out["pictures" if is_picture else "files"] += 1
