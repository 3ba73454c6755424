"""Server-sent events from a source that blocks."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Mapping

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from satchel.base.json_text import as_json

HEARTBEAT_SECONDS = 10


def named(event: Mapping[str, object]) -> str:
    """An event that is named both ways, for clients that read either."""
    return f"event: {event['type']}\n{data(event)}"


def data(value: object) -> str:
    return f"data: {as_json(value)}\n\n"


class EventStream(StreamingResponse):
    """Reads `frames` on a thread of its own, so that open streams cannot use up the shared pool.

    `on_end` is called when the response is over, also if the client hung up. It must not block.
    """

    media_type = "text/event-stream"

    def __init__(
        self, frames: Iterable[str], on_end: Callable[[], None], status_code: int = 200
    ) -> None:
        super().__init__(_relayed(frames), status_code)
        self._on_end = on_end

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._on_end()


async def _relayed(frames: Iterable[str]) -> AsyncIterator[str]:
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[str | None] = asyncio.Queue()

    def put(frame: str | None) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(queue.put_nowait, frame)

    def read() -> None:
        try:
            for frame in frames:
                put(frame)
        finally:
            put(None)

    threading.Thread(target=read, name="satchel-events", daemon=True).start()
    while True:
        try:
            frame = await asyncio.wait_for(queue.get(), HEARTBEAT_SECONDS)
        except TimeoutError:
            frame = ":\n\n"
        if frame is None:
            return
        yield frame
