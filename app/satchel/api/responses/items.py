"""The items of a request's input, as the messages that a session stores."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from satchel.base.limits import check_name

Plain = dict[str, Any]

_ROLES = ("system", "developer", "user", "assistant")
_SHAPES = {
    "message": f"a role ({', '.join(_ROLES)}) and content",
    "function_call": "call_id, name and arguments as strings",
    "function_call_output": "call_id and output",
    "item_reference": "an id",
}


class ItemReference(NamedTuple):
    id: str


def read_item(item: object) -> Plain | ItemReference | None:
    """None for reasoning, which no prompt repeats. Labels such as `id` and `status` are dropped."""
    if not isinstance(item, dict):
        raise ValueError('an item must be an object, such as {"role": "user", "content": "Hi"}')
    is_reference = "id" in item and "role" not in item
    kind = item.get("type") or ("item_reference" if is_reference else "message")
    match kind, item:
        case "message", {"role": role, "content": content} if role in _ROLES:
            return {"role": role, "content": _text(content)}
        case "function_call", {"call_id": str(id), "name": str(name), "arguments": str(arguments)}:
            function = {"name": check_name("name", name), "arguments": arguments}
            call = {"id": check_name("call_id", id), "type": "function", "function": function}
            return {"role": "assistant", "content": "", "tool_calls": [call]}
        case "function_call_output", {"call_id": str(id), "output": output}:
            id = check_name("call_id", id)
            return {"role": "tool", "content": _text(output), "tool_call_id": id}
        case "item_reference", {"id": str(id)}:
            return None if id.startswith("rs_") else ItemReference(id)
        case "reasoning", _:
            return None
        case str(), _ if kind in _SHAPES:
            raise ValueError(f"a {kind} item needs {_SHAPES[kind]}")
    raise ValueError(
        f"an item of type {str(kind)[:40]!a} is not supported. Send messages and function calls."
    )


def merged(messages: Iterable[Plain]) -> list[Plain]:
    """A reply's text and each of its calls are items of their own, but one message."""
    thread: list[Plain] = []
    for message in messages:
        pair = [*thread[-1:], message]
        calls = {call["id"]: call for each in pair for call in each.get("tool_calls", ())}
        if calls and [each["role"] for each in pair] == ["assistant", "assistant"]:
            text = "\n".join(dict.fromkeys(each["content"] for each in pair if each["content"]))
            thread[-1] = {"role": "assistant", "content": text, "tool_calls": [*calls.values()]}
        else:
            thread.append(message)
    return thread


def _text(content: object) -> str:
    match content:
        case str():
            return content
        case list():
            return "\n".join(map(_text_of_part, content))
    raise ValueError("content and output must be a string, or a list of text parts")


def _text_of_part(part: object) -> str:
    match part:
        case {"type": "input_text" | "output_text" | "text", "text": str(text)}:
            return text
        case {"type": "refusal", "refusal": str(text)}:
            return text
        case {"type": str(kind)} if not kind.endswith("text"):
            raise ValueError(f"a part of type {kind[:40]!a} is not supported. Send text.")
    raise ValueError('a part must be {"type": "input_text", "text": "..."}')
