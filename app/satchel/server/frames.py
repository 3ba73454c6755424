"""An HTTP response that streams the proxy's frames from blocking work, with heartbeats."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable

from sqlalchemy.exc import SQLAlchemyError
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from satchel.server.upstreams import Emit
from satchel_models.errors import ModelError, Unavailable
from satchel_models.remote import proxy_wire as wire

log = logging.getLogger(__name__)

Work = Callable[[Emit, threading.Event], None]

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
        loop = asyncio.get_running_loop()
        lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        stop = threading.Event()

        def put(line: bytes | None) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(lines.put_nowait, line)

        async def notice_hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            stop.set()

        listener = asyncio.create_task(notice_hang_up())
        threading.Thread(target=self._run, args=(put, stop), name="satchel-call").start()
        try:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            line: bytes | None = wire.encode(wire.Hello(nonce=self._nonce))
            while line is not None:
                await send({"type": "http.response.body", "body": line, "more_body": True})
                try:
                    line = await asyncio.wait_for(lines.get(), wire.HEARTBEAT_INTERVAL)
                except TimeoutError:
                    line = wire.encode(wire.Heartbeat())
            await send({"type": "http.response.body"})
        finally:
            stop.set()
            listener.cancel()

    def _run(self, put: Callable[[bytes | None], None], stop: threading.Event) -> None:
        try:
            self._work(lambda frame: put(wire.encode(frame)), stop)
        except ModelError as error:
            put(wire.encode(wire.FailureFrame.of(error)))
        except SQLAlchemyError as error:
            log.error("The database failed during a proxy call: %s", error)
            put(wire.encode(wire.FailureFrame.of(Unavailable("The server's database is failing."))))
        finally:
            put(None)
