"""Measuring a transfer from outside: its bytes on the wire and its processes' peak memory."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import psutil


class ByteMeter:
    """A TCP relay on loopback that counts what passes, both ways, headers included."""

    def __init__(self, upstream: str):
        self._upstream = ("127.0.0.1", urlsplit(upstream).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sizes: list[int] = []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def take(self) -> int:
        """Return the bytes since the last call."""
        sizes, self._sizes = self._sizes, []
        return sum(sizes)

    def close(self):
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._upstream)
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while chunk := source.recv(1 << 18):
                self._sizes.append(len(chunk))
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)


class PeakMemory:
    """Samples a process's resident memory for the length of a `with` block."""

    def __init__(self, pid: int):
        self.bytes = 0
        self._process = psutil.Process(pid)
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self):
        self._sampler.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._sampler.join()

    def _sample(self):
        with suppress(psutil.NoSuchProcess):
            while not self._done.wait(0.02):
                self.bytes = max(self.bytes, self._process.memory_info().rss)
