"""The HTTP routes of the sync protocol."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from satchel_sync import wire
from satchel_sync.errors import Refused
from satchel_sync.server.bodies import answer, describe, parse, read_body
from satchel_sync.server.keys import grants_key, key_of, news_key, own_stream, shared_key
from satchel_sync.server.log import Log
from satchel_sync.server.watch import Watch
from satchel_sync.streams import is_owner

_SMALL_REQUEST_BYTES = 4096


def routes(
    log: Log, authenticate: Callable[..., Any], resolve: Callable[[str], str] = str
) -> APIRouter:
    """Build the routes. `authenticate` is a dependency that gives the account's name or a 401.

    `resolve` gives the account that an owner means by a reader's name, or raises `Refused`.
    """
    router = APIRouter(tags=["sync"])
    watch = Watch(log)
    signed_in = Depends(authenticate)

    @router.post(
        wire.WHOAMI_PATH, response_model=wire.Whoami, openapi_extra=describe(wire.Envelope)
    )
    async def whoami(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Name the token's account and this server's database."""
        body = await read_body(http, _SMALL_REQUEST_BYTES)
        request = parse(http, body, wire.Envelope, _SMALL_REQUEST_BYTES)
        server_id = await run_in_threadpool(log.server_id, account)
        return answer(http, wire.Whoami(nonce=request.nonce, account=account, server_id=server_id))

    @router.post(
        wire.EXCHANGE_PATH, response_model=wire.Exchanged, openapi_extra=describe(wire.Exchange)
    )
    async def exchange(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Push a batch of ops and pull the page that follows the cursor."""
        body = await read_body(http, wire.MAX_BODY_BYTES)
        response, grown = await run_in_threadpool(_exchange, log, http, body, account)
        if grown:
            watch.announce(grown)
        return response

    @router.post(wire.WAIT_PATH, response_model=wire.Waited, openapi_extra=describe(wire.Wait))
    async def wait(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Answer once any of the account's streams or rights change, or when the time is up."""
        body = await read_body(http, _SMALL_REQUEST_BYTES)
        request = parse(http, body, wire.Wait, _SMALL_REQUEST_BYTES)
        if request.account != account:
            return _wrong_account(http, request)
        own = own_stream(account)
        with watch.change({own: request.cursor}) as written:
            ends, digest = await run_in_threadpool(_look, log, account)
            if (ends[own], digest) == (request.cursor, request.digest):
                with watch.change(ends) as changed:
                    await _first_of(http, request.seconds, written, changed)
                if written.done() or changed.done():
                    ends, digest = await run_in_threadpool(_look, log, account)
        return answer(http, wire.Waited(nonce=request.nonce, end=ends[own], digest=digest))

    @router.post(
        wire.READERS_PATH, response_model=wire.Readers, openapi_extra=describe(wire.ChangeReaders)
    )
    async def readers(http: Request, account: Annotated[str, signed_in]) -> Response:
        """Admit and dismiss readers of one of the account's shared streams, and list them."""
        body = await read_body(http, wire.MAX_BATCH_BYTES)
        request = parse(http, body, wire.ChangeReaders, wire.MAX_BATCH_BYTES)
        if request.account != account:
            return _wrong_account(http, request)
        try:
            names = await run_in_threadpool(_change_readers, log, request, resolve)
        except Refused as refusal:
            return _refusal(http, request, 422, str(refusal))
        return answer(http, wire.Readers(nonce=request.nonce, readers=names))

    return router


def _exchange(log: Log, http: Request, body: bytes, account: str) -> tuple[Response, str | None]:
    """The part of an exchange that would block the event loop. Also names the stream if it grew."""
    request = parse(http, body, wire.Exchange, wire.MAX_BODY_BYTES)
    if request.account != account:
        return _wrong_account(http, request), None
    if len(request.ops) > wire.MAX_BATCH_OPS:
        raise HTTPException(413, f"A batch holds at most {wire.MAX_BATCH_OPS:,} ops.")
    try:
        exchanged = log.serve(request)
    except Refused as refusal:
        return _refusal(http, request, 404, str(refusal)), None
    grown = key_of(account, request.stream) if "accepted" in exchanged.verdicts else None
    return answer(http, exchanged), grown


def _look(log: Log, account: str) -> tuple[dict[str, wire.Cursor], str]:
    """The ends of all that concerns an account, and the digest of its survey."""
    ends = log.ends([own_stream(account), grants_key(account), news_key(account)])
    if ends[grants_key(account)] == wire.START:
        return ends, ""
    survey = log.grants.survey(account)
    ends |= {shared_key(g.stream): g.end for g in survey.grants if g.access != "revoked"}
    return ends, survey.digest() + ends[news_key(account)].chain


async def _first_of(http: Request, seconds: float, *changes: asyncio.Future[None]) -> None:
    """Wait for a change, for the time to be up or for the device to hang up."""
    hung_up = asyncio.ensure_future(http.receive())
    either: list[asyncio.Future[Any]] = [*changes, hung_up]
    try:
        timeout = min(seconds, wire.MAX_WAIT_SECONDS)
        await asyncio.wait(either, timeout=timeout, return_when="FIRST_COMPLETED")
    finally:
        hung_up.cancel()


def _change_readers(
    log: Log, request: wire.ChangeReaders, resolve: Callable[[str], str]
) -> list[str]:
    if not (is_owner(request.account, request.stream) and log.grants.may_share(request.account)):
        raise Refused("Only the owner, while it may publish, can see or change the readers.")
    admit, dismiss = list(map(resolve, request.admit)), list(map(resolve, request.dismiss))
    return log.grants.change_readers(request.stream, admit=admit, dismiss=dismiss)


def _wrong_account(http: Request, request: wire.AccountRequest) -> Response:
    detail = f"The token is not for the account {request.account!r}. Sign in again as that one."
    return _refusal(http, request, 403, detail)


def _refusal(http: Request, request: wire.Envelope, status: int, detail: str) -> Response:
    return answer(http, wire.Refusal(nonce=request.nonce, detail=detail), status)
