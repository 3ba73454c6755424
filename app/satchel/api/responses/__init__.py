"""OpenAI's Responses API. A response is a reply in a session, and its id says where."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import Header, Query, Response

from satchel import SatchelError
from satchel.api import sse
from satchel.api.errors import HttpRefusal
from satchel.api.openai_requests import only
from satchel.api.openai_turns import ClientDelta, ClientTurn, start_turn
from satchel.api.responses.archive import ResponseArchive, key_of
from satchel.api.responses.output import ResponseEvents, ResponseForm
from satchel.api.responses.requests import ResponseRequest
from satchel.api.routes import App, IdempotencyKey, Segment, group, json_response

routes = group("openai", "/v1")


@routes.post("/responses", responses={200: {"content": {sse.EventStream.media_type or "": {}}}})
def create_response(
    app: App,
    body: ResponseRequest,
    x_satchel_session: Annotated[Segment | None, Header()] = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """One that continues another, by its id or by sending its history, extends its session."""
    archive = ResponseArchive(app)
    thread, session = archive.conversation(body, x_satchel_session)
    turn = start_turn(
        app,
        thread,
        model=body.model,
        store=body.store,
        session=session,
        idempotency_key=idempotency_key,
        **body.options(),
    )
    if not body.stream:
        reply = turn.reply()
        form = ResponseForm(key_of(turn.session_id, reply.id), body.echo())
        return turn.named(json_response(form.finished(reply)))
    backend, deltas = turn.begin(whole_text=body.wants_json)
    form = ResponseForm(key_of(turn.session_id), body.echo())
    return turn.events(map(sse.named, _events(turn, archive, form, backend, deltas)))


@routes.get("/responses/{response_id}")
def get_response(
    app: App, response_id: Segment, stream: Annotated[bool, Query(), only(False)] = False
) -> dict[str, Any]:
    """Its output, status and usage. The parameters of its request are not kept."""
    found = ResponseArchive(app).response(response_id)
    echo = ResponseRequest(input=[]).echo()
    return ResponseForm(found.key, echo, found.created_at).finished(found.reply)


def _events(
    turn: ClientTurn,
    archive: ResponseArchive,
    form: ResponseForm,
    backend: str | None,
    deltas: Iterator[ClientDelta],
) -> Iterator[dict[str, Any]]:
    events = ResponseEvents(form, backend)
    yield from events.opening()
    try:
        for delta in deltas:
            yield from events.writing(delta)
        reply = turn.reply()
        archive.remember(form.key, reply)
    except HttpRefusal as refusal:
        yield from events.failing(refusal.failure.error)
    except SatchelError as error:
        yield from events.failing(HttpRefusal.of(error).failure.error)
    else:
        yield from events.closing(reply)
