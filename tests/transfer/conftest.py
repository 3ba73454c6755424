import itertools
import json

import pytest

from satchel import Satchel
from tests.support.server import ServerProcess


@pytest.fixture
def app(tmp_path):
    with Satchel(tmp_path / "home", background=False) as opened:
        yield opened


@pytest.fixture
def other(tmp_path):
    with Satchel(tmp_path / "other", background=False) as opened:
        yield opened


@pytest.fixture
def file_of(tmp_path):
    """Writes bytes or text as they are, and anything else as JSON."""
    numbers = itertools.count()

    def write(content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path = tmp_path / f"input-{next(numbers)}.json"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as running:
        yield running
