"""An HTTP service, and waiting for its answers under a `Vigil`."""

import gzip
import json
import math
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import chain
from threading import Event
from typing import Any

import httpx
from httpx_sse import EventSource

from satchel_models.backend import Contact, Piece, Watch, unwatched
from satchel_models.errors import Rejected, Unavailable, Unreachable
from satchel_models.remote.exchange import Arrival, End, HttpExchange
from satchel_models.remote.uplink import Upload
from satchel_models.remote.vigil import Patience, RoundTrip, Vigil

TICK = 0.02  # how soon `stop` is noticed
BRIEF = Patience(line=10)


class Stopped(Exception):
    """The caller set `stop`. Never leaves this package."""


class Endpoint:
    def __init__(
        self,
        base_url: str,
        *,
        health_path: str,
        on_upload: Callable[[Upload], None],
        pinned: ssl.SSLContext | None = None,
    ) -> None:
        self._pinned = pinned
        self.round_trip = RoundTrip()
        self._on_upload = on_upload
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
        watch: Watch = unwatched,
        zipped: bool = False,
    ) -> Iterator["HttpAnswer"]:
        """POST `body` as JSON, or GET without one. Follows no redirect."""
        stop = stop or Event()
        if stop.is_set():
            raise Stopped
        content = plain = b""
        if body is not None:
            content = plain = json.dumps(body, separators=(",", ":")).encode()
            headers = {**headers, "Content-Type": "application/json"}
            if zipped:
                content = gzip.compress(plain, compresslevel=6, mtime=0)
                headers = {**headers, "Content-Encoding": "gzip"}
        usual = self.round_trip.seconds  # as it is now, since an upload slows the checks
        vigil = Vigil(self.name, self.round_trip, patience, len(content), time.monotonic())
        exchange = HttpExchange(
            self._url(path), headers, content or None, self._tls, bool(self._pinned)
        )
        with closing(HttpAnswer(self, exchange, vigil, stop, watch)) as answer:
            try:
                answer.await_head()
            finally:
                if content:
                    self._on_upload(answer.upload(len(plain), len(content), usual))
            yield answer

    def ask_health(self) -> HttpExchange:
        return HttpExchange(self._health, {}, None, self._tls, bool(self._pinned))

    def _url(self, path: str) -> httpx.URL:
        url = self._base.join(path)
        return url.copy_merge_params(self._base.params) if self._base.query else url

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        if self._pinned:
            return self._pinned
        if self._base.scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused; spares loading certificates
        try:
            return httpx.create_ssl_context()
        except OSError as error:
            raise Unavailable(
                f"Cannot load the trusted certificates ({error}). Check SSL_CERT_FILE."
            ) from error


class HttpAnswer:
    """A response as it arrives. Waiting raises `Unavailable` or `Stopped`."""

    def __init__(
        self, endpoint: Endpoint, exchange: HttpExchange, vigil: Vigil, stop: Event, watch: Watch
    ) -> None:
        self.status = 0
        self.headers = httpx.Headers()
        self._endpoint = endpoint
        self._exchange = exchange
        self._vigil = vigil
        self._stop = stop
        self._watch = watch
        self._contact: Contact | None = None
        self._check: HttpExchange | None = None
        self._progress = self._uploaded = 0
        self._uploaded_at = 0.0

    def await_head(self) -> None:
        head = self._next()
        if isinstance(head, End):
            raise Unreachable(f"Cannot reach {self._endpoint.name}: {head.failure}.")
        assert isinstance(head, httpx.Response)
        self.status, self.headers = head.status_code, head.headers
        self._endpoint.round_trip.took_at_most(self._exchange.head_at - self._exchange.began_at)

    def upload(self, plain: int, sent: int, round_trip: float) -> Upload:
        """What the wait for the head showed of the link, however it ended."""
        exchange, answers_at_once = self._exchange, self._vigil.patience.heartbeats
        seen = self._uploaded_at - exchange.sending_at - round_trip
        if self.status == 200:
            whole = exchange.head_at - exchange.sending_at
            return Upload(plain, whole - round_trip if answers_at_once else seen, whole)
        size = plain * self._uploaded / sent
        if answers_at_once and not self.status and self._vigil.server_answered:
            # The rest had yet to arrive, so take it that no more than half had.
            waited = time.monotonic() - exchange.sending_at - round_trip
            return Upload(min(size, plain / 2), waited, math.inf)
        return Upload(size, seen, math.inf)

    def lines(self) -> Iterator[bytes]:
        while isinstance(event := self._next(), bytes):
            yield event
        if isinstance(event, End) and event.failure:
            kind = Unreachable if event.of_link else Unavailable
            raise kind(f"The answer from {self._endpoint.name} broke off: {event.failure}.")

    def events(self) -> Iterator[str]:
        """The data of each server-sent event. Servers mislabel them, and leave the last open."""
        lines = (line + b"\n" for line in chain(self.lines(), [b""]))
        body = httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=lines)
        return filter(None, (event.data.strip() for event in EventSource(body).iter_sse()))

    def json(self) -> Any:
        """The whole body, or None if it is not JSON."""
        self._vigil.patience = BRIEF
        deadline = time.monotonic() + BRIEF.line
        lines = []
        for line in self.lines():
            lines.append(line)
            if time.monotonic() > deadline:
                raise Unavailable(f"The answer from {self._endpoint.name} only trickles in.")
        try:
            return json.loads(b"\n".join(lines))
        except (ValueError, RecursionError):
            return None

    def note(self, piece: Piece) -> None:
        """Say that the reply itself has moved, which a heartbeat or a ping does not show."""
        self._vigil.received_piece(piece, now := time.monotonic())
        self._report(now)

    def close(self) -> None:
        self._exchange.close()
        self._end_check()

    def _next(self) -> Arrival:
        while not self._stop.is_set():
            event, now = self._exchange.poll(TICK), time.monotonic()
            if isinstance(event, End):
                return event
            if event is not None:
                self._progress = self._exchange.progress
                self._vigil.received_line(now)
                self._end_check()
                self._report(now)
                return event
            self._follow_bytes(now)
            self._follow_check(now)
            self._report(now)
            if failure := self._vigil.failure(now):
                raise failure
        raise Stopped

    def _follow_bytes(self, now: float) -> None:
        if not self.status and (uploaded := self._exchange.uploaded()) > self._uploaded:
            self._uploaded, self._uploaded_at = uploaded, now
            self._vigil.uploaded(now)
        if (progress := self._exchange.progress) > self._progress:
            self._progress = progress
            self._vigil.received(now)

    def _follow_check(self, now: float) -> None:
        if (check := self._check) and _shows_life(check.poll(0)):
            self._vigil.check_answered(check.head_at - check.began_at, now)
        if not self._vigil.is_checking:
            self._end_check()
        if self._vigil.begin_check(now):
            self._check = self._endpoint.ask_health()

    def _end_check(self) -> None:
        if self._check:
            self._check.close()
            self._check = None

    def _report(self, now: float) -> None:
        if (contact := self._vigil.contact(now)) and contact != self._contact:
            self._contact = contact
            self._watch(contact)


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
