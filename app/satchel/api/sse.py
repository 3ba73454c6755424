"""Server-sent events from a source that blocks."""

from collections.abc import Callable, Iterable, Mapping

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from satchel.base.http import relayed
from satchel.base.json_text import as_json

HEARTBEAT_SECONDS = 10


def named(event: Mapping[str, object]) -> str:
    """An event that is named both ways, for clients that read either."""
    return f"event: {event['type']}\n{data(event)}"


def data(value: object) -> str:
    return f"data: {as_json(value)}\n\n"


class EventStream(StreamingResponse):
    """Reads `frames` on a thread of its own.

    `on_end` is called when the response is over, also if the client hung up. It must not block.
    """

    media_type = "text/event-stream"

    def __init__(
        self, frames: Iterable[str], on_end: Callable[[], None], status_code: int = 200
    ) -> None:
        def read(put: Callable[[str], None]) -> None:
            for frame in frames:
                put(frame)

        relay = relayed("satchel-events", read, ":\n\n", HEARTBEAT_SECONDS, daemon=True)
        super().__init__(relay, status_code)
        self._on_end = on_end

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._on_end()
