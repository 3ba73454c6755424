"""Runs the application on uvicorn, in one process or several."""

import asyncio
import contextlib
import copy
import logging
import multiprocessing
import os
import socket
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG
from uvicorn.supervisors import Multiprocess

from satchel.errors import ConfigError
from satchel.server.app import create_app
from satchel.server.metrics import SHARED_FOLDER_VARIABLE
from satchel.server.settings import ServerConfig

SHUTDOWN_SECONDS = 2  # devices fail over and retry, so no request is worth a long wait
KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep an idle connection
WORKER_PING_SECONDS = 60  # a busy worker is not a dead one


def serve(
    database_url: str,
    config: ServerConfig,
    cache_dir: Path,
    *,
    host: str,
    port: int,
    workers: int,
    on_listening: Callable[[str], None],
) -> None:
    """Serve until interrupted. A bad setting is raised here, before any worker starts."""
    app = create_app(database_url, config, cache_dir)
    with _listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        if workers == 1:
            uvicorn.Server(_uvicorn_config(lambda: app, workers)).run([listener])
            return
        factory = partial(_worker_app, database_url, config, cache_dir)
        with tempfile.TemporaryDirectory(prefix="satchel-metrics-") as folder:
            os.environ[SHARED_FOLDER_VARIABLE] = folder
            Multiprocess(_uvicorn_config(factory, workers), [listener]).run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise ConfigError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host."
        ) from None
    # Connections inherit it. Without it, small answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _uvicorn_config(factory: Callable[[], FastAPI], workers: int) -> uvicorn.Config:
    log_config = copy.deepcopy(LOGGING_CONFIG)
    log_config["root"] = {"handlers": ["default"], "level": "WARNING"}
    log_config["handlers"]["default"]["filters"] = [_is_news]
    return uvicorn.Config(
        factory,
        factory=True,
        workers=workers,
        log_config=log_config,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=WORKER_PING_SECONDS,
    )


def _is_news(record: logging.LogRecord) -> bool:
    """Every shutdown cancels the long polls of connected devices, which is no error."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not cancelled and "graceful shutdown exceeded" not in str(record.msg)


def _worker_app(database_url: str, config: ServerConfig, cache_dir: Path) -> FastAPI:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    return create_app(database_url, config, cache_dir)


def _exit_with_parent() -> None:
    """Orphans of a killed server would keep its port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
