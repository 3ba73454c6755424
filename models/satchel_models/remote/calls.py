"""Tool calls on the wire: gathering a reply's from fragments, and sending earlier ones back."""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from satchel_models.backend import PromptMessage, ToolCall
from satchel_models.controls import Controls, Tool
from satchel_models.remote.dialect import Json

NO_RESULT = "(This call was not run.)"
_PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)  # Anthropic's letters, and OpenAI's length


@dataclass(slots=True)
class CallDraft:
    index: object
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: object = None  # what the provider wants back with the call

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Whether such a fragment begins another call. Some servers repeat the name in each."""
        if not (name and self.name):
            return False
        if name != self.name or (id and self.id and id != self.id):
            return True
        return arguments.startswith("{") and parsed("".join(self.arguments)) is not None


class CallDrafts:
    """Gemini and Ollama may leave out a call's index or id, or give every call the same."""

    def __init__(self) -> None:
        self.drafts: list[CallDraft] = []

    def add(self, index: object, id: object, name: object, arguments: object) -> CallDraft:
        id, name = str(id or ""), str(name or "")
        text = arguments if isinstance(arguments, str) else _as_text(arguments)
        draft = next((each for each in reversed(self.drafts) if index in (None, each.index)), None)
        if draft is None or draft.is_followed_by(id, name, text):
            self.drafts.append(draft := CallDraft(index))
        draft.id, draft.name = draft.id or id, draft.name or name
        draft.arguments.append(text)
        return draft

    def calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for draft in self.drafts:
            if not draft.id or draft.id in calls:
                draft.id = f"call_{secrets.token_hex(12)}"
            arguments = "".join(draft.arguments).strip() or "{}"
            calls[draft.id] = ToolCall(draft.id, draft.name, arguments)
        return tuple(calls.values())


def parsed(arguments: str) -> Json | None:
    """None unless the text is a whole JSON object."""
    try:
        value = json.loads(arguments, parse_constant=str)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def as_object(call: ToolCall) -> Json:
    """For the APIs that take a call's arguments only as an object."""
    value = parsed(call.arguments or "{}")
    return {"arguments": call.arguments} if value is None else value


def parameters_of(tool: Tool) -> Json:
    return {"type": "object", **(tool.parameters or {"properties": {}})}


def callable_tools(controls: Controls) -> list[Tool]:
    """The tools that the choice leaves."""
    if controls.tool_choice == "none":
        return []
    return [tool for tool in controls.tools if controls.forced_tool in (None, tool.name)]


def paired(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    """A history that any provider takes, whoever wrote it and however it was trimmed.

    Each call has an id of its own and is followed at once by its result. A result whose call is
    missing becomes the user's words.
    """
    taken: set[str] = set()
    spare_ids = (f"call_{number}" for number in count(1))
    history: list[PromptMessage] = []
    for opening, rest in _rounds(messages):
        calls, results = [], []
        for call in opening.tool_calls:
            result = next((each for each in rest if each.tool_call_id == call.id), None)
            if result:
                rest.remove(result)
            id = call.id
            while id in taken or not _PORTABLE_ID.fullmatch(id):
                id = next(spare_ids)
            taken.add(id)
            calls.append(replace(call, id=id))
            results.append(PromptMessage("tool", result.content if result else NO_RESULT, (), id))
        history += [replace(opening, tool_calls=tuple(calls)), *results, *map(_as_words, rest)]
    return history


def _rounds(
    messages: Sequence[PromptMessage],
) -> Iterator[tuple[PromptMessage, list[PromptMessage]]]:
    """Each message of the assistant's, with all that follows it up to the next."""
    starts = [n for n, message in enumerate(messages) if not n or message.role == "assistant"]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        yield _as_words(messages[start]), list(messages[start + 1 : end])


def _as_words(message: PromptMessage) -> PromptMessage:
    if message.role != "tool":
        return message
    return PromptMessage("user", f"A tool returned:\n{message.content}")


def _as_text(arguments: object) -> str:
    return "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
