"""One HTTP request on a thread of its own, so that the caller can hang up at any moment."""

import contextlib
import ipaddress
import queue
import re
import socket
import ssl
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

MAX_ANSWER_BYTES = 64 * 2**20
CONNECT_TIMEOUT = 10.0  # only ends an abandoned thread: callers keep their own, shorter, time
_UPLOAD_STEP = 2**14
# While a model thinks, only the system can find that the connection has died with its network.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 3, "TCP_KEEPALIVE": 3, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 5}
_SO_NWRITE = 0x1024  # of macOS


@dataclass(frozen=True, slots=True)
class End:
    failure: str | None = None
    of_link: bool = False


Arrival = httpx.Response | bytes | End


class HttpExchange:
    """Reports the response's head, each line of its body, then an `End`; early, on failure.

    It has its own connection, because a pooled one cannot be cut while it waits for headers.
    """

    def __init__(
        self,
        url: httpx.URL,
        headers: Mapping[str, str],
        body: bytes | None,
        tls: ssl.SSLContext,
        direct: bool = False,
    ) -> None:
        self._direct = direct or _is_loopback(url.host)  # or HTTP_PROXY would capture it
        self.progress = 0  # rises with each handshake, and each part of the response's body
        self.began_at = self.sending_at = self.head_at = time.monotonic()  # each until it happens
        self._written = 0
        self._events: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._closed = False
        threading.Thread(
            target=self._run, args=(url, headers, body, tls), name="satchel-http", daemon=True
        ).start()

    def poll(self, timeout: float) -> Arrival | None:
        try:
            return self._events.get(timeout=timeout)
        except queue.Empty:
            return None

    def uploaded(self) -> int:
        """Bytes of the body that the other side has acknowledged, where the system tells."""
        with self._lock:
            written = self._written
            return max(0, written - _unacknowledged(self._socket)) if self._socket else 0

    def close(self) -> None:
        """Hang up, which also tells the other side to stop generating."""
        with self._lock:
            self._closed = True
            connection, self._socket = self._socket, None
        if connection:
            with connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _run(
        self, url: httpx.URL, headers: Mapping[str, str], body: bytes | None, tls: ssl.SSLContext
    ) -> None:
        if body is not None:
            headers = {**headers, "Content-Length": str(len(body))}
        try:
            with (
                httpx.Client(
                    verify=tls,
                    trust_env=not self._direct,
                    timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
                ) as client,
                client.stream(
                    "GET" if body is None else "POST",
                    url,
                    headers=headers,
                    content=None if body is None else self._in_steps(body),
                    extensions={"trace": self._trace},
                ) as response,
            ):
                self.head_at = time.monotonic()
                self._events.put(response)
                for line in _lines(self._counted(response.iter_bytes())):
                    self._events.put(line)
        except Exception as error:  # whatever it is, the caller is waiting to hear of it
            of_link = isinstance(error, httpx.TransportError)
            self._events.put(End(_in_words(error), of_link))
        else:
            self._events.put(End())
        finally:
            self.close()

    def _in_steps(self, body: bytes) -> Iterator[bytes]:
        for start in range(0, len(body), _UPLOAD_STEP):
            yield body[start : start + _UPLOAD_STEP]
            self._written = min(len(body), start + _UPLOAD_STEP)

    def _counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            self.progress += 1
            size += len(chunk)
            if size > MAX_ANSWER_BYTES:
                raise ValueError(f"the answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB")
            yield chunk

    def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self.progress += 1
        if event.endswith("connect_tcp.started"):
            self.began_at = time.monotonic()
        elif event.endswith("send_request_headers.started"):
            self.sending_at = time.monotonic()
        elif event.endswith("connect_tcp.complete"):
            with self._lock:
                # A duplicate, since TLS detaches the original.
                self._socket = info["return_value"].get_extra_info("socket").dup()
                _keep_alive(self._socket)
            if self._closed:
                self.close()


def _keep_alive(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEP_ALIVE.items():
            if option := getattr(socket, name, None):
                connection.setsockopt(socket.IPPROTO_TCP, option, value)


def _unacknowledged(connection: socket.socket) -> int:
    """The system takes a whole prompt at once, so writing it shows nothing of a slow link."""
    with contextlib.suppress(OSError):
        if sys.platform == "linux":
            import fcntl
            import termios

            queued = fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4))
            return int.from_bytes(queued, sys.byteorder)
        if sys.platform == "darwin":
            return connection.getsockopt(socket.SOL_SOCKET, _SO_NWRITE)
    return 0


def _in_words(error: Exception) -> str:
    """Without the system's number, as in "[Errno 104] Connection reset by peer"."""
    return re.sub(r"\[(Errno|WinError) -?\d+\] ", "", str(error)) or "the connection broke"


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Split bytes, not text: httpx's `iter_lines` also breaks at U+2028 and U+0085."""
    unfinished = bytearray()
    for chunk in chunks:
        unfinished += chunk
        if b"\n" in chunk:
            *lines, unfinished = unfinished.split(b"\n")
            yield from (bytes(line).removesuffix(b"\r") for line in lines)
    if unfinished:
        yield bytes(unfinished)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
