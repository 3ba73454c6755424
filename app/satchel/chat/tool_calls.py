"""Tool calls and their results: stored in OpenAI's shape, and paired up for a prompt."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.chat.records import Message, Node
from satchel.chat.sessions import SessionEditor
from satchel.prompt.layout import TOOL_RESULT_LEAD
from satchel_models.backend import PromptMessage, ToolCall


def as_plain(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


def calls_of(message: Message) -> list[ToolCall]:
    """Those that can be read, since an import or an application may have stored anything."""
    calls = {}
    for call in message.tool_calls:
        match call:
            case {"id": str(id), "function": {"name": str(name), **function}}:
                calls[id] = ToolCall(id, name, _as_text(function.get("arguments") or {}))
    return list(calls.values())


def told_calls(message: Message) -> list[str]:
    return [f"Calls {call.name}({call.arguments})" for call in calls_of(message)]


def text_with_calls(message: Message) -> str:
    """A message for a reader. A result that was stored as a JSON value is spelled out."""
    if message.role == "tool" and not _is_text(content := message.extra.get("content")):
        return _as_text(content)
    return "\n".join(filter(None, [message.content, *told_calls(message)]))


def replay(turn: Sequence[Message]) -> Iterator[PromptMessage]:
    """Providers refuse a call without its result, and a result without its call.

    So the first is left out, and the second is told as plain text, after the results that match.
    """
    for index, message in enumerate(turn):
        if message.role == "tool":
            continue
        results = list(takewhile(lambda each: each.role == "tool", turn[index + 1 :]))
        calls = calls_of(message) if message.role == "assistant" else []
        answers, strays = _paired(calls, results)
        if message.role == "assistant":
            answered = tuple(call for call in calls if call.id in answers)
            yield PromptMessage("assistant", message.content, answered)
            for call in answered:
                result = text_with_calls(answers[call.id])
                yield PromptMessage("tool", result, tool_call_id=call.id)
        else:
            yield PromptMessage("user", message.content)
        for stray in strays:
            yield PromptMessage("user", f"{TOOL_RESULT_LEAD} {text_with_calls(stray)}")


def add_results(session: SessionEditor, results: Sequence[dict[str, Any]]) -> Node:
    """Store results for the calls with which the session ends. Returns the last."""
    leaf, awaited = session.leaf, _open_calls(session)
    for number, result in enumerate(results, 1):
        if (id := result.get("tool_call_id")) not in awaited:
            raise InvalidInput(
                f"No call with the tool_call_id {str(id)[:80]!r} awaits a result. "
                f"Those that do are: {', '.join(awaited) or 'none'}."
            )
        awaited.remove(id)
        session.withdraw_queued(leaf)
        leaf = session.append(result, leaf, asks=number == len(results))
    assert leaf
    return leaf


def _open_calls(session: SessionEditor) -> list[str]:
    results: list[Message] = []
    message = session.message(session.leaf_id)
    while message and message.role == "tool":
        results.insert(0, message)
        message = session.message(message.parent_id)
    calls = calls_of(message) if message else []
    answers, _ = _paired(calls, results)
    return [call.id for call in calls if call.id not in answers]


def _paired(
    calls: Sequence[ToolCall], results: Sequence[Message]
) -> tuple[dict[str, Message], list[Message]]:
    """Each call's result, and those of no call. One without an id answers the first open call."""
    awaited, answers, strays = [call.id for call in calls], {}, []
    for result in results:
        if (id := result.extra.get("tool_call_id") or next(iter(awaited), None)) in awaited:
            awaited.remove(id)
            answers[str(id)] = result
        else:
            strays.append(result)
    return answers, strays


def _is_text(content: object) -> bool:
    """Whether it is absent, as a string is from `extra`, or OpenAI's list of parts."""
    parts = content if isinstance(content, list) else ()
    return content is None or any(isinstance(p, dict) and p.get("type") == "text" for p in parts)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
