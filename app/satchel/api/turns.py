"""Streamed turns. A client only listens, so one that disconnects stops nothing."""

from typing import Any

from fastapi import Response

from satchel import Event, Reply, ReplyStream
from satchel.api import sse
from satchel.api.errors import HttpRefusal
from satchel.api.routes import App, Body, IdempotencyKey, Name, Segment, Text, group
from satchel.api.sessions import existing
from satchel.api.sse import EventStream
from satchel.tutor.lesson import Mode

routes = group("turns")

QUESTION_HEADER = "X-Satchel-Question"


class PromptOptions(Body):
    max_tokens: int | None = None
    backend: str | None = None
    context: Text | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None


class Options(PromptOptions):
    """Tools, formats and sampling are given as in OpenAI's chat completions."""

    temperature: float | None = None
    parallel_tool_calls: bool | None = None
    stop: Text | list[Text] | None = None
    seed: int | None = None
    top_p: float | None = None


class NewTurn(Options):
    content: Text
    hand_in: bool = False


class Regeneration(Options):
    message_id: Name | None = None


class UnsentQuestion(PromptOptions):
    """The settings are those that the session will have by the time the question is sent."""

    content: Text
    topic: Name | None = None
    mode: Mode | None = None
    validation_target: str | None = None
    memory: bool | None = None


@routes.post("/sessions/{id}/messages", response_class=EventStream)
def send_message(
    app: App, id: Segment, body: NewTurn, idempotency_key: IdempotencyKey = None
) -> Response:
    """The question is on disk when the headers arrive. The first one creates the session."""
    options = _options(body, idempotency_key)
    return _follow(app.session(id).stream(body.content, hand_in=body.hand_in, **options))


@routes.post("/sessions/{id}/start", response_class=EventStream)
def start_lesson(app: App, id: Segment, body: Options | None = None) -> Response:
    """The tutor speaks first. In a quiz, review or validation it asks a question."""
    return _follow(existing(app, id).start(**dict(body or Options())))


@routes.post("/sessions/{id}/messages/{message_id}/edit", response_class=EventStream)
def edit_message(
    app: App,
    id: Segment,
    message_id: Segment,
    body: NewTurn,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Ask this in place of an earlier question, on a new branch."""
    options = _options(body, idempotency_key)
    return _follow(
        existing(app, id).edit(message_id, body.content, hand_in=body.hand_in, **options)
    )


@routes.post("/sessions/{id}/regenerate", response_class=EventStream)
def regenerate_reply(
    app: App, id: Segment, body: Regeneration | None = None, idempotency_key: IdempotencyKey = None
) -> Response:
    """Another reply beside one, by default the last; or the first to an open question."""
    body = body or Regeneration()
    options = _options(body, idempotency_key)
    return _follow(existing(app, id).regenerate(body.message_id, **options))


@routes.post("/sessions/{id}/messages/{message_id}/improve", response_class=EventStream)
def improve_reply(
    app: App,
    id: Segment,
    message_id: Segment,
    body: Options | None = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Another reply beside this one, from the preferred backend, now or when that is back."""
    options = _options(body or Options(), idempotency_key)
    return _follow(existing(app, id).improve(message_id, **options))


@routes.post("/sessions/{id}/draft", status_code=204)
def read_draft(app: App, id: Segment, body: UnsentQuestion) -> None:
    """Let the local model read what is being typed. Nothing is stored, not even a new session."""
    chat = app.session(
        id,
        topic=body.topic,
        mode=body.mode,
        validation_target=body.validation_target,
        memory=body.memory,
    )
    chat.draft(body.content, **{name: getattr(body, name) for name in PromptOptions.model_fields})


@routes.get(
    "/sessions/{id}/reply",
    response_class=EventStream,
    responses={204: {"description": "No reply is in progress"}},
)
def attach_to_reply(app: App, id: Segment) -> Response:
    """Follow the turn in progress, from its first event."""
    stream = existing(app, id).listen()
    return _follow(stream) if stream else Response(status_code=204)


@routes.post("/sessions/{id}/stop", status_code=204)
def stop_reply(app: App, id: Segment) -> None:
    """Answers once the text so far is stored as interrupted."""
    existing(app, id).stop()


@routes.post("/queue/answer")
def answer_queued(app: App) -> list[Reply]:
    """Answer this device's queued questions now, as the background would in time."""
    return app.answer_queued()


def _options(body: Options, idempotency_key: str | None) -> dict[str, Any]:
    options = {name: getattr(body, name) for name in Options.model_fields}
    return options | {"idempotency_key": idempotency_key}


def _follow(stream: ReplyStream) -> EventStream:
    response = EventStream(map(_frame, stream), on_end=stream.close)
    response.headers[QUESTION_HEADER] = stream.question_id
    return response


def _frame(event: Event) -> str:
    code = event.exception and HttpRefusal.of(event.exception).failure.error.code
    known = {"backend": event.backend, "reply": event.reply, "error": event.error, "code": code}
    if event.type in ("token", "reasoning", "waiting"):
        known = {"text": event.text}
    elif event.type == "restart":
        known["cause"] = event.cause
    return sse.named({"type": event.type, **{k: v for k, v in known.items() if v is not None}})
