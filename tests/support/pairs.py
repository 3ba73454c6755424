"""Fixtures: devices of one account, which sync through a real server only when told to."""

from contextlib import ExitStack
from itertools import count

import pytest

from satchel import Satchel
from tests.support.homes import cloud, config_text
from tests.support.server import ServerProcess

_ACCOUNTS = count()


@pytest.fixture(scope="module")
def sync_server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def device(sync_server, provider, tmp_path):
    """Opens the device of that name, again if it was closed."""
    token = sync_server.add_user(f"learner-{next(_ACCOUNTS)}")

    def open_device(name, *, background=False):
        (home := tmp_path / name).mkdir(exist_ok=True)
        settings = f'[sync]\ndevice = "{name}"\n[retrieval]\nvectors = false\n'
        (home / "config.toml").write_text(config_text(cloud=cloud(provider)) + settings)
        app = stack.enter_context(Satchel(home, background=background))
        if not app.status().account:
            app.login(sync_server.url, token)
        return app

    with ExitStack() as stack:
        yield open_device


def chatting_pair(device, provider, first, second):
    """Two devices that share one exchange. The provider answers "re" and the question."""
    provider.reply = lambda request: f"re {request['messages'][-1]['content']}"
    a, b = device(first), device(second)
    a.session("s").send("start")
    settle(a, b)
    return a, b


def settle(*apps):
    for app in apps * 2:
        assert app.sync.now().online


def thread(app, id="s"):
    return [each.content for each in app.session(id).messages()]
