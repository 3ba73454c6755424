"""Reading request bodies within limits, and writing answers."""

from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from satchel_sync import wire
from satchel_sync.wire import Envelope

_SMALL_BYTES = 512  # gzip gains nothing below this

_Request = TypeVar("_Request", bound=Envelope)


async def read_body(request: Request, limit: int) -> bytes:
    """Read a body as it was sent, giving up as soon as it is known to be over the limit."""
    too_large = HTTPException(413, f"The body is over {limit:,} bytes.")
    declared = request.headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The body is cut short.") from None
    return bytes(body)


def unzipped(request: Request, body: bytes, limit: int) -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity")
    if encoding not in ("gzip", "identity"):
        raise HTTPException(415, "Send the body as it is, or with gzip.")
    try:
        return wire.unzip(body, limit) if encoding == "gzip" else body
    except wire.BodyTooLarge:
        raise HTTPException(413, f"The body unzips to over {limit:,} bytes.") from None
    except ValueError as error:
        raise HTTPException(400, f"Cannot unzip the request: {error}.") from None


def parse(request: Request, body: bytes, expected: type[_Request], limit: int) -> _Request:
    try:
        return expected.model_validate_json(unzipped(request, body, limit))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        if "recursion limit" in first["msg"]:
            raise HTTPException(413, "The body is nested too deeply.") from None
        place = ".".join(map(str, first["loc"])) or "body"
        raise HTTPException(400, f"{place}: {first['msg']}") from None


def answer(request: Request, message: Envelope, status: int = 200) -> Response:
    body = wire.encode(message)
    headers = {"Cache-Control": "no-store"}
    if len(body) > _SMALL_BYTES and "gzip" in request.headers.get("Accept-Encoding", ""):
        body = wire.gzip(body)
        headers["Content-Encoding"] = "gzip"
    return Response(body, status, headers, "application/json")


def describe(expected: type[Envelope]) -> dict[str, Any]:
    """OpenAPI for a body that FastAPI does not see, because it would not unzip it."""
    schema = expected.model_json_schema()
    for name, definition in schema.pop("$defs", {}).items():
        for field in schema["properties"].values():
            for choice in field.get("anyOf", [field]):
                if choice.get("$ref", "").endswith(f"/{name}"):
                    del choice["$ref"]
                    choice.update(definition)
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
