"""Starts the demo's parts, and gives the page its switch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from socket import socket

from fastapi import APIRouter, FastAPI
from filelock import FileLock, Timeout

from satchel import ConfigError, Satchel
from satchel.api.app import create_api
from satchel.api.guard import Access
from satchel.api.routes import Body, group
from satchel.base.http import in_background, listen, url_of
from satchel.demo.link import Cable
from satchel.demo.settings import DemoSettings
from satchel.server.accounts import Accounts
from satchel.server.app import create_app
from satchel.server.database import default_url, open_database

ACCOUNT = "learner"
TOPIC = "mechanics"

_PORT = "port"  # the file that names the one last used


class Switch(Body):
    link_up: bool


@dataclass(frozen=True, slots=True)
class DemoState:
    link_up: bool
    cloud_model: str | None


@contextmanager
def staged(folder: Path, settings: DemoSettings, access: Access, port: int) -> Iterator[FastAPI]:
    """The first device's API and page, with the second's under `/second`. The folder is kept."""
    with ExitStack() as stack:
        stack.enter_context(_alone_in(folder))
        (folder / _PORT).write_text(str(port), encoding="ascii")
        database = default_url(folder)
        with open_database(database) as engine:
            token = Accounts(engine).issue(ACCOUNT)
        listener = stack.enter_context(listen("127.0.0.1", 0))
        server = create_app(database, settings.server, folder / "server-cache")
        stack.enter_context(in_background(server, listener))
        link = stack.enter_context(Cable(listener.getsockname()))

        def device(name: str, url: str) -> Satchel:
            (folder / name).mkdir(exist_ok=True)
            config = f'{settings.device}[sync]\ndevice = "the {name} device"\n'
            (folder / name / "config.toml").write_text(config, encoding="utf-8")
            app = stack.enter_context(Satchel(folder / name))
            app.login(url, lambda: token)  # a callable, so that no keyring is asked to keep it
            return app

        first, second = device("first", link.url), device("second", url_of(listener))
        first.topics.add_sample(TOPIC)
        first.models.start_pull(settings.local_model)

        both = FastAPI(openapi_url=None)
        both.mount("/second", create_api(second, access))
        both.mount("", create_api(first, access, _switch(link, first, settings)))
        yield both


@contextmanager
def own_port(folder: Path, host: str, port: int) -> Iterator[socket]:
    """A browser keeps a draft by the page's address, so the demo comes back to the same port."""
    listener = None
    if not port:
        with suppress(OSError, ValueError, OverflowError, ConfigError):
            listener = listen(host, int((folder / _PORT).read_bytes()[:5]))
    with listener or listen(host, port) as listener:
        yield listener


def _switch(link: Cable, first: Satchel, settings: DemoSettings) -> APIRouter:
    routes = group("demo", "/page/demo")

    @routes.get("", include_in_schema=False)
    def get_demo() -> DemoState:
        return DemoState(link.up, settings.cloud_model)

    @routes.put("", include_in_schema=False)
    def set_link(body: Switch) -> DemoState:
        link.set(up=body.link_up)
        first.sync.now()  # as an application would when the system reports a change of network
        return get_demo()

    return routes


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / "demo.lock").acquire(blocking=False)
    except Timeout:
        raise ConfigError(f"A demo is running in {folder}. Stop it, or use --home.") from None
    except OSError as error:
        raise ConfigError(f"Cannot use {folder}: {error.strerror}. Use --home.") from None
    with held:
        yield
