"""Ollama's two formats. Only its own can set the window, and forbid truncating."""

from collections.abc import Iterable, Iterator, Sequence, Set

from satchel_models.backend import PromptMessage, Reasoning, Request, Text
from satchel_models.controls import Controls, Tool
from satchel_models.remote.calls import CallDrafts, as_object, callable_tools, parameters_of, parsed
from satchel_models.remote.dialect import (
    WORKING,
    Decoded,
    Effort,
    Ending,
    Json,
    content_pieces,
    first_allowed,
    given,
    reported_count,
)
from satchel_models.remote.objections import unsupported
from satchel_models.remote.openai import OpenAIDialect, function_tool, with_one_system
from satchel_models.remote.schemas import moved

_THINK = {"off": False, "on": True}  # some models take no level


class OllamaCompatibleDialect(OpenAIDialect):
    def _tools(self, controls: Controls) -> Json:
        if controls.tool_choice == "required":
            raise unsupported("tool_choice", "Ollama's OpenAI-compatible route ignores it.")
        return {"tools": _offered(controls)}


class OllamaDialect(OpenAIDialect):
    chat_path = "../api/chat"
    sends_events = False
    dispensable: tuple[str, ...] = ()

    def __init__(self, effort: Effort | None, window: int | None, *, hosted: bool) -> None:
        """Without a `window`, the model is loaded with Ollama's own default."""
        super().__init__(effort)
        self._window = window
        self._hosted = hosted

    def body(self, model: str, request: Request, refused: Set[str]) -> Json:
        controls = request.controls
        options = {
            "num_ctx": self._window,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "top_p": controls.top_p,
            "seed": controls.seed,
            "stop": list(controls.stop) or None,
        }
        effort = self._effort or "off"
        think = first_allowed([effort] if effort == "off" else [effort, "on"], refused)
        body = {
            "model": model,
            "messages": _messages(with_one_system(request.messages)),
            "tools": _offered(controls),
            "format": self._format(controls),
            "think": think and _THINK.get(think, think),
            "options": given(options),
            "truncate": False,  # the prompt
            "shift": False,  # or its start, once the reply has filled the window
            "stream": True,
        }
        return given(body)

    def reasoning_form(self, body: Json) -> str | None:
        think = body.get("think")
        return next((form for form, value in _THINK.items() if think is value), think)

    def pieces(self, events: Iterable[Json], request: Request) -> Iterator[Decoded]:
        must_call = request.controls.tool_choice == "required"
        calls, written = CallDrafts(), ""
        for event in events:
            message = event.get("message") or {}
            yield from content_pieces(message.get("thinking"), Reasoning)
            if must_call:
                written += message.get("content") or ""
                yield WORKING
            else:
                yield from content_pieces(message.get("content"), Text)
            for call in message.get("tool_calls") or ():
                function = call.get("function") or {}
                whole = len(calls.drafts)  # so none is taken for the rest of another
                calls.add(whole, call.get("id"), function.get("name"), function.get("arguments"))
                yield WORKING
            if event.get("done"):
                if must_call and not calls.drafts:
                    call = parsed(written) or {}
                    calls.add(0, None, call.get("name"), call.get("arguments"))
                yield Ending(
                    event.get("done_reason") or "stop",
                    calls.calls(),
                    prompt_tokens=reported_count(event.get("prompt_eval_count")),
                    completion_tokens=reported_count(event.get("eval_count")),
                )

    def _format(self, controls: Controls) -> object:
        """Ollama has no `tool_choice`, so a call that is required is asked for by its schema."""
        must_call = controls.tool_choice == "required"
        if self._hosted and (must_call or controls.json):
            control = "tool_choice" if must_call else "response_format"
            raise unsupported(control, "Ollama does not hold a hosted model to a schema.")
        if must_call:
            return _call_schema(callable_tools(controls))
        return controls.json and (controls.json.schema or "json")


def _offered(controls: Controls) -> list[Json] | None:
    tools = callable_tools(controls)
    if tools and controls.json and controls.tool_choice == "auto":
        raise unsupported("tools", "Ollama takes them only without a `response_format`.")
    return [function_tool(tool) for tool in tools] or None


def _call_schema(tools: Sequence[Tool]) -> Json:
    places = {f"tool{number}": tool for number, tool in enumerate(tools)}
    calls = [
        {
            "type": "object",
            "properties": {"name": {"const": tool.name}, "arguments": {"$ref": f"#/$defs/{place}"}},
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for place, tool in places.items()
    ]
    arguments = {
        place: moved(parameters_of(tool), f"#/$defs/{place}") for place, tool in places.items()
    }
    return {"anyOf": calls, "$defs": arguments}


def _messages(messages: Sequence[PromptMessage]) -> list[Json]:
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    return [
        given(
            {
                "role": message.role,
                "content": message.content,
                "tool_call_id": message.tool_call_id,
                "tool_name": names.get(message.tool_call_id or ""),
                "tool_calls": [
                    {"id": call.id, "function": {"name": call.name, "arguments": as_object(call)}}
                    for call in message.tool_calls
                ]
                or None,
            }
        )
        for message in messages
    ]
