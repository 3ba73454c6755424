import pytest

from satchel import Satchel
from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend
from tests.support.homes import cloud, configure
from tests.support.provider import MockProvider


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


@pytest.fixture(scope="module")
def real_count(model_file):
    backend = LlamaBackend(str(model_file), ModelFiles(model_file.parent), context_window=256)
    backend.window()
    yield backend.count
    backend.close()
