"""Fixtures: a device whose only backend is a mock provider, and its keyring."""

import keyring
import pytest
from keyring.backend import KeyringBackend

from satchel import Satchel
from tests.support.homes import cloud, configure
from tests.support.provider import MockProvider
from tests.support.sidecar import serving


@pytest.fixture
def provider():
    with MockProvider() as mock:
        yield mock


@pytest.fixture
def spare():
    with MockProvider("Hello from the spare.") as mock:
        yield mock


@pytest.fixture
def home(tmp_path, provider):
    return configure(tmp_path / "home", cloud=cloud(provider))


@pytest.fixture
def app(home):
    with Satchel(home) as opened:
        yield opened


@pytest.fixture
def api(app):
    with serving(app) as client:
        yield client


@pytest.fixture
def ring(monkeypatch):
    """What the system's keyring holds."""
    kept = {}

    class InMemory(KeyringBackend):
        priority = 0

        def get_password(self, service, name):
            return kept.get(name)

        def set_password(self, service, name, password):
            kept[name] = password

        def delete_password(self, service, name):
            del kept[name]

    monkeypatch.setattr(keyring.core, "_keyring_backend", InMemory())
    return kept
