"""A TCP relay on loopback that stands for the network between a device and a server."""

import queue
import random
import socket
import struct
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

_PACKET = 1400
_RECEIVE_BUFFER = 8192  # small, so that a sender feels the bandwidth as it would on a real link


class NetworkLink:
    """Use `url` in place of `target`. Every attribute may be changed while it runs.

    delay       seconds that each byte takes, in each direction
    jitter      up to this many seconds more or less, from a seeded generator; order is kept
    bandwidth   bytes a second in each direction, shared by all connections; None is unlimited
    lifetime    seconds after which a new connection is reset; None is for ever
    sent, received, connections     what has passed so far, as the device sees it
    """

    def __init__(self, target, *, delay=0.0, jitter=0.0, bandwidth=None, lifetime=None, seed=0):
        self.delay, self.jitter, self.bandwidth = delay, jitter, bandwidth
        self.lifetime = lifetime
        self.sent = self.received = self.connections = 0
        self._target = urlsplit(target)
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        self._open = set()
        self._silent = False
        self._free_at = {"sent": 0.0, "received": 0.0}
        self._port = 0
        self._listener = None
        self._listen()
        self.url = self._target._replace(netloc=f"127.0.0.1:{self._port}").geturl()

    def cut(self):
        """Reset the open connections, and refuse new ones."""
        with self._lock:
            listener, self._listener = self._listener, None
            connections = list(self._open)
        if listener:
            _close(listener, socket.SHUT_RDWR)
        for connection in connections:
            connection.reset()

    def silence(self):
        """A black hole: connections, old and new, stay open and never carry a byte again."""
        self._silent = True
        self.change_network()

    def change_network(self):
        """As when the Wi-Fi changes: the open connections fall silent, and new ones work."""
        with self._lock:
            for connection in self._open:
                connection.silent = True

    def heal(self):
        """New connections work again."""
        self._silent = False
        if not self._listener:
            self._listen()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()

    def _listen(self):
        self._listener = listener = socket.create_server(("127.0.0.1", self._port), backlog=128)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
        self._port = listener.getsockname()[1]
        _start(self._accept, listener)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                _start(self._relay, _Connection(listener.accept()[0]))

    def _relay(self, connection):
        with self._lock:
            self.connections += 1
            self._open.add(connection)
            connection.silent, is_cut = self._silent, not self._listener
        if connection.silent and not is_cut:
            return
        device, server = connection.ends
        if self.lifetime:
            _start(_reset_after, self.lifetime, connection)
        with suppress(OSError):
            if not is_cut:
                server.connect((self._target.hostname, self._target.port))
                answers = _start(self._carry, connection, server, device, "received")
                self._carry(connection, device, server, "sent")
                answers.join()
                if connection.silent:
                    return
        connection.reset()
        with self._lock:
            self._open.discard(connection)

    def _carry(self, connection, source, sink, direction):
        in_flight = queue.SimpleQueue()
        delivery = _start(self._deliver, connection, in_flight, sink, direction)
        with suppress(OSError):
            while not connection.silent and (data := source.recv(self._read_size())):
                self._take_bandwidth(direction, len(data))
                in_flight.put((self._arrival(), data))
        in_flight.put((self._arrival(), b""))
        delivery.join()

    def _deliver(self, connection, in_flight, sink, direction):
        with suppress(OSError):
            while True:
                arrival, data = in_flight.get()
                _sleep_until(arrival)
                if connection.silent:
                    return
                if not data:
                    sink.shutdown(socket.SHUT_WR)
                    return
                with self._lock:
                    setattr(self, direction, getattr(self, direction) + len(data))
                sink.sendall(data)

    def _read_size(self):
        return _PACKET if self.bandwidth else 2**16

    def _take_bandwidth(self, direction, size):
        if bandwidth := self.bandwidth:
            with self._lock:
                done = max(time.monotonic(), self._free_at[direction]) + size / bandwidth
                self._free_at[direction] = done
            _sleep_until(done)

    def _arrival(self):
        return time.monotonic() + self.delay + self._random.uniform(-self.jitter, self.jitter)


class _Connection:
    def __init__(self, device):
        self.ends = device, socket.socket()
        self.silent = False
        for end in self.ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def reset(self):
        self.silent = True  # or a reader that is woken would pass on an orderly end
        for end in self.ends:
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            _close(end, socket.SHUT_RD)


def _reset_after(seconds, connection):
    time.sleep(seconds)
    connection.reset()


def _close(end, how):
    with suppress(OSError):
        end.shutdown(how)  # closing alone wakes no thread that waits on it
    end.close()


def _sleep_until(moment):
    if (seconds := moment - time.monotonic()) > 0:
        time.sleep(seconds)


def _start(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
