import gc
import os
import signal

import huggingface_hub.constants  # noqa: F401  (it reads HF_HUB_OFFLINE once, before tests set it)
import pytest
from hypothesis import settings

pytest_plugins = [
    f"tests.support.{name}" for name in ("browser", "counting", "devices", "postgres", "pairs")
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

TEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # or each full collection would walk all that the suite has imported


@pytest.fixture(autouse=True)
def _isolated_user_folders(tmp_path, monkeypatch):
    """No test touches the user's store, models or keyring, or reaches the hub by accident."""
    monkeypatch.setenv("SATCHEL_HOME", str(tmp_path / "default-home"))
    monkeypatch.setenv("SATCHEL_MODELS_DIR", str(tmp_path / "default-models"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(autouse=True)
def _no_multicast(monkeypatch):
    """Only a test in a network namespace of its own looks for a hub."""
    monkeypatch.setattr("satchel.client.finder.announced_hubs", lambda _: (hub for hub in ()))


@pytest.fixture(scope="session")
def model_file():
    """The real small model, fetched and converted once, and kept between runs."""
    from pathlib import Path

    from platformdirs import user_cache_path

    from satchel_models.files import ModelFiles

    folder = os.environ.get("SATCHEL_TEST_MODELS") or user_cache_path("satchel") / "test-models"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HF_HUB_OFFLINE", raising=False)
        return ModelFiles(Path(folder)).pull(TEST_MODEL)
