"""Fixtures: a device whose only backend is a mock provider."""

import pytest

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
