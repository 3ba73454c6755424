"""Anthropic's Messages format."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from satchel_models.backend import PromptMessage, Reasoning, Request, Text
from satchel_models.controls import Controls, Tool
from satchel_models.remote.calls import CallDrafts, as_object, callable_tools, paired, parameters_of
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
from satchel_models.remote.schemas import closed

_PROMPT_PARTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_OPENING = {"type": "text", "text": "(The conversation begins.)"}
# The API has no mode for JSON without a schema, so such a reply comes as this tool's input.
_JSON_REPLY = Tool("reply_in_json", "Give your reply, as one JSON object.", {"type": "object"})
_MIN_BUDGET = 1024
_SHARES = {"low": 0.25, "medium": 0.5, "high": 0.75}  # of `max_tokens`, which includes thinking


class AnthropicDialect:
    chat_path = "messages"
    models_path = "models?limit=1000"
    sends_events = True
    dispensable: tuple[str, ...] = ("temperature",)

    def __init__(self, effort: Effort | None) -> None:
        self._effort = effort

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def body(self, model: str, request: Request, refused: Set[str]) -> Json:
        controls = _as_sent(request.controls)
        if controls.seed is not None:
            raise unsupported("seed", "Anthropic's API has none.")
        thinking, effort = self._thinking(replace(request, controls=controls), refused)
        thinks = thinking and thinking["type"] != "disabled"
        temperature = None if thinks else request.temperature
        schema = controls.json and controls.json.schema
        output = {
            "effort": effort,
            "format": {"type": "json_schema", "schema": closed(schema)} if schema else None,
        }
        body = {
            "model": model,
            "system": "\n\n".join(m.content for m in request.messages if m.role == "system")
            or None,
            "messages": _turns(request.messages),
            "max_tokens": request.max_tokens,
            "temperature": temperature and min(temperature, 1.0),
            "top_p": controls.top_p,
            # It refuses one that is all white space, which Satchel then enforces by itself.
            "stop_sequences": [stop for stop in controls.stop if stop.strip()] or None,
            "tools": [_tool(tool) for tool in controls.tools] or None,
            "tool_choice": _tool_choice(controls) if controls.tools else None,
            "thinking": thinking,
            "output_config": given(output) or None,
            "stream": True,
        }
        return given(body, refused)

    def reasoning_form(self, body: Json) -> str | None:
        thinking: dict[str, str] = body.get("thinking", {})
        return thinking.get("type")

    def pieces(self, events: Iterable[Json], request: Request) -> Iterator[Decoded]:
        reason, drafts = None, CallDrafts()
        usage: dict[str, int] = {}
        for event in events:
            # Counts are cumulative, and a later event may leave out or null an earlier one.
            for name, value in (event.get("message", event).get("usage") or {}).items():
                if (count := reported_count(value)) is not None:
                    usage[name] = count
            block, delta = event.get("content_block") or {}, event.get("delta") or {}
            yield from content_pieces(delta.get("thinking"), Reasoning)
            yield from content_pieces(delta.get("text"), Text)
            if block.get("type") == "tool_use" or "partial_json" in delta:
                arguments = delta.get("partial_json") or block.get("input") or None
                drafts.add(event.get("index"), block.get("id"), block.get("name"), arguments)
                yield WORKING
            elif block.get("type") == "thinking":  # whose text the newest models leave out
                yield WORKING
            reason = delta.get("stop_reason") or reason
        if not reason:
            return
        calls = tuple(call for call in drafts.calls() if call.name != _JSON_REPLY.name)
        if drafts.drafts and not calls:
            yield Text(drafts.calls()[0].arguments)
        yield Ending(
            reason,
            calls,
            prompt_tokens=sum(usage.get(part, 0) for part in _PROMPT_PARTS) or None,
            cached_tokens=usage.get("cache_read_input_tokens"),
            completion_tokens=usage.get("output_tokens"),
        )

    def _thinking(self, request: Request, refused: Set[str]) -> tuple[Json | None, str | None]:
        """The `thinking` and `effort` to send. What the request itself asks for comes first."""
        effort = self._effort
        if effort == "off" and "disabled" not in refused:
            return {"type": "disabled"}, None
        if not effort or request.continues or request.controls.top_p is not None:
            return None, None
        level = "low" if effort == "off" else effort
        form = first_allowed(("adaptive", "enabled"), refused)
        if form == "adaptive":
            return {"type": form, "display": "summarized"}, level
        budget = max(_MIN_BUDGET, int(request.max_tokens * _SHARES[level]))
        if form and _may_think_on_a_budget(request, budget):
            return {"type": form, "budget_tokens": budget}, None
        return None, None


def _may_think_on_a_budget(request: Request, budget: int) -> bool:
    """Older models cannot before a forced call, nor in a tool loop whose thinking is not resent."""
    in_loop = any(message.role == "tool" for message in request.messages[-1:])
    leaves_room = budget <= request.max_tokens * _SHARES["high"]
    return leaves_room and not in_loop and request.controls.tool_choice != "required"


def _as_sent(controls: Controls) -> Controls:
    if controls.top_p == 1:  # changes nothing, and most models would refuse it
        controls = replace(controls, top_p=None)
    if controls.json and not controls.json.schema and controls.tool_choice != "required":
        tools = (*callable_tools(controls), _JSON_REPLY)
        controls = replace(controls, tools=tools, tool_choice="required", json=None)
    return controls


def _tool(tool: Tool) -> Json:
    schema = parameters_of(tool)
    return given(
        {
            "name": tool.name,
            "description": tool.description or None,
            "input_schema": closed(schema) if tool.strict else schema,
            "strict": tool.strict or None,
        }
    )


def _tool_choice(controls: Controls) -> Json:
    if controls.tool_choice == "none":
        return {"type": "none"}
    kind = "any" if controls.tool_choice == "required" else "auto"
    return given(
        {
            "type": "tool" if controls.forced_tool else kind,
            "name": controls.forced_tool,
            "disable_parallel_tool_use": controls.parallel_calls is False or None,
        }
    )


def _turns(messages: Sequence[PromptMessage]) -> list[Json]:
    """Alternating turns that start with the user's and hold no blank text, as the API demands."""
    turns: list[Json] = []
    for message in paired([each for each in messages if each.role != "system"]):
        role = "assistant" if message.role == "assistant" else "user"
        if not (blocks := _blocks(message)):
            continue
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": [dict(_OPENING)]})
    # The next prompt starts with this one, and Anthropic caches only on request.
    turns[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return turns


def _blocks(message: PromptMessage) -> list[Json]:
    text = message.content
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": text}]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": as_object(call)}
        for call in message.tool_calls
    ]
    return [{"type": "text", "text": text}, *calls] if text.strip() else calls
