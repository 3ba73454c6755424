"""OpenAI's chat completions format, and the ways in which others speak it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Set

from satchel_models.backend import PromptMessage, Reasoning, Request, Text, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.remote.calls import CallDrafts, callable_tools, paired, parameters_of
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

MAX_STOPS = 4
_LEAST_EFFORTS = ("none", "minimal", "low")  # not every model can do without reasoning
# Google's documented stand-in, for the calls of another model or of an earlier process.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class OpenAIDialect:
    chat_path = "chat/completions"
    models_path = "models"
    sends_events = True
    dispensable: tuple[str, ...] = (
        "max_tokens",  # every compatible server knows it; OpenAI's newer models want its successor
        "stream_options",
        "temperature",
        "stop",  # Satchel can enforce this and the next by itself
        "parallel_tool_calls",
    )

    def __init__(self, effort: Effort | None) -> None:
        self._effort = effort

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def body(self, model: str, request: Request, refused: Set[str]) -> Json:
        controls = request.controls
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body = {
            "model": model,
            "messages": [self._message(each) for each in with_one_system(request.messages)],
            limit: request.max_tokens,
            "temperature": request.temperature,
            "top_p": controls.top_p,
            "seed": controls.seed,
            "stop": list(controls.stop[:MAX_STOPS]) or None,
            "response_format": controls.json and self._response_format(controls.json),
            **(self._tools(controls) if controls.tools else {}),
            **(self._reasoning(self._effort, refused) if self._effort else {}),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        return given(body, refused)

    def reasoning_form(self, body: Json) -> str | None:
        return body.get("reasoning_effort")

    def pieces(self, events: Iterable[Json], request: Request) -> Iterator[Decoded]:
        reason, calls = None, CallDrafts()
        usage: Json = {}
        for event in events:
            usage = event.get("usage") or usage  # Gemini repeats it; the last one counts
            for choice in event.get("choices") or ():
                delta = choice.get("delta") or {}
                thought = delta.get("reasoning_content") or delta.get("reasoning")
                yield from content_pieces(thought, Reasoning)
                yield from content_pieces([delta.get("content"), delta.get("refusal") or ""], Text)
                for fragment in delta.get("tool_calls") or ():
                    _add(calls, fragment)
                    yield WORKING
                reason = choice.get("finish_reason") or reason
        if reason:
            yield Ending(
                reason,
                self._gathered(calls),
                prompt_tokens=reported_count(usage.get("prompt_tokens")),
                cached_tokens=reported_count(
                    (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
                ),
                completion_tokens=_completion_tokens(usage),
            )

    def _tools(self, controls: Controls) -> Json:
        forced = {"type": "function", "function": {"name": controls.forced_tool}}
        return {
            "tools": [function_tool(tool) for tool in controls.tools],
            "tool_choice": forced if controls.forced_tool else controls.tool_choice,
            "parallel_tool_calls": controls.parallel_calls,
        }

    def _response_format(self, wanted: JsonFormat) -> Json:
        if wanted.schema is None:
            return {"type": "json_object"}
        described = {
            "name": wanted.name,
            "description": wanted.description or None,
            "schema": wanted.schema,
            "strict": wanted.strict,
        }
        return {"type": "json_schema", "json_schema": given(described)}

    def _reasoning(self, effort: Effort, refused: Set[str]) -> Json:
        forms = _LEAST_EFFORTS if effort == "off" else [effort]
        return {"reasoning_effort": first_allowed(forms, refused)}

    def _message(self, message: PromptMessage) -> Json:
        return given(
            {
                "role": message.role,
                "content": message.content,
                "tool_call_id": message.tool_call_id,
                "tool_calls": [_call(call) for call in message.tool_calls] or None,
            }
        )

    def _gathered(self, calls: CallDrafts) -> tuple[ToolCall, ...]:
        return calls.calls()


class GeminiDialect(OpenAIDialect):
    """Gemini signs the first call of a reply, and refuses a history in which it is unsigned."""

    def __init__(self, effort: Effort | None) -> None:
        super().__init__(effort)
        self._signatures: deque[tuple[str, object]] = deque(maxlen=256)

    def _message(self, message: PromptMessage) -> Json:
        encoded = super()._message(message)
        if message.tool_calls:
            first = encoded["tool_calls"][0]
            first["extra_content"] = dict(self._signatures.copy()).get(first["id"], _UNSIGNED)
        return encoded

    def _gathered(self, calls: CallDrafts) -> tuple[ToolCall, ...]:
        gathered = calls.calls()
        self._signatures.extend([(each.id, each.extra) for each in calls.drafts if each.extra])
        return gathered


class VllmDialect(OpenAIDialect):
    """It is the chat template that turns a model's reasoning on or off."""

    def _reasoning(self, effort: Effort, refused: Set[str]) -> Json:
        level = first_allowed(["low" if effort == "off" else effort], refused)
        arguments = {"enable_thinking": effort != "off", "reasoning_effort": level}
        return {
            "chat_template_kwargs": given(arguments),
            "reasoning_effort": None if effort == "off" else level,
        }


class LlamaServerDialect(VllmDialect):
    def _response_format(self, wanted: JsonFormat) -> Json:
        """It holds a reply to nothing unless it has a schema."""
        if wanted.schema:
            return super()._response_format(wanted)
        return {"type": "json_object", "schema": {"type": "object"}}

    def _tools(self, controls: Controls) -> Json:
        """It ignores a choice by name, and a schema leaves its model no way to call."""
        if controls.json and callable_tools(controls):
            raise unsupported("tools", "llama-server takes them only without a `response_format`.")
        offered = callable_tools(controls) or controls.tools
        return super()._tools(controls) | {
            "tools": [function_tool(tool) for tool in offered],
            "tool_choice": controls.tool_choice,
        }


def with_one_system(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    """Gemini heeds one system message, and many chat templates allow it only at the start."""
    system = "\n\n".join(each.content for each in messages if each.role == "system")
    others = paired([each for each in messages if each.role != "system"])
    return [PromptMessage("system", system), *others] if system else others


def function_tool(tool: Tool) -> Json:
    function = {
        "name": tool.name,
        "description": tool.description or None,
        "parameters": parameters_of(tool),
        "strict": tool.strict,
    }
    return {"type": "function", "function": given(function)}


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments or "{}"}
    return {"id": call.id, "type": "function", "function": function}


def _add(calls: CallDrafts, fragment: Json) -> None:
    function = fragment.get("function") or {}
    draft = calls.add(
        fragment.get("index"), fragment.get("id"), function.get("name"), function.get("arguments")
    )
    draft.extra = fragment.get("extra_content") or draft.extra


def _completion_tokens(usage: Json) -> int | None:
    """Gemini counts its thinking, which is paid for as output, only in the total."""
    prompt, completion, total = (
        reported_count(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total")
    )
    return max(completion or 0, total - prompt) if prompt and total else completion
