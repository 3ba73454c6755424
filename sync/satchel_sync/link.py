"""HTTP requests with a deadline, which another thread can cut short."""

import ipaddress
import math
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from satchel_sync import wire
from satchel_sync.errors import Interrupted, Offline, SyncError, TimedOut

_CONNECT_SECONDS = 5.0
MIN_BYTES_PER_SECOND = 2000  # slower than this is a trickle
_UNSENT_BYTES = 8192
_CAUSES: dict[type[BaseException], str] = {
    httpx.ProxyError: "the proxy refused the connection",
    httpx.ConnectTimeout: "it did not answer in time",
    ssl.SSLCertVerificationError: "its certificate is not trusted, or is for another name or date",
    ssl.SSLError: "no secure connection could be set up",
    socket.gaierror: "its name cannot be looked up",
    ConnectionRefusedError: "it refused the connection",
}
_PINNED_CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "it has another certificate than the hub's, so nothing was sent"
}


@dataclass
class Response:
    """An answer, filled in by the thread that reads it."""

    status: int = 0
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    body: bytearray = field(default_factory=bytearray, repr=False)
    error: Exception | None = None
    finished: bool = False


class Link:
    """One kept-alive connection, for one request at a time.

    httpx times each read and write, which finds silence. But a trickle would never time out, and
    nothing interrupts a read. Each request therefore runs on a thread of its own, which the caller
    can walk away from.
    """

    def __init__(self, url: str, pinned: ssl.SSLContext | None = None) -> None:
        self._url = _parse(url)
        self._pinned = pinned
        self._connection: _Connection | None = None
        self._changed = threading.Condition()
        self._closed = False
        self._given_up_for = ""
        self._lifetime = math.inf  # the age at which the last connection broke

    def post(self, path: str, headers: dict[str, str], body: bytes, patience: float) -> Response:
        """Allow `patience` seconds of silence, and more time only while bytes keep moving."""
        response = Response()
        with self._changed:
            if self._closed:
                raise Offline("Syncing has stopped.")
            connection, started = self._usable_connection(), time.monotonic()
            request = connection.request(path, headers, body, patience)
            threading.Thread(
                target=self._read, args=(connection, request, response), daemon=True
            ).start()
            deadline = started + patience + len(body) / MIN_BYTES_PER_SECOND
            while not response.finished and connection is self._connection:
                left = deadline + len(response.body) / MIN_BYTES_PER_SECOND - time.monotonic()
                if left <= 0:
                    break
                self._changed.wait(left)
            if self._closed:
                raise Offline("Syncing has stopped.")
            if response.finished and response.error is None:
                connection.longest_request = max(
                    connection.longest_request, time.monotonic() - started
                )
                return response
            if connection is not self._connection:
                raise Offline(self._given_up_for)
            error = response.error  # as it is now: hanging up causes one too
            if error and connection.longest_request:
                self._lifetime = time.monotonic() - connection.opened
            self._hang_up()
        raise self._explain(error)

    def give_up(self, cause: str) -> None:
        """Drop the connection, and end its request with `Offline`. The next one connects anew."""
        with self._changed:
            self._given_up_for = cause
            self._hang_up()
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._hang_up()
            self._changed.notify_all()

    def _usable_connection(self) -> "_Connection":
        """Some networks cut each connection at a set age. Leaving it before that loses nothing."""
        old = self._connection
        if old and time.monotonic() - old.opened + 1.25 * old.longest_request > self._lifetime:
            self._lifetime *= 1.1  # so that a break by chance is forgotten
            self._hang_up()
        self._connection = self._connection or _Connection(self._url, self._pinned)
        return self._connection

    def _read(self, connection: "_Connection", request: httpx.Request, response: Response) -> None:
        try:
            connection.send(request, response)
        except Exception as error:
            response.error = error
        with self._changed:
            response.finished = True
            if connection is not self._connection:
                connection.close()  # it may have connected only after it was abandoned
            self._changed.notify_all()

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _explain(self, error: Exception | None) -> Offline:
        """In words of our own: the error's text is jargon, and can quote the token."""
        host = self._url.netloc.decode()
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            causes = _CAUSES | _PINNED_CAUSES if self._pinned else _CAUSES
            return Offline(f"Cannot reach {host}: {_why_unreachable(error, causes)}.")
        if error is None or isinstance(error, httpx.TimeoutException):
            return TimedOut(f"{host} did not answer in time.")
        return Interrupted(f"The connection to {host} broke.")


class _Connection:
    """An httpx client that knows its socket, because only shutting that down ends a read."""

    def __init__(self, url: httpx.URL, pinned: ssl.SSLContext | None) -> None:
        self.opened = time.monotonic()
        self.longest_request = 0.0  # in seconds, of those that were answered
        self._socket: socket.socket | None = None
        try:
            # Loading the trusted certificates is slow, and plain HTTP has no use for them.
            verify = pinned or url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            # Given a transport, httpx ignores the proxies of the environment.
            direct = (
                httpx.HTTPTransport(verify=verify) if pinned or _is_loopback(url.host) else None
            )
            self._client = httpx.Client(base_url=url, verify=verify, transport=direct)
        except (OSError, ValueError, httpx.InvalidURL) as error:
            raise Offline(
                "Cannot set up a connection. Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from error

    def request(
        self, path: str, headers: dict[str, str], body: bytes, patience: float
    ) -> httpx.Request:
        return self._client.build_request(
            "POST",
            path,
            headers=headers,
            content=body,
            timeout=httpx.Timeout(patience, connect=min(_CONNECT_SECONDS, patience)),
            extensions={"trace": self._trace},
        )

    def send(self, request: httpx.Request, into: Response) -> None:
        response = self._client.send(request, stream=True, follow_redirects=False)
        try:
            into.status, into.headers = response.status_code, response.headers
            for chunk in response.iter_raw():
                into.body += chunk
                if len(into.body) > wire.MAX_BODY_BYTES:
                    raise wire.BodyTooLarge
        finally:
            response.close()

    def close(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        self._client.close()
        if self._socket:
            self._socket.close()  # a client that was closed while it connected has lost track of it

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            # Or the system would take a whole body at once, and sending it would seem silent.
            with suppress(AttributeError, OSError):
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)


def _why_unreachable(error: BaseException | None, causes: dict[type[BaseException], str]) -> str:
    while error:
        for kind, words in causes.items():
            if isinstance(error, kind):
                return words
        error = error.__cause__ or error.__context__
    return "the network has no way to it"


def _parse(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host:
            return parsed
    raise SyncError("The server's URL must look like https://host or http://127.0.0.1:8000.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
