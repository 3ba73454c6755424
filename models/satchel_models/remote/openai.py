"""OpenAI's chat completions format, which Gemini, Ollama, llama-server and vLLM speak too."""

from collections.abc import Iterable, Iterator, Sequence, Set

from satchel_models.backend import Finish, Piece, PromptMessage, Reasoning, Request, Text
from satchel_models.remote.dialect import Json, content_pieces, reported_count, well_formed

_BROKEN_OFF = ("error", "abort")


class OpenAIDialect:
    chat_path = "chat/completions"
    models_path = "models"
    # Every compatible server knows `max_tokens`; OpenAI's newer models insist on its successor.
    dispensable: tuple[str, ...] = ("max_tokens", "stream_options", "temperature")

    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def body(self, model: str, request: Request, refused: Set[str]) -> Json:
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body = {
            "model": model,
            "messages": [_message(each) for each in _with_one_system(request.messages)],
            limit: request.max_tokens,
            "temperature": request.temperature,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        return {
            name: value for name, value in body.items() if name not in refused and value is not None
        }

    def pieces(self, events: Iterable[Json]) -> Iterator[Piece]:
        reason = None
        usage: Json = {}
        for event in events:
            usage = event.get("usage") or usage  # Gemini repeats it; the last one counts
            for choice in event.get("choices") or ():
                delta = choice.get("delta") or {}
                thought = delta.get("reasoning_content") or delta.get("reasoning")
                yield from content_pieces(thought, Reasoning)
                yield from content_pieces([delta.get("content"), delta.get("refusal") or ""], Text)
                reason = choice.get("finish_reason") or reason
        if reason and reason not in _BROKEN_OFF:
            details = usage.get("prompt_tokens_details") or {}
            yield Finish(
                "length" if reason in ("length", "content_filter") else "stop",
                prompt_tokens=reported_count(usage.get("prompt_tokens")),
                cached_tokens=reported_count(details.get("cached_tokens")),
                completion_tokens=reported_count(usage.get("completion_tokens")),
            )


def _with_one_system(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    """Gemini heeds one system message, and many chat templates allow it only at the start."""
    system = "\n\n".join(each.content for each in messages if each.role == "system")
    others = [each for each in messages if each.role != "system"]
    return [PromptMessage("system", system), *others] if system else others


def _message(message: PromptMessage) -> Json:
    encoded: Json = {"role": message.role, "content": well_formed(message.content)}
    if message.tool_call_id:
        encoded["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": well_formed(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return encoded
