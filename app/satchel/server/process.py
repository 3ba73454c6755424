"""Runs the application on uvicorn, in one process or several."""

import contextlib
import gc
import multiprocessing
import os
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from satchel.base.http import listen, url_of, uvicorn_config
from satchel.server.app import create_app
from satchel.server.metrics import SHARED_FOLDER_VARIABLE
from satchel.server.settings import ServerConfig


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
    app = _lasting_app(database_url, config, cache_dir)
    with listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        on_listening(url_of(listener))
        if workers == 1:
            uvicorn.Server(uvicorn_config(lambda: app, workers)).run([listener])
            return
        factory = partial(_worker_app, database_url, config, cache_dir)
        with tempfile.TemporaryDirectory(prefix="satchel-metrics-") as folder:
            os.environ[SHARED_FOLDER_VARIABLE] = folder
            Multiprocess(uvicorn_config(factory, workers), [listener]).run()


def _worker_app(database_url: str, config: ServerConfig, cache_dir: Path) -> FastAPI:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    return _lasting_app(database_url, config, cache_dir)


def _lasting_app(database_url: str, config: ServerConfig, cache_dir: Path) -> FastAPI:
    app = create_app(database_url, config, cache_dir)
    gc.freeze()  # or each full collection would stall requests to walk all that was imported
    return app


def _exit_with_parent() -> None:
    """Orphans of a killed server would keep its port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
