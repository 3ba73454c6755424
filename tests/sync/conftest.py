import socket
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Annotated

import pytest
import uvicorn
from fastapi import FastAPI, Header, HTTPException

from satchel.base.workers import Worker
from satchel_sync import Remote, Syncer
from satchel_sync.server import Log, metadata, routes
from tests.support.relay import Relay
from tests.support.waiting import eventually
from tests.sync.notebook import Notebook, sqlite_engine


def authenticate(authorization: Annotated[str, Header()] = "") -> str:
    account = authorization.removeprefix("Bearer token-of-")
    if account == authorization:
        raise HTTPException(401)
    return account


@contextmanager
def serving(engine):
    """Serve the sync routes alone from a thread, and give their URL."""
    app = FastAPI()
    app.include_router(routes(Log(engine), authenticate))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield url
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def engine(tmp_path):
    (tmp_path / "server").mkdir()
    engine = sqlite_engine(tmp_path / "server" / "log.db")
    metadata.create_all(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def server_url(engine):
    with serving(engine) as url:
        yield url


@pytest.fixture
def relay(server_url):
    with Relay(server_url) as relay:
        yield relay


@pytest.fixture
def device(tmp_path, server_url, relay, stack):
    """Open a notebook and its syncer, by default as Ana and through the relay."""

    def open_device(name, *, background=False, **remote):
        notebook = stack.enter_context(closing(Notebook(tmp_path / name)))
        runner = partial(Worker, "sync") if background else None
        syncer = Syncer(notebook.replica, notebook.folder / "sync.lock", runner)
        stack.callback(syncer.close)
        defaults = {"url": relay.url, "account": "ana", "token": lambda: "token-of-ana"}
        syncer.connect(Remote(**defaults | remote))
        return notebook, syncer

    yield open_device
    stack.close()
