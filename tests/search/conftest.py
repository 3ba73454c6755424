import os
from contextlib import closing
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from satchel.store.database import Database
from satchel_models.embedder import DEFAULT_MODEL, Embedder


@pytest.fixture(scope="session")
def models_folder():
    return Path(os.environ.get("SATCHEL_TEST_MODELS") or user_cache_path("satchel") / "test-models")


@pytest.fixture(scope="session")
def embedder(models_folder):
    """The real model, fetched once and kept between runs."""
    real = Embedder(DEFAULT_MODEL, models_folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HF_HUB_OFFLINE", raising=False)
        real.fetch()
    return real


@pytest.fixture
def home(tmp_path, monkeypatch, embedder, models_folder):
    """A home that finds the embedding model on disk."""
    monkeypatch.setenv("SATCHEL_MODELS_DIR", str(models_folder))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path / "index.db")) as opened:
        yield opened
