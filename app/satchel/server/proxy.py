"""The proxy's HTTP routes."""

import json
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from satchel.base.workers import Stop
from satchel.chat import schemas
from satchel.server.authentication import Authenticator
from satchel.server.frames import FrameStream
from satchel.server.lessons import Lessons
from satchel.server.limits import CallSlots
from satchel.server.upstreams import Emit, Upstreams
from satchel.tutor import wire as lesson_wire
from satchel_models.backend import Request as Prompted
from satchel_models.errors import Rejected
from satchel_models.remote import proxy_wire as wire
from satchel_sync.server.bodies import read_body, unzipped

MAX_BODY_BYTES = 8 * 2**20
MAX_NONCE_LENGTH = 64

_FAILURE_KINDS = {401: "unauthorized", 429: "unavailable", 503: "unavailable"}

Body = TypeVar("Body", bound=BaseModel)
Nonce = Annotated[str, Query(max_length=MAX_NONCE_LENGTH)]


def proxy_routes(
    upstreams: Upstreams, lessons: Lessons, slots: CallSlots, authenticate: Authenticator
) -> APIRouter:
    router = APIRouter(route_class=_RefusingInFrames, tags=["proxy"])
    Account = Annotated[str, Depends(authenticate)]

    @router.get(f"/{wire.WINDOW_PATH}", response_class=FrameStream)
    async def window(account: Account, nonce: Nonce = "") -> Response:
        """The window of the model that would answer now, in a `window` frame."""

        def work(emit: Emit, _stop: Stop) -> None:
            with slots.hold(account):
                emit(wire.Window(window=upstreams.window(), marks=bool(upstreams.trusted)))

        return FrameStream(nonce, work)

    @router.post(f"/{wire.CHAT_PATH}", response_class=FrameStream)
    async def chat(request: Request, account: Account, nonce: Nonce = "") -> Response:
        """Takes `messages`, `max_tokens`, and optionally `temperature`, `scope` and `window`.

        With `trusted`, only an upstream whose marks count answers. `background` and
        `patience` say how it waits for the server's own model. `controls` holds tools, a schema
        and sampling, and the tool calls come in `done`.
        Streams `queued`, `text` and `reasoning` frames, then `done` or `failure`.
        """
        asked = await _read(request, wire.ChatRequest)

        def work(emit: Emit, stop: Stop) -> None:
            with slots.hold(account):
                _check_schemas(asked.controls)
                upstreams.chat(
                    account,
                    asked.scope,
                    lambda *_: (asked.inward(Prompted), asked.window),
                    emit,
                    stop,
                    trusted=asked.trusted,
                )

        return FrameStream(nonce, work)

    @router.post(f"/{lesson_wire.PATH}", response_class=FrameStream)
    async def lesson(request: Request, account: Account, nonce: Nonce = "") -> Response:
        """Builds a tutor's prompt from `lesson` and `contents`, and says so in a `report` frame."""
        asked = await _read(request, lesson_wire.LessonRequest)

        def work(emit: Emit, stop: Stop) -> None:
            with slots.hold(account):
                lessons.answer(account, asked, emit, stop)

        return FrameStream(nonce, work)

    return router


class _RefusingInFrames(APIRoute):
    """A device believes a refusal only if it is a frame with the request's nonce."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_refuse(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                headers = error.headers or {}
                failure = wire.FailureFrame(
                    nonce=request.query_params.get("nonce", "")[:MAX_NONCE_LENGTH],
                    kind=_FAILURE_KINDS.get(error.status_code, "rejected"),
                    message=error.detail,
                    retry_after=float(headers["Retry-After"]) if "Retry-After" in headers else None,
                )
                return Response(wire.encode(failure), error.status_code, headers, wire.MEDIA_TYPE)

        return handle_or_refuse


def _check_schemas(controls: wire.WireControls) -> None:
    """As a device does, since the server's own model makes a grammar of them."""
    given = [tool.parameters for tool in controls.tools]
    for schema in filter(None, [*given, controls.json_.schema_ if controls.json_ else None]):
        if flaw := schemas.flaw(json.dumps(schema)):
            raise Rejected(f"A schema must be a valid JSON Schema, but {flaw}.")


async def _read(request: Request, shape: type[Body]) -> Body:
    return await run_in_threadpool(_parse, request, await read_body(request, MAX_BODY_BYTES), shape)


def _parse(request: Request, body: bytes, shape: type[Body]) -> Body:
    try:
        return shape.model_validate(json.loads(unzipped(request, body, MAX_BODY_BYTES)))
    except RecursionError:
        raise HTTPException(413, "The request's JSON is nested too deeply.") from None
    except ValidationError as error:
        raise HTTPException(400, f"The request is not valid. {wire.fault(error)}") from None
    except ValueError:
        raise HTTPException(400, "The request is not plain JSON.") from None
