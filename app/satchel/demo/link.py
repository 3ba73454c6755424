"""A TCP relay between the first device and the server, which stands for the network."""

import contextlib
import socket
import threading
from typing import Self

from satchel.base.http import listen, url_of

_ACCEPT_SECONDS = 0.2  # closing a socket does not wake its `accept` on every system


class Cable:
    """While it is cut no byte passes: open connections end, and new ones are dropped."""

    def __init__(self, target: tuple[str, int]) -> None:
        self.up = True
        self._target = target
        self._listener = listen("127.0.0.1", 0)
        self._listener.settimeout(_ACCEPT_SECONDS)
        self.url = url_of(self._listener)
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._acceptor = threading.Thread(target=self._accept, name="satchel-link", daemon=True)

    def set(self, *, up: bool) -> None:
        with self._lock:
            self.up = up
            for connection in () if up else self._open:
                _hang_up(connection)

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._acceptor.join()
        self.set(up=False)
        self._listener.close()

    def _accept(self) -> None:
        while not self._closing.is_set():
            with contextlib.suppress(OSError):
                device, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[device], daemon=True).start()

    def _relay(self, device: socket.socket) -> None:
        with contextlib.suppress(OSError), device, socket.create_connection(self._target) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                if not self.up:
                    return
                self._open |= {device, server}
            answers = threading.Thread(target=_pump, args=[server, device], daemon=True)
            answers.start()
            _pump(device, server)
            answers.join()
            with self._lock:
                self._open -= {device, server}


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    _hang_up(source)
    _hang_up(sink)


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
