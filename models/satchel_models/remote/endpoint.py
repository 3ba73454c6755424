"""An HTTP service, and how long to wait for it.

Silence alone does not tell a dead server from one that is reading a long prompt. So after a short
silence a second connection asks for the health page: a server that answers there is only slow.
"""

import json
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from threading import Event
from typing import Any

import httpx
from httpx_sse import EventSource

from satchel_models.errors import Rejected, Unavailable
from satchel_models.remote.exchange import Arrival, End, HttpExchange

TICK = 0.02  # how soon `stop` is noticed
HEALTH_TIMEOUT = 2.5
HEALTH_INTERVAL = 5.0


@dataclass(frozen=True, slots=True)
class Patience:
    """Seconds of silence before giving up, and before asking whether the server lives at all."""

    limit: float
    check_after: float = float("inf")


BRIEF = Patience(limit=10, check_after=1.5)


class Stopped(Exception):
    """The caller set `stop`. Never leaves this package."""


class Endpoint:
    def __init__(self, base_url: str, *, health_path: str) -> None:
        self._base = _parse(base_url)
        self._health = self._url(health_path)
        self.name = self._base.netloc.decode()  # for messages: a URL can hold a password or key

    @contextmanager
    def open(
        self,
        path: str,
        headers: Mapping[str, str],
        body: object = None,
        *,
        stop: Event | None = None,
        patience: Patience = BRIEF,
    ) -> Iterator["HttpAnswer"]:
        """POST `body` as JSON, or GET without one. Follows no redirect."""
        stop = stop or Event()
        if stop.is_set():
            raise Stopped
        content = None
        if body is not None:
            content = json.dumps(body, separators=(",", ":")).encode()
            headers = {**headers, "Content-Type": "application/json"}
        with closing(HttpExchange(self._url(path), headers, content, self._tls)) as exchange:
            yield HttpAnswer(self, exchange, stop, patience)

    def ask_health(self) -> HttpExchange:
        return HttpExchange(self._health, {}, None, self._tls)

    def _url(self, path: str) -> httpx.URL:
        url = self._base.join(path)
        return url.copy_merge_params(self._base.params) if self._base.query else url

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        if self._base.scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused; spares loading certificates
        try:
            return httpx.create_ssl_context()
        except OSError as error:
            raise Unavailable(
                f"Cannot load the trusted certificates ({error}). Check SSL_CERT_FILE."
            ) from error


class HttpAnswer:
    """A response whose headers have arrived. Reading raises `Unavailable` or `Stopped`."""

    def __init__(
        self, endpoint: Endpoint, exchange: HttpExchange, stop: Event, patience: Patience
    ) -> None:
        self._endpoint = endpoint
        self._exchange = exchange
        self._stop = stop
        head = self._next(patience)
        if isinstance(head, End):
            raise Unavailable(f"Cannot reach {endpoint.name}: {head.failure}.")
        assert isinstance(head, httpx.Response)
        self.status = head.status_code
        self.headers = head.headers

    def lines(self, patience: Patience) -> Iterator[bytes]:
        while isinstance(event := self._next(patience), bytes):
            yield event
        if isinstance(event, End) and event.failure:
            raise Unavailable(f"The answer from {self._endpoint.name} broke off: {event.failure}.")

    def events(self, patience: Patience) -> Iterator[str]:
        """The data of each server-sent event. Servers mislabel them, and leave the last open."""
        lines = (line + b"\n" for line in chain(self.lines(patience), [b""]))
        body = httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=lines)
        return filter(None, (event.data.strip() for event in EventSource(body).iter_sse()))

    def json(self) -> Any:
        """The whole body, or None if it is not JSON."""
        deadline = time.monotonic() + BRIEF.limit
        lines = []
        for line in self.lines(BRIEF):
            lines.append(line)
            if time.monotonic() > deadline:
                raise Unavailable(f"The answer from {self._endpoint.name} only trickles in.")
        try:
            return json.loads(b"\n".join(lines))
        except (ValueError, RecursionError):
            return None

    def _next(self, patience: Patience) -> Arrival:
        began = time.monotonic()
        check_at = began + patience.check_after
        health: HttpExchange | None = None
        try:
            while not self._stop.is_set():
                if (event := self._exchange.poll(TICK)) is not None:
                    return event
                now = time.monotonic()
                if not health and now >= check_at:
                    health, check_at = self._endpoint.ask_health(), now
                elif health and _shows_life(health.poll(0)):
                    health.close()
                    health, check_at = None, now + HEALTH_INTERVAL
                if now - began > patience.limit or now - check_at > HEALTH_TIMEOUT:
                    raise Unavailable(
                        f"{self._endpoint.name} has been silent for {now - began:.0f} s."
                    )
            raise Stopped
        finally:
            if health:
                health.close()


def _shows_life(event: Arrival | None) -> bool:
    """Any answer will do, even a 404, except a gateway's word that nothing is behind it."""
    return isinstance(event, httpx.Response) and event.status_code not in (502, 504)


def _parse(base_url: str) -> httpx.URL:
    try:
        url = httpx.URL(base_url)
        if url.scheme in ("http", "https") and url.host and "%" not in url.host:
            return url.copy_with(path=url.path.rstrip("/") + "/")
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise Rejected("The backend's URL is not valid. Write it like http://127.0.0.1:8080/v1.")
