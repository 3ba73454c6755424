"""OpenAI's chat API, so that an application gains Satchel by changing its base URL."""

import itertools
import secrets
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Header, Response

from satchel import Event, Reply, ReplyStream, SatchelError
from satchel.api import sse
from satchel.api.errors import HttpRefusal
from satchel.api.openai_requests import AUTO, CompletionRequest
from satchel.api.routes import App, IdempotencyKey, Segment, group, json_response
from satchel.api.sessions import id_for

routes = group("openai", "/v1")

SESSION_HEADER = "X-Satchel-Session"


@routes.get("/models")
def list_openai_models(app: App) -> dict[str, Any]:
    """`auto`, which routes and fails over, and each backend."""
    return {"object": "list", "data": [_model(name) for name in (AUTO, *app.status().backends)]}


@routes.get("/models/{model}")
def get_openai_model(app: App, model: Segment) -> dict[str, Any]:
    if model not in (known := [AUTO, *app.status().backends]):
        fix = f"Use one of: {', '.join(known)}."
        raise HttpRefusal(404, "model_not_found", f"There is no model {model!r}. {fix}", "model")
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
    get_openai_model(app, body.model)
    thread = [message.plain() for message in body.messages]
    chat = app.session(x_satchel_session or app.sessions.find(thread) or id_for(idempotency_key))
    stream = chat.answer(thread, **body.options(), idempotency_key=idempotency_key)
    response = _streamed(stream, body) if body.stream else _whole(stream)
    response.headers[SESSION_HEADER] = quote(chat.id)
    return response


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


def _whole(stream: ReplyStream) -> Response:
    reply = _answered(stream)
    message = {"role": "assistant", "content": reply.text, "refusal": None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    choice = {"message": message, "finish_reason": _finish_reason(reply)}
    envelope = _Envelope("chat.completion", reply.backend)
    return json_response(envelope.around(choice, usage=_usage(reply)))


def _streamed(stream: ReplyStream, body: CompletionRequest) -> Response:
    # Held back until there is text, so that a failure still gets its HTTP status.
    first = next((event for event in stream if event.text), None)
    if first is None:
        _answered(stream)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    chunks = _chunks(stream, first, with_usage=with_usage)
    # Hanging up is the only way that these clients have to say stop.
    return sse.EventStream(chunks, on_end=threading.Thread(target=stream.stop, daemon=True).start)


def _chunks(stream: ReplyStream, first: Event | None, *, with_usage: bool) -> Iterator[str]:
    envelope = _Envelope("chat.completion.chunk", first.backend if first else None)
    yield sse.data(envelope.around({"delta": {"role": "assistant", "content": ""}}))
    try:
        for backend, delta in _deltas(itertools.chain([first] if first else [], stream), stream):
            envelope.model = backend
            yield sse.data(envelope.around({"delta": delta}))
        reply = _answered(stream)
    except HttpRefusal as refusal:
        yield sse.data(refusal.failure)
        return
    yield sse.data(envelope.around({"delta": {}, "finish_reason": _finish_reason(reply)}))
    if with_usage:
        yield sse.data(envelope.around(usage=_usage(reply)))
    yield "data: [DONE]\n\n"


def _deltas(
    events: Iterator[Event], stream: ReplyStream
) -> Iterator[tuple[str | None, dict[str, str]]]:
    """This format cannot take text back, so after a restart it goes on only if the words agree."""
    sent = text = ""
    thought_sent = False
    for event in events:
        if event.type == "restart":
            text = ""
            if event.cause == "reasoning" and sent:  # clients know this tag from such models
                yield event.backend, {"content": "</think>\n\n"}
                sent, thought_sent = "", True
        elif event.type == "reasoning" and not (sent or thought_sent):
            yield event.backend, {"reasoning_content": event.text}
        elif event.type == "token":
            text += event.text
            if len(text) > len(sent) and text.startswith(sent):
                yield event.backend, {"content": text[len(sent) :]}
                sent = text
    if text != sent:
        _answered(stream)
        cause = "The backend broke off, and the next began a different reply, which is stored."
        raise HttpRefusal(503, "restarted", f"{cause} Discard the text so far, and ask again.")


def _answered(stream: ReplyStream) -> Reply:
    try:
        reply = stream.reply()
    except SatchelError as error:
        raise HttpRefusal.of(error) from None
    if reply.status == "queued":
        kept = "No backend is in reach. The question is stored, and will be answered when one is."
        raise HttpRefusal(503, "queued", " ".join([kept, *reply.notices]))
    return reply


def _finish_reason(reply: Reply) -> str:
    return "stop" if reply.status == "complete" else "length"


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
