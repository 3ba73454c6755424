"""One stream of what changes: sessions, the status of sync and backends, and downloads."""

import contextlib
import queue
import threading
from collections.abc import Iterator
from typing import Literal

from fastapi import Response

from satchel import Change, Download, Satchel, StoreError
from satchel.api import sse
from satchel.api.routes import App, group
from satchel.api.sse import EventStream
from satchel.base.events import Events

routes = group("device")
started_downloads = Events()

LOOK_SECONDS = 5.0  # another process tells nobody of its changes
BUSY_LOOK_SECONDS = 0.5  # nor does a running download, nor a turn that is queued after its news

Item = Change | Literal["progress"] | None  # None only says that it is time to look
News = queue.SimpleQueue[Item]


@routes.get("/events", response_class=EventStream)
def follow_events(app: App) -> Response:
    """`status` and `downloads`, at once and when they change; `change` for each session written.

    `progress` says that topics, questions, marks or attempts have changed.
    """
    app.status()  # a store that is closed is refused before the stream begins
    ended, news = threading.Event(), News()

    def end() -> None:
        ended.set()
        news.put(None)

    return EventStream(_frames(app, news, ended), on_end=end)


def _frames(app: Satchel, news: News, ended: threading.Event) -> Iterator[str]:
    told: dict[str, object] = {}
    heard: list[Item] = []
    with contextlib.ExitStack() as stack, contextlib.suppress(StoreError):  # closed meanwhile
        stack.callback(app.sessions.subscribe(news.put))
        stack.callback(app.watch_status(lambda: news.put(None)))
        stack.callback(app.progress.watch(lambda: news.put("progress")))
        stack.callback(started_downloads.subscribe(Download, lambda _: news.put(None)))
        while not ended.is_set():
            downloads = app.models.downloads()
            for name, now in (("status", app.status()), ("downloads", downloads)):
                if told.get(name) != now:
                    told[name] = now
                    yield sse.named({"type": name, name: now})
            busy = heard or any(each.state == "running" for each in downloads)
            heard = _next_news(news, BUSY_LOOK_SECONDS if busy else LOOK_SECONDS)
            if "progress" in heard:
                yield sse.named({"type": "progress"})
            # The last change of each session, since a pull can make thousands.
            for change in {
                each.session_id: each for each in heard if isinstance(each, Change)
            }.values():
                yield sse.named(
                    {"type": "change", "session_id": change.session_id, "kind": change.kind}
                )


def _next_news(news: News, seconds: float) -> list[Item]:
    try:
        return [news.get(timeout=seconds), *(news.get() for _ in range(news.qsize()))]
    except queue.Empty:
        return []
