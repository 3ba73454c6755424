"""An HTTP relay on loopback that stands between a device and its server and injects faults."""

import gzip
import http.client
import json
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_PER_HOP = {"connection", "content-length", "host", "transfer-encoding"}


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    seconds_per_byte: float = 0.0  # above zero, even the status line trickles


@dataclass
class Call:
    """A request that the relay holds. A fault may forward it, altered or not, or not at all."""

    relay: "Relay"
    method: str
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def is_exchange(self) -> bool:
        return self.path.endswith("/exchange")

    @property
    def ops(self) -> list:
        return self.json()["ops"] if self.is_exchange else []

    def json(self):
        return json.loads(gzip.decompress(self.body))

    def rewrite(self, message) -> None:
        self.body = gzip.compress(json.dumps(message).encode())

    def forward(self, upstream: str | None = None) -> Reply:
        address = urlsplit(upstream or self.relay.upstream).netloc
        with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
            connection.request(self.method, self.path, self.body, self.headers)
            with connection.getresponse() as response:
                return Reply(response.status, response.read(), _end_to_end(response.headers))

    def hang(self) -> None:
        """Say nothing until the relay closes."""
        self.relay.closing.wait()


class Relay:
    """Passes each call to `fault`, which returns the reply, or None to drop the connection."""

    def __init__(self, upstream: str, tls: ssl.SSLContext | None = None):
        self.upstream = upstream
        self.fault: Callable[[Call], Reply | None] = Call.forward
        self.calls: list[Call] = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.relay = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def heal(self) -> None:
        self.fault = Call.forward

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    relay: Relay


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, http.client.HTTPException):  # either end may go away at any time
            super().handle()

    def do_POST(self):
        relay = self.server.relay
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(relay, self.command, self.path, _end_to_end(self.headers), body)
        relay.calls.append(call)
        reply = relay.fault(call)
        if reply is None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        headers = {**reply.headers, "Content-Length": len(reply.body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        whole = f"HTTP/1.1 {reply.status} Relayed\r\n{head}\r\n".encode() + reply.body
        if not reply.seconds_per_byte:
            self.wfile.write(whole)
            return
        for byte in whole:
            if relay.closing.wait(reply.seconds_per_byte):
                break
            self.wfile.write(bytes([byte]))

    do_GET = do_POST

    def log_message(self, *_):
        pass


def _end_to_end(headers) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _PER_HOP}
