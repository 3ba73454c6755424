import pytest
from fastapi import FastAPI

from satchel import Satchel
from tests.support.classroom import LoopbackHub
from tests.support.homes import cloud, configure
from tests.support.provider import MockProvider


def eavesdropper():
    """An application, and the list of the requests that have reached it."""
    app, heard = FastAPI(), []

    @app.middleware("http")
    async def note(request, answer):
        heard.append(request.url.path)
        return await answer(request)

    return app, heard


@pytest.fixture(scope="package")
def hub(tmp_path_factory):
    """Shared by the tests: each invites names of its own."""
    with MockProvider("Hello from the hub.") as provider:
        home = configure(tmp_path_factory.mktemp("hub"), cloud=cloud(provider))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SATCHEL_MODELS_DIR", str(home / "models"))
            hub = LoopbackHub(home).start()
        yield hub
        hub.stop()


@pytest.fixture
def device(tmp_path):
    with Satchel(configure(tmp_path / "device", ["proxy"]), background=False) as app:
        yield app
