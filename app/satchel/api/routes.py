"""What all routes share: the types of their arguments, and JSON in and out."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Annotated, Any
from urllib.parse import unquote

import anyio
from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import AfterValidator, BaseModel, ConfigDict, WithJsonSchema
from starlette.types import Message

from satchel import Satchel
from satchel.api.errors import Failure, HttpRefusal
from satchel.base.json_text import as_json
from satchel.store import ops
from satchel_sync.server.bodies import read_body

MAX_JSON_BYTES = 32 << 20


async def _app(request: Request) -> Satchel:
    app: Satchel = request.app.state.satchel
    return app


App = Annotated[Satchel, Depends(_app)]
Segment = Annotated[str, AfterValidator(unquote)]  # of a path, which the guard leaves encoded
Name = ops.Name
Text = Annotated[ops.Text, WithJsonSchema({"type": "string"})]
IdempotencyKey = Annotated[str | None, Header(description="A repeat stores nothing new.")]

# For the OpenAPI of a route whose body is a file.
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


def group(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=_Route,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # describes what the guard checks
        responses={"4XX": {"model": Failure}, 503: {"model": Failure}},
        generate_unique_id_function=lambda route: route.name,
    )


class _Route(APIRoute):
    """Limits a JSON body, and writes a result as `--json` would. Return types only document."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if not inspect.iscoroutinefunction(endpoint):
            endpoint = _answering(endpoint, options.get("status_code") or 200)
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_within_limit(request: Request) -> Response:
            body = await read_body(request, MAX_JSON_BYTES)
            if body and "json" not in request.headers.get("content-type", ""):
                raise HttpRefusal(
                    415, "invalid_input", "Send JSON, as Content-Type: application/json."
                )

            async def receive() -> Message:
                return {"type": "http.request", "body": body}

            return await handle(Request(request.scope, receive))

        return handle_within_limit if self.body_field else handle


def json_response(result: object, status: int = 200) -> Response:
    return Response(as_json(result), status, media_type="application/json")


def _answering(
    endpoint: Callable[..., Any], status: int
) -> Callable[..., Coroutine[Any, Any, Response]]:
    def respond(arguments: dict[str, Any]) -> Response:
        result = endpoint(**arguments)
        if isinstance(result, Response):
            return result
        return Response(status_code=204) if status == 204 else json_response(result, status)

    @wraps(endpoint)
    async def answer(**arguments: Any) -> Response:
        # Outside the shared limit of 40 threads, which calls that wait for a model would use up.
        own = anyio.CapacityLimiter(1)
        try:  # abandoned, or a shutdown would wait for the model too
            return await anyio.to_thread.run_sync(
                respond, arguments, abandon_on_cancel=True, limiter=own
            )
        except asyncio.CancelledError:  # only a shutdown does this, and uvicorn would answer 500
            cause = "Satchel stopped before it could answer. Start it, and ask again."
            raise HttpRefusal(503, "stopped", cause) from None

    return answer
