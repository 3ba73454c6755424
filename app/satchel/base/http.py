"""Putting an application on a port: what the server and the local API share."""

import asyncio
import copy
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from email.utils import formatdate
from pathlib import Path
from threading import Thread
from types import FrameType
from typing import TypeVar

import uvicorn
from fastapi import APIRouter, FastAPI
from uvicorn.config import LOGGING_CONFIG
from uvicorn.server import HANDLED_SIGNALS, ServerState

from satchel.base.errors import ConfigError

T = TypeVar("T")

SHUTDOWN_SECONDS = 2  # clients fail over and retry, so no request is worth a long wait
KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep an idle connection
WORKER_PING_SECONDS = 60  # a busy worker is not a dead one
# The default loop of Windows stops listening for good when a client hangs up as it is accepted.
_LOOP = "asyncio:SelectorEventLoop" if sys.platform == "win32" else "auto"


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while attempting")[0].rstrip(".")
        raise ConfigError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host."
        ) from None
    # Connections inherit it. Without it, small answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class _Dated(ServerState):
    """Uvicorn renews the Date header on its tick. This makes it when a request needs it."""

    @property
    def default_headers(self) -> list[tuple[bytes, bytes]]:
        return [(b"date", formatdate(usegmt=True).encode())]

    @default_headers.setter
    def default_headers(self, _: list[tuple[bytes, bytes]]) -> None:
        pass


class _QuietServer(uvicorn.Server):
    """Sleeps until it is told to stop. Uvicorn's own looks ten times a second."""

    def __init__(self, app: FastAPI, key_file: Path | None) -> None:
        super().__init__(uvicorn_config(lambda: app, key_file=key_file))
        self.server_state = _Dated()
        self._ear, self.bell = socket.socketpair()
        self._ear.setblocking(False)
        self.bell.setblocking(False)

    def stop(self) -> None:
        """From any thread."""
        self.should_exit = True
        self._ring()

    def close(self) -> None:
        self._ear.close()
        self.bell.close()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        self._ring()

    async def main_loop(self) -> None:
        while not self.should_exit:
            await asyncio.get_running_loop().sock_recv(self._ear, 4096)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        # TLS would wait for a farewell that an idle client never sends.
        for connection in list(self.server_state.connections):
            with suppress(AttributeError):  # asyncio's, for a transport that was closed twice
                connection.transport.abort()
        await asyncio.sleep(0)

    def _ring(self) -> None:
        with suppress(OSError):  # it has stopped already
            self.bell.send(b"\0")


def run_until_told(
    app: FastAPI, listener: socket.socket, lifeline: int | None = None, key_file: Path | None = None
) -> None:
    """Serve until a signal such as Ctrl-C, or the end of the file `lifeline`, and then return."""
    server = _QuietServer(app, key_file)

    def watch(descriptor: int) -> None:
        with suppress(OSError):  # a parent that dies may reset it instead of ending it
            while os.read(descriptor, 4096):
                pass
        server.stop()

    if lifeline is not None:
        Thread(target=watch, args=[lifeline], name="satchel-lifeline", daemon=True).start()
    # Uvicorn raises the signal again once it has stopped, which would skip the caller's cleaning.
    for number in HANDLED_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    # A signal may land on any thread, and its handler runs only once this one is awake.
    former = signal.set_wakeup_fd(server.bell.fileno())
    try:
        with suppress(KeyboardInterrupt):
            server.run([listener])
    finally:
        signal.set_wakeup_fd(former)
        server.close()


@contextmanager
def in_background(
    app: FastAPI, listener: socket.socket, key_file: Path | None = None
) -> Iterator[None]:
    """Serve on a thread for the length of the block."""
    server = _QuietServer(app, key_file)
    thread = Thread(target=server.run, args=([listener],), name="satchel-http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.stop()
        thread.join()
        server.close()


async def relayed(
    thread_name: str,
    work: Callable[[Callable[[T], None]], None],
    heartbeat: T,
    seconds: float,
    *,
    daemon: bool,
) -> AsyncIterator[T]:
    """What blocking work puts out, with a heartbeat in each silence of `seconds`.

    The work has a thread of its own, so that open streams cannot use up the shared pool.
    """
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[T | None] = asyncio.Queue()

    def put(item: T | None) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(queue.put_nowait, item)

    def run() -> None:
        try:
            work(put)
        finally:
            put(None)

    Thread(target=run, name=thread_name, daemon=daemon).start()
    while True:
        try:
            item = await asyncio.wait_for(queue.get(), seconds)
        except TimeoutError:
            item = heartbeat
        if item is None:
            return
        yield item


def add_routes(app: FastAPI, *routers: APIRouter) -> None:
    """As they are. `include_router` would build each route again, and stall the first request."""
    app.router.routes.extend(route for router in routers for route in router.routes)


async def healthz() -> dict[str, str]:
    """Answers while the process runs, however busy its database and backends are."""
    return {"status": "ok"}


def uvicorn_config(
    factory: Callable[[], FastAPI], workers: int = 1, key_file: Path | None = None
) -> uvicorn.Config:
    """With `key_file`, which holds a key and its certificate, it speaks TLS itself."""
    log_config = copy.deepcopy(LOGGING_CONFIG)
    log_config["root"] = {"handlers": ["default"], "level": "WARNING"}
    log_config["handlers"]["default"]["filters"] = [_is_news]
    return uvicorn.Config(
        factory,
        factory=True,
        workers=workers,
        loop=_LOOP,
        log_config=log_config,
        log_level="warning",
        access_log=False,
        server_header=False,
        ssl_certfile=key_file,
        proxy_headers=key_file is None,  # then nothing is in front to vouch for an address
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=WORKER_PING_SECONDS,
    )


def _is_news(record: logging.LogRecord) -> bool:
    """Every shutdown cancels the long polls and event streams of clients, which is no error."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not cancelled and "graceful shutdown exceeded" not in str(record.msg)
