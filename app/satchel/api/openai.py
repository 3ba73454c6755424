"""OpenAI's chat API, so that an application gains Satchel by changing its base URL."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Header, Response

from satchel import Reply
from satchel.api import sse
from satchel.api.errors import HttpRefusal
from satchel.api.openai_requests import CompletionRequest
from satchel.api.openai_turns import (
    ClientDelta,
    ClientTurn,
    backend_for,
    listed_models,
    start_turn,
)
from satchel.api.routes import App, IdempotencyKey, Segment, group, json_response
from satchel.base.model_names import AUTO

routes = group("openai", "/v1")

_DELTA_KEYS = {"text": "content", "reasoning": "reasoning_content"}


@routes.get("/models")
def list_openai_models(app: App) -> dict[str, Any]:
    """`auto`, which routes and fails over, each backend, and each alias."""
    return {"object": "list", "data": [_model(name) for name in listed_models(app)]}


@routes.get("/models/{model:path}")
def get_openai_model(app: App, model: Segment) -> dict[str, Any]:
    backend_for(app, model)
    return _model(model)


@routes.post(
    "/chat/completions", responses={200: {"content": {sse.EventStream.media_type or "": {}}}}
)
def create_chat_completion(
    app: App,
    body: CompletionRequest,
    x_satchel_session: Annotated[Segment | None, Header()] = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """A conversation that continues an earlier one extends its session."""
    turn = start_turn(
        app,
        [message.plain() for message in body.messages],
        model=body.model,
        store=body.store,
        session=x_satchel_session,
        idempotency_key=idempotency_key,
        **body.options(),
    )
    if not body.stream:
        return turn.named(json_response(_completion(turn.reply())))
    backend, deltas = turn.begin(whole_text=body.wants_json)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    return turn.events(_chunks(turn, backend, deltas, with_usage=with_usage))


@dataclass
class _Envelope:
    kind: str
    model: str | None
    id: str = field(default_factory=lambda: f"chatcmpl-{secrets.token_hex(12)}")
    created: int = field(default_factory=lambda: int(time.time()))

    def around(self, *choices: dict[str, Any], **more: object) -> dict[str, Any]:
        listed = [{"index": 0, "finish_reason": None, "logprobs": None, **c} for c in choices]
        head = {"id": self.id, "object": self.kind, "created": self.created}
        return {**head, "model": self.model or AUTO, "choices": listed, **more}


def _completion(reply: Reply) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text, "refusal": None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_calls:
        message |= {"content": reply.text or None, "tool_calls": reply.tool_calls}
    choice = {"message": message, "finish_reason": _finish_reason(reply)}
    envelope = _Envelope("chat.completion", reply.backend)
    return envelope.around(choice, usage=_usage(reply), **_notices(reply))


def _chunks(
    turn: ClientTurn, backend: str | None, deltas: Iterator[ClientDelta], *, with_usage: bool
) -> Iterator[str]:
    envelope = _Envelope("chat.completion.chunk", backend)
    yield sse.data(envelope.around({"delta": {"role": "assistant", "content": ""}}))
    try:
        for delta in deltas:
            envelope.model = delta.backend
            yield sse.data(envelope.around({"delta": {_DELTA_KEYS[delta.kind]: delta.text}}))
        reply = turn.reply()
    except HttpRefusal as refusal:
        yield sse.data(refusal.failure)
        return
    envelope.model = reply.backend
    for index, call in enumerate(reply.tool_calls):
        yield sse.data(envelope.around({"delta": {"tool_calls": [{"index": index, **call}]}}))
    last = {"delta": {}, "finish_reason": _finish_reason(reply)}
    yield sse.data(envelope.around(last, **_notices(reply)))
    if with_usage:
        yield sse.data(envelope.around(usage=_usage(reply)))
    yield "data: [DONE]\n\n"


def _finish_reason(reply: Reply) -> str:
    if reply.status != "complete":
        return "length"
    return "tool_calls" if reply.tool_calls else "stop"


def _notices(reply: Reply) -> dict[str, list[str]]:
    """A field of Satchel's own, which clients pass over."""
    return {"notices": reply.notices} if reply.notices else {}


def _usage(reply: Reply) -> dict[str, Any]:
    prompt, completion = reply.context.prompt_tokens, reply.completion_tokens or 0
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": reply.context.cached_tokens},
    }


def _model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "satchel"}
