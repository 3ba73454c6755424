import secrets
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest

from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel_models.remote import ProxyBackend
from tests.support.provider import MockProvider
from tests.support.school import School
from tests.support.server import ServerProcess, upstream_config

SESSION_BUDGET = 1000
JWT_SECRET = "a shared secret that is long enough for HS256 and for HS512 as well"
SETTINGS = f"""
api_key_env = "UPSTREAM_KEY"
context_window = 8192
[proxy]
session_token_budget = {SESSION_BUDGET}
[jwt]
audience = "authenticated"
secret_env = "JWT_SECRET"
[metrics]
token_env = "METRICS_TOKEN"
"""
ENV = {"UPSTREAM_KEY": "sk-upstream", "JWT_SECRET": JWT_SECRET, "METRICS_TOKEN": "for-metrics"}


@dataclass
class User:
    name: str
    token: str

    def proxy(self, server):
        return ProxyBackend(server.url, lambda: self.token)


def post(server, path, token, **body):
    headers = {"Authorization": f"Bearer {token}"} | body.pop("headers", {})
    with httpx.Client(trust_env=False, timeout=60) as client:
        return client.post(server.url + path, headers=headers, **body)


def whoami(server, token):
    return post(server, "/sync/v1/whoami", token, json={"nonce": "n"})


@pytest.fixture(scope="package")
def _provider():
    with MockProvider() as provider:
        yield provider


@pytest.fixture
def upstream(_provider):
    """The shared server's upstream, as new."""
    fresh = MockProvider(api_key=ENV["UPSTREAM_KEY"])
    _provider.release()
    vars(_provider).update(vars(fresh), port=_provider.port, _server=_provider._server)
    yield _provider
    _provider.release()


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def server(request, _provider, tmp_path_factory):
    """One server on each database, shared by the tests: each has an account of its own."""
    db = None
    if request.param == "postgresql":
        db = request.getfixturevalue("postgres").create_database()
    config = upstream_config(_provider, extra=SETTINGS)
    with ServerProcess(tmp_path_factory.mktemp("server"), db=db, config=config, env=ENV) as server:
        yield server
        assert "Traceback" not in server.log


@pytest.fixture
def engine(server):
    with open_database(server.db) as engine:
        yield engine


@pytest.fixture
def user(engine):
    name = f"user-{secrets.token_hex(4)}"
    return User(name, Accounts(engine).issue(name))


@pytest.fixture
def school(tmp_path, monkeypatch):
    with ExitStack() as stack:
        yield School(tmp_path, stack, monkeypatch)
