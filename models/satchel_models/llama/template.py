"""Renders a conversation with the model's own Jinja chat template."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from satchel_models.backend import PromptMessage, Role, ToolCall
from satchel_models.controls import PLAIN, Controls, JsonFormat, Tool
from satchel_models.errors import ModelFileError, Rejected
from satchel_models.llama import calls
from satchel_models.reasoning import missing_close

Messages = Sequence[PromptMessage]

# Transformers' own tag, which marks spans for training and renders as its body.
_GENERATION_TAG = re.compile(r"({%-?\s*)(end)?generation(\s*-?%})")
_CALL = ToolCall("call00001", "probe_tool", '{"key": "value"}')
_TOOL_USE = (
    PromptMessage("user", "probe-question"),
    PromptMessage("assistant", "", (_CALL,)),
    PromptMessage("tool", "probe-result", tool_call_id=_CALL.id),
)


class ChatTemplate:
    """Finds out by trial which roles the template refuses or drops, and avoids them.

    `quote` is applied to all text that comes from a message. `arguments` go to the template.
    """

    def __init__(self, source: str, quote: Callable[[str], str], **arguments: object) -> None:
        # A template is code from a stranger's file, hence the sandbox.
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(arguments, raise_exception=_refuse, strftime_now=_no_date)
        try:
            self._template = environment.from_string(_GENERATION_TAG.sub(r"\1\2with\3", source))
        except TemplateError as error:
            raise ModelFileError(
                f"The model's chat template is malformed ({error}). Choose another GGUF of it."
            ) from error
        self._quote = quote
        self._rewrites = self._needed_rewrites()

    def render(self, messages: Messages, controls: Controls = PLAIN) -> str:
        """The prompt, ending where the assistant's reply begins."""
        if controls.json:
            messages = _with_format(messages, controls.json)
        tools = () if controls.tool_choice == "none" else controls.tools
        told = _with_tools(messages, tools) if tools else messages
        shaped, own_tools = (messages, tools) if self._knows_tools else (told, ())
        for rewrite in self._rewrites:
            shaped = rewrite(shaped)
        try:
            return self._render(shaped, own_tools)
        except Rejected:
            return self._render(_alternating(_without_system(_without_tools(told))))

    def render_unfinished(self, messages: Messages, controls: Controls = PLAIN) -> str:
        """The prompt, ending with the text of its last message, which is the start of the reply."""
        if not messages or messages[-1].role != "assistant" or messages[-1].tool_calls:
            raise Rejected("Only the text of an assistant's message can be continued.")
        # Random, so that no message holds it. It also keeps the template from trimming the text.
        edge = f"\ufdd1{secrets.token_hex(16)}"
        last = replace(messages[-1], content=edge + messages[-1].content + edge)
        parts = self.render([*messages[:-1], last], controls).split(edge)
        if len(parts) < 3:
            raise Rejected("The model's chat template cannot continue a reply.")
        return parts[0] + missing_close(parts[0]) + parts[1]  # the text is answer, not thought

    @cached_property
    def _knows_tools(self) -> bool:
        """Whether it describes tools itself, and writes calls in the form that we can read."""
        try:
            text = self._render(_TOOL_USE, [Tool(_CALL.name, "probe-description")])
        except Rejected:
            return False
        call = calls.call_text(_CALL.name, _CALL.arguments)
        wanted = "probe-description", "".join(call.split()), _TOOL_USE[-1].content
        return all(part in "".join(text.split()) for part in wanted)

    def _needed_rewrites(self) -> list[Callable[[Messages], Messages]]:
        def say(*roles: Role) -> list[PromptMessage]:
            return [PromptMessage(role, f"probe-{i}") for i, role in enumerate(roles)]

        trials: dict[Callable[[Messages], Messages], Messages] = {
            _without_tools: _TOOL_USE,
            _without_system: say("system", "user"),
            _alternating: say("assistant", "user", "user", "system", "user"),
        }
        return [rewrite for rewrite, trial in trials.items() if not self._keeps(trial)]

    def _keeps(self, messages: Messages) -> bool:
        try:
            text = self._render(messages)
        except Rejected:
            return False
        names = [call.name for message in messages for call in message.tool_calls]
        return all(part in text for part in [*(message.content for message in messages), *names])

    def _render(self, messages: Messages, tools: Sequence[Tool] = ()) -> str:
        try:
            rows = [self._row(message) for message in messages]
            functions = [{"type": "function", "function": calls.described(t)} for t in tools]
            offer = {"tools": self._quoted(functions)} if tools else {}
            return self._template.render(offer, messages=rows, add_generation_prompt=True)
        except Exception as error:  # a template can raise whatever Python can
            raise Rejected(
                f"The model's chat template refuses this conversation ({error}). "
                "Choose another model."
            ) from error

    def _row(self, message: PromptMessage) -> dict[str, Any]:
        row: dict[str, Any] = {"role": message.role, "content": self._quote(message.content)}
        if message.tool_call_id:
            row["tool_call_id"] = self._quote(message.tool_call_id)
        if message.tool_calls:
            row["tool_calls"] = [self._call(call) for call in message.tool_calls]
        return row

    def _call(self, call: ToolCall) -> dict[str, Any]:
        # Parsed before quoting, as JSON escapes could hide a special token.
        arguments = self._quoted(json.loads(call.arguments or "{}"))
        function = {"name": self._quote(call.name), "arguments": arguments}
        return {"id": self._quote(call.id), "type": "function", "function": function}

    def _quoted(self, value: object) -> Any:
        return json.loads(self._quote(_to_json(value)))


