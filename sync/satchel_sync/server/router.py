"""The three HTTP routes of the sync protocol."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from satchel_sync import wire
from satchel_sync.op import OWN_STREAM
from satchel_sync.server.bodies import answer, describe, parse, read_body
from satchel_sync.server.log import Log, own_stream
from satchel_sync.server.watch import Watch

_SMALL_REQUEST_BYTES = 4096


def routes(log: Log, authenticate: Callable[..., Any]) -> APIRouter:
    """Build the routes. `authenticate` is a dependency that gives the account's name or a 401."""
    router = APIRouter(tags=["sync"])
    watch = Watch(log)
    signed_in = Depends(authenticate)

    @router.post(wire.WHOAMI_PATH, response_model=wire.Whoami, openapi_extra=describe(wire.Message))
    async def whoami(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Name the token's account and this server's database."""
        body = await read_body(http, _SMALL_REQUEST_BYTES)
        request = parse(http, body, wire.Message, _SMALL_REQUEST_BYTES)
        server_id = await run_in_threadpool(log.server_id)
        return answer(http, wire.Whoami(nonce=request.nonce, account=account, server_id=server_id))

    @router.post(
        wire.EXCHANGE_PATH, response_model=wire.Exchanged, openapi_extra=describe(wire.Exchange)
    )
    async def exchange(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Push a batch of ops and pull the page that follows the cursor."""
        body = await read_body(http, wire.MAX_BODY_BYTES)
        response, appended = await run_in_threadpool(_exchange, log, http, body, account)
        if appended:
            watch.announce(own_stream(account))
        return response

    @router.post(wire.WAIT_PATH, response_model=wire.Waited, openapi_extra=describe(wire.Wait))
    async def wait(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Answer once the stream does not end at the cursor, or when the time is up."""
        body = await read_body(http, _SMALL_REQUEST_BYTES)
        request = parse(http, body, wire.Wait, _SMALL_REQUEST_BYTES)
        if refusal := _refuse(http, request, account):
            return refusal
        key = own_stream(account)
        with watch.change(key, request.cursor) as changed:
            end = (await run_in_threadpool(log.ends, [key]))[key]
            if end == request.cursor:
                hung_up = asyncio.ensure_future(http.receive())
                seconds = min(request.seconds, wire.MAX_WAIT_SECONDS)
                either: list[asyncio.Future[Any]] = [changed, hung_up]
                try:
                    await asyncio.wait(either, timeout=seconds, return_when="FIRST_COMPLETED")
                finally:
                    hung_up.cancel()
                if changed.done():
                    end = (await run_in_threadpool(log.ends, [key]))[key]
        return answer(http, wire.Waited(nonce=request.nonce, end=end))

    return router


def _exchange(log: Log, http: Request, body: bytes, account: str) -> tuple[Response, bool]:
    """The part of an exchange that would block the event loop. Also says if the stream grew."""
    request = parse(http, body, wire.Exchange, wire.MAX_BODY_BYTES)
    if refusal := _refuse(http, request, account):
        return refusal, False
    if len(request.ops) > wire.MAX_BATCH_OPS:
        raise HTTPException(413, f"A batch holds at most {wire.MAX_BATCH_OPS:,} ops.")
    exchanged = log.exchange(own_stream(account), request)
    return answer(http, exchanged), "accepted" in exchanged.verdicts


def _refuse(http: Request, request: wire.StreamRequest, account: str) -> Response | None:
    if request.account != account:
        status = 403
        detail = f"The token is not for the account {request.account!r}. Sign in again as that one."
    elif request.stream != OWN_STREAM:
        status, detail = 404, f"This server has no stream {request.stream!r}."
    else:
        return None
    return answer(http, wire.Refusal(nonce=request.nonce, detail=detail), status)
