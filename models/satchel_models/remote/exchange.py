"""One HTTP request on a thread of its own, so that the caller can hang up at any moment."""

import contextlib
import ipaddress
import queue
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

MAX_ANSWER_BYTES = 64 * 2**20
CONNECT_TIMEOUT = 10.0  # only ends an abandoned thread: callers keep their own, shorter, time


@dataclass(frozen=True, slots=True)
class End:
    failure: str | None = None


Arrival = httpx.Response | bytes | End


class HttpExchange:
    """Reports the response's head, each line of its body, then an `End`; early, on failure.

    It has its own connection, because a pooled one cannot be cut while it waits for headers.
    """

    def __init__(
        self, url: httpx.URL, headers: Mapping[str, str], body: bytes | None, tls: ssl.SSLContext
    ) -> None:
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
        try:
            with (
                httpx.Client(
                    verify=tls,
                    trust_env=not _is_loopback(url.host),  # HTTP_PROXY would capture it too
                    timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
                ) as client,
                client.stream(
                    "GET" if body is None else "POST",
                    url,
                    headers=headers,
                    content=body,
                    extensions={"trace": self._keep_socket},
                ) as response,
            ):
                self._events.put(response)
                for line in _lines(response.iter_bytes()):
                    self._events.put(line)
        except Exception as error:  # whatever it is, the caller is waiting to hear of it
            self._events.put(End(str(error) or type(error).__name__))
        else:
            self._events.put(End())
        finally:
            self.close()

    def _keep_socket(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                # A duplicate, since TLS detaches the original.
                self._socket = info["return_value"].get_extra_info("socket").dup()
            if self._closed:
                self.close()


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Split bytes, not text: httpx's `iter_lines` also breaks at U+2028 and U+0085."""
    unfinished = bytearray()
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_ANSWER_BYTES:
            raise ValueError(f"the answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB")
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