def _with_format(messages: Messages, wanted: JsonFormat) -> Messages:
    """The demand goes with the last question, so that it spoils no cache of what came before."""
    shaped, demand = list(messages), calls.format_text(wanted)
    for at, message in reversed(list(enumerate(shaped))):
        if message.role == "user":
            shaped[at] = replace(message, content=f"{message.content}\n\n{demand}")
            return shaped
    return [*shaped, PromptMessage("user", demand)]


def _with_tools(messages: Messages, tools: Sequence[Tool]) -> Messages:
    """The tools in the system prompt, and earlier calls just as the model is to write its own."""
    shaped: list[PromptMessage] = []
    for role, run in groupby(messages, lambda message: message.role):
        if role == "tool":
            results = (calls.result_text(message.content) for message in run)
            shaped.append(PromptMessage("user", "\n".join(results)))
            continue
        for message in run:
            made = (calls.call_text(c.name, c.arguments or "{}") for c in message.tool_calls)
            shaped.append(PromptMessage(role, "\n".join(filter(None, [message.content, *made]))))
    system = [shaped.pop(0).content] if shaped and shaped[0].role == "system" else []
    return [PromptMessage("system", "\n\n".join([*system, calls.tools_text(tools)])), *shaped]


def _without_tools(messages: Messages) -> Messages:
    """Tool calls and their results, as prose."""
    return [_as_prose(message) for message in messages]


def _as_prose(message: PromptMessage) -> PromptMessage:
    if message.role == "tool":
        return PromptMessage("user", f"Tool result: {message.content}")
    if not message.tool_calls:
        return message
    made = [f"Tool call: {call.name}({call.arguments})" for call in message.tool_calls]
    return PromptMessage(message.role, "\n".join(filter(None, [message.content, *made])))


def _without_system(messages: Messages) -> Messages:
    return [replace(m, role="user") if m.role == "system" else m for m in messages]


def _alternating(messages: Messages) -> Messages:
    """At most one system message, then a user turn, and no role twice in a row."""
    shaped: list[PromptMessage] = []
    for message in messages:
        last = shaped[-1].role if shaped else None
        opening = last in (None, "system")
        if message.role == "system" and not opening:
            message = replace(message, role="user")
        if message.role == "assistant" and opening:
            shaped.append(PromptMessage("user", ""))
        if message.role == last and last != "tool":
            earlier = shaped.pop()
            message = replace(
                message,
                content=f"{earlier.content}\n\n{message.content}",
                tool_calls=earlier.tool_calls + message.tool_calls,
            )
        shaped.append(message)
    return shaped or [PromptMessage("user", "")]


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)


def _no_date(_pattern: str) -> str:
    """The date opens a prompt, so the true one would void every cache at midnight."""
    return "unknown"
