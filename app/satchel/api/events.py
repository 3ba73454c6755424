"""One stream of what changes: sessions, the status of sync and backends, and downloads."""

import contextlib
import queue
import threading
from collections.abc import Iterator

from fastapi import Response

from satchel import Change, Satchel, StoreError
from satchel.api import sse
from satchel.api.routes import App, group
from satchel.api.sse import EventStream

routes = group("device")

LOOK_SECONDS = 0.5  # backends and downloads tell nobody when they change


@routes.get("/events", response_class=EventStream)
def follow_events(app: App) -> Response:
    """`status` and `downloads`, at once and when they change; `change` for each session written."""
    ended = threading.Event()
    return EventStream(_frames(app, ended), on_end=ended.set)


def _frames(app: Satchel, ended: threading.Event) -> Iterator[str]:
    news: queue.SimpleQueue[Change | None] = queue.SimpleQueue()
    told: dict[str, object] = {}
    with contextlib.ExitStack() as stack, contextlib.suppress(StoreError):  # closed meanwhile
        stack.callback(app.sessions.subscribe(news.put))
        stack.callback(app.sync.subscribe(lambda _: news.put(None)))
        while not ended.is_set():
            for name, now in (("status", app.status()), ("downloads", app.models.downloads())):
                if told.get(name) != now:
                    told[name] = now
                    yield sse.named({"type": name, name: now})
            for change in _next_changes(news):
                yield sse.named(
                    {"type": "change", "session_id": change.session_id, "kind": change.kind}
                )


def _next_changes(news: queue.SimpleQueue[Change | None]) -> list[Change]:
    """The last change of each session, since a pull can make thousands."""
    latest: dict[str, Change] = {}
    with contextlib.suppress(queue.Empty):
        first = news.get(timeout=LOOK_SECONDS)
        for change in filter(None, [first, *(news.get() for _ in range(news.qsize()))]):
            latest[change.session_id] = change
    return list(latest.values())
