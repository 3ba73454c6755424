import pytest
from huggingface_hub import constants

from satchel_models.files import ModelFiles
from tests.support.hub import MockHub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty hub, to which nobody is signed in."""
    with MockHub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        yield hub


@pytest.fixture
def files(tmp_path):
    return ModelFiles(tmp_path / "models")
