"""ChatGPT's export: a tree in `mapping`, shown from `current_node` upward."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.chat.payloads import ReplyDetails
from satchel.transfer.conversation import Conversation, Entry, visible_tree
from satchel.transfer.formats import values, widgets
from satchel.transfer.formats.values import as_dict, as_list, as_object, as_text, as_time
from satchel.transfer.reports import Omission, Omissions

_HIDING_FLAGS = (
    "is_visually_hidden_from_conversation",
    "is_user_system_message",
    "is_thinking_preamble_message",
)
_SPOKEN = (None, "text", "audio_transcription")  # the kinds of part that are text
_HIDDEN_CONTENT: dict[str, Omission] = {
    "thoughts": "reasoning",
    "code": "tool_calls",
    "execution_output": "tool_results",
    "user_editable_context": "instructions",
    "model_editable_context": "instructions",
}
_WHOLE_CANVAS = (".*", "^.*$", "(?s).*", r"[\s\S]*")


def matches(record: Mapping[str, Any]) -> bool:
    return "mapping" in record and (
        "current_node" in record
        or any("message" in as_dict(node) for node in as_dict(record["mapping"]).values())
    )


def read(record: Mapping[str, Any], left_out: Omissions) -> Conversation:
    if not isinstance(mapping := record.get("mapping"), dict):
        raise InvalidInput("no mapping")
    nodes = {key: as_dict(node) for key, node in mapping.items()}
    listed_by = {
        as_text(child): key for key in nodes for child in as_list(nodes[key].get("children"))
    }
    started_at = as_time(record.get("create_time"))
    every = [
        _entry(key, as_text(node.get("parent")) or listed_by.get(key), node, left_out)
        for key, node in nodes.items()
    ]
    messages = {key: as_dict(node.get("message")) for key, node in nodes.items()}
    reports = {key for key, each in messages.items() if _report(each) and not _is_spoken(each)}
    entries, leaf = visible_tree(
        _unrepeated(every, reports), as_text(record.get("current_node")), started_at
    )
    return Conversation(
        id=values.id_of(record) or values.id_from_content("chatgpt", mapping),
        entries=entries,
        leaf=leaf,
        fields=values.fields_of(record),
        started_at=started_at,
        updated_at=as_time(record.get("update_time")),
    )


def _entry(key: str, parent: str | None, node: Mapping[str, Any], left_out: Omissions) -> Entry:
    message = as_dict(node.get("message"))
    metadata = as_dict(message.get("metadata"))
    left_out.update(_attached(message))
    if _is_spoken(message):
        role, texts = _role(message), _texts(message)
    else:
        role, texts = "assistant", []
    shown = former = texts
    if role == "assistant":
        former = list(map(widgets.former_text, texts))
        shown = [*_written(texts, metadata, left_out), *_documents(message, left_out)]
    plain, before = values.message(role, shown), values.message(role, former)
    if not (plain or _is_spoken(message)):
        left_out.update(_hidden(message))
    model = as_text(metadata.get("model_slug")) or "chatgpt"
    return Entry(
        key,
        parent,
        plain,
        as_time(message.get("create_time")),
        reply=ReplyDetails(backend=model) if role == "assistant" else None,
        former=None if before == plain else before,
    )


def _unrepeated(entries: Sequence[Entry], reports: Set[str]) -> Iterator[Entry]:
    """A report is stored with each message of its research, and sometimes as a reply too."""
    seen = {entry.plain.get("content") for entry in entries if entry.key not in reports}
    for entry in entries:
        repeats = entry.key in reports and entry.plain.get("content") in seen
        seen.add(entry.plain.get("content"))
        yield replace(entry, plain={}) if repeats else entry


def _role(message: Mapping[str, Any]) -> str:
    return as_text(as_dict(message.get("author")).get("role"))


def _is_spoken(message: Mapping[str, Any]) -> bool:
    """Whether the person saw it: no instructions, reasoning, tool calls or results."""
    kind = as_dict(message.get("content")).get("content_type")
    return (
        _role(message) in ("user", "assistant")
        and message.get("recipient") in (None, "all")
        and message.get("channel") != "analysis"
        and kind in (None, "text", "multimodal_text")
        and not any(as_dict(message.get("metadata")).get(flag) for flag in _HIDING_FLAGS)
    )


def _parts(message: Mapping[str, Any]) -> list[Any]:
    content = as_dict(message.get("content"))
    parts = content.get("parts") or content.get("text")
    return parts if isinstance(parts, list) else [parts]


def _texts(message: Mapping[str, Any]) -> list[str]:
    spoken = (part for part in _parts(message) if as_dict(part).get("content_type") in _SPOKEN)
    return [as_text(part) or as_text(as_dict(part).get("text")) for part in spoken]


def _written(texts: Sequence[str], metadata: Mapping[str, Any], left_out: Omissions) -> list[str]:
    references = as_list(metadata.get("content_references"))
    return [widgets.plain_text(text, references, left_out) for text in texts]


def _documents(message: Mapping[str, Any], left_out: Omissions) -> Iterator[str]:
    """What ChatGPT showed in a frame of its own: a research report, or a canvas."""
    if report := _report(message):
        if _texts(report) != _texts(message) or not _is_spoken(message):
            yield from _written(_texts(report), as_dict(report.get("metadata")), left_out)
    elif any(_app_states(message)):
        left_out["widgets"] += 1
    if as_text(message.get("recipient")).startswith("canmore."):
        yield from _canvas(as_object("".join(_texts(message))), left_out)


def _app_states(message: Mapping[str, Any]) -> list[object]:
    """The latest first."""
    metadata = as_dict(message.get("metadata"))
    app = as_dict(metadata.get("chatgpt_sdk"))
    snapshots = (as_dict(app.get("tool_response_metadata")), metadata)
    return [app.get("widget_state"), *(each.get("venus_widget_state") for each in snapshots)]


def _report(message: Mapping[str, Any]) -> Mapping[str, Any] | None:
    states = map(as_object, filter(None, _app_states(message)))
    reports = (as_object(state.get("report_message")) for state in states)
    return next((each for each in reports if any(_texts(each))), None)


def _canvas(call: Mapping[str, Any], left_out: Omissions) -> Iterator[str]:
    """An edit of a part is a regular expression, which could run for ever, so none is applied."""
    if text := as_text(call.get("content")):
        kind, _, language = as_text(call.get("type")).partition("/")
        yield _fenced(text, language) if kind == "code" else text
    for update in map(as_dict, as_list(call.get("updates"))):
        if update.get("pattern") in _WHOLE_CANVAS:
            yield as_text(update.get("replacement"))
        else:
            left_out["canvas_edits"] += 1


def _fenced(code: str, language: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _attached(message: Mapping[str, Any]) -> Iterator[Omission]:
    """The parts and attachments that are not text. An uploaded picture is listed as both."""
    pointers = ""
    for part in map(as_dict, _parts(message)):
        if part.get("content_type") not in _SPOKEN or "asset_pointer" in part:
            pointers += as_text(part.get("asset_pointer"))
            kind = as_text(part.get("content_type"))
            if "audio" in kind or "video" in kind:
                yield "recordings"
            else:
                yield "pictures" if "image" in kind else "unknown_content"
    for file in map(as_dict, as_list(as_dict(message.get("metadata")).get("attachments"))):
        is_picture = as_text(file.get("mime_type") or file.get("mimeType")).startswith("image/")
        if not (pointers and as_text(file.get("id")) in pointers):
            yield "pictures" if is_picture else "files"


def _hidden(message: Mapping[str, Any]) -> Iterator[Omission]:
    """What a message that is not shown was, unless it is one of the many that hold nothing."""
    content, metadata = as_dict(message.get("content")), as_dict(message.get("metadata"))
    kind, recipient = as_text(content.get("content_type")), message.get("recipient")
    held = [value for key, value in content.items() if key not in ("content_type", "parts")]
    if not any([*held, *_texts(message)]) or kind == "reasoning_recap":
        return
    if _role(message) == "tool":
        yield "tool_results"
    elif recipient not in (None, "all"):
        if recipient != "canmore.update_textdoc":
            yield "tool_calls"
    elif message.get("channel") == "analysis" or metadata.get("is_thinking_preamble_message"):
        yield "reasoning"
    elif kind in ("", "text", "multimodal_text"):
        yield "instructions"
    else:
        yield _HIDDEN_CONTENT.get(kind, "unknown_content")
