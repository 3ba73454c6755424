"""Anthropic's Messages format."""

import json
from collections.abc import Iterable, Iterator, Sequence, Set

from satchel_models.backend import Finish, Piece, PromptMessage, Reasoning, Request, Text, ToolCall
from satchel_models.remote.dialect import Json, content_pieces, reported_count, well_formed

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal")
_PROMPT_PARTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_OPENING = {"type": "text", "text": "(The conversation begins.)"}


class AnthropicDialect:
    chat_path = "messages"
    models_path = "models?limit=1000"
    dispensable: tuple[str, ...] = ("temperature",)

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def body(self, model: str, request: Request, refused: Set[str]) -> Json:
        body: Json = {
            "model": model,
            "messages": _turns(request.messages),
            "max_tokens": request.max_tokens,
            "stream": True,
        }
        if system := "\n\n".join(m.content for m in request.messages if m.role == "system"):
            body["system"] = well_formed(system)
        if request.temperature is not None and "temperature" not in refused:
            body["temperature"] = min(request.temperature, 1.0)
        return body

    def pieces(self, events: Iterable[Json]) -> Iterator[Piece]:
        reason = None
        usage: dict[str, int] = {}
        for event in events:
            # Counts are cumulative, and a later event may leave out or null an earlier one.
            for name, value in (event.get("message", event).get("usage") or {}).items():
                if (count := reported_count(value)) is not None:
                    usage[name] = count
            delta = event.get("delta") or {}
            yield from content_pieces(delta.get("thinking"), Reasoning)
            yield from content_pieces(delta.get("text"), Text)
            reason = delta.get("stop_reason") or reason
        if reason:
            yield Finish(
                "length" if reason in _CUT_SHORT else "stop",
                prompt_tokens=sum(usage.get(part, 0) for part in _PROMPT_PARTS) or None,
                cached_tokens=usage.get("cache_read_input_tokens"),
                completion_tokens=usage.get("output_tokens"),
            )


def _turns(messages: Sequence[PromptMessage]) -> list[Json]:
    """Alternating turns that start with the user's and hold no blank text, as the API demands."""
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if message.role == "system" or not (blocks := _blocks(message)):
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
    text = well_formed(message.content)
    if message.role == "tool" and message.tool_call_id:
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": text}]
    calls = [_tool_use(call) for call in message.tool_calls]
    return [{"type": "text", "text": text}, *calls] if text.strip() else calls


def _tool_use(call: ToolCall) -> Json:
    try:
        arguments = json.loads(well_formed(call.arguments))
    except (ValueError, RecursionError):
        arguments = well_formed(call.arguments)
    if not isinstance(arguments, dict):
        arguments = {"arguments": arguments}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
