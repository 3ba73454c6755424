"""ChatGPT's export: a tree in `mapping`, shown from `current_node` upward."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.chat.payloads import ReplyDetails
from satchel.transfer.conversation import Conversation, Entry, visible_tree
from satchel.transfer.formats import values
from satchel.transfer.formats.values import as_dict, as_list, as_text, as_time

_HIDING_FLAGS = (
    "is_visually_hidden_from_conversation",
    "is_user_system_message",
    "is_thinking_preamble_message",
)
# A kind and its arguments, which ChatGPT's own page draws as a citation, a name or a card.
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201")
_CITATION = "【\\d+(?::\\d+)?†[^【】]*】"
_GONE = "\ue206"
_SPACE_BEFORE_GONE = re.compile(f"(?<=\\S) {_GONE}+(?![\\w{_GONE}])")
_MARKS = re.compile("[\ue200-\ue206]")


def matches(record: Mapping[str, Any]) -> bool:
    return "mapping" in record and (
        "current_node" in record
        or any("message" in as_dict(node) for node in as_dict(record["mapping"]).values())
    )


def read(record: Mapping[str, Any]) -> Conversation:
    if not isinstance(mapping := record.get("mapping"), dict):
        raise InvalidInput("no mapping")
    nodes = {key: as_dict(node) for key, node in mapping.items()}
    listed_by = {
        as_text(child): key for key in nodes for child in as_list(nodes[key].get("children"))
    }
    started_at = as_time(record.get("create_time"))
    entries, leaf = visible_tree(
        (
            _entry(key, as_text(node.get("parent")) or listed_by.get(key), node)
            for key, node in nodes.items()
        ),
        as_text(record.get("current_node")),
        started_at,
    )
    return Conversation(
        id=values.id_of(record) or values.id_from_content("chatgpt", mapping),
        entries=entries,
        leaf=leaf,
        fields=values.fields_of(record),
        started_at=started_at,
        updated_at=as_time(record.get("update_time")),
    )


def _entry(key: str, parent: str | None, node: Mapping[str, Any]) -> Entry:
    message = as_dict(node.get("message"))
    plain = _shown(message)
    model = as_text(as_dict(message.get("metadata")).get("model_slug")) or "chatgpt"
    reply = ReplyDetails(backend=model) if plain.get("role") == "assistant" else None
    return Entry(key, parent, plain, as_time(message.get("create_time")), reply=reply)


def _shown(message: Mapping[str, Any]) -> dict[str, Any]:
    """What the person saw: no instructions, reasoning, tool calls or results."""
    role, content = as_dict(message.get("author")).get("role"), as_dict(message.get("content"))
    if (
        role not in ("user", "assistant")
        or message.get("recipient") not in (None, "all")
        or message.get("channel") == "analysis"
        or content.get("content_type") not in (None, "text", "multimodal_text")
        or any(as_dict(message.get("metadata")).get(flag) for flag in _HIDING_FLAGS)
    ):
        return {}
    parts = content.get("parts") or content.get("text")
    texts = map(_text_of, parts if isinstance(parts, list) else [parts])
    return values.message(role, map(_without_widgets, texts) if role == "assistant" else texts)


def _text_of(part: object) -> str:
    spoken = as_dict(part).get("content_type") in (None, "text", "audio_transcription")
    return as_text(part) or (as_text(as_dict(part).get("text")) if spoken else "")


def _without_widgets(text: str) -> str:
    marked = re.sub(_CITATION, _GONE, _WIDGET.sub(_widget_text, text))
    return _MARKS.sub("", _SPACE_BEFORE_GONE.sub("", marked))


def _widget_text(widget: re.Match[str]) -> str:
    match widget[1].split("\ue202"):
        case [kind, details] if kind.endswith("entity"):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                return as_text(json.loads(details)[1])
        case ["url" | "video", label, *_]:
            return label
    return _GONE
