"""An HTTP response that streams the proxy's frames from blocking work, with heartbeats."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from sqlalchemy.exc import SQLAlchemyError
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from satchel.base.http import relayed
from satchel.base.workers import Stop
from satchel.server.upstreams import Emit
from satchel_models.errors import ModelError, Unavailable
from satchel_models.remote import proxy_wire as wire

log = logging.getLogger(__name__)

Work = Callable[[Emit, Stop], None]

_HEADERS = [
    (b"content-type", wire.MEDIA_TYPE.encode()),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # or nginx holds the heartbeats back
]


class FrameStream(Response):
    """The work has a thread of its own, outside the pool that sync requests share.

    When the device hangs up, the work's event is set and it still runs to its end. A generator in
    a `StreamingResponse` would be dropped instead, with its call unsettled.
    """

    media_type = wire.MEDIA_TYPE

    def __init__(self, nonce: str, work: Work, status_code: int = 200) -> None:
        super().__init__(status_code=status_code)
        self._nonce = nonce
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stop = Stop()

        async def notice_hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            stop.set()

        async def write(frame: wire.Frame) -> None:
            await send(
                {"type": "http.response.body", "body": wire.encode(frame), "more_body": True}
            )

        listener = asyncio.create_task(notice_hang_up())
        work, beat = partial(self._run, stop), wire.Heartbeat()
        try:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            await write(wire.Hello(nonce=self._nonce, unzips=True, controls=True))
            async for frame in relayed(
                "satchel-call", work, beat, wire.HEARTBEAT_INTERVAL, daemon=False
            ):
                await write(frame)
            await send({"type": "http.response.body"})
        finally:
            stop.set()
            listener.cancel()

    def _run(self, stop: Stop, emit: Emit) -> None:
        try:
            self._work(emit, stop)
        except ModelError as error:
            emit(wire.FailureFrame.of(error))
        except SQLAlchemyError as error:
            log.error("The database failed during a proxy call: %s", error)
            emit(wire.FailureFrame.of(Unavailable("The server's database is failing.")))
