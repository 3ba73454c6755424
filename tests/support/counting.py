"""Fixture: the real small model's token count."""

import pytest

from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend


@pytest.fixture(scope="module")
def real_count(model_file):
    backend = LlamaBackend(str(model_file), ModelFiles(model_file.parent), context_window=256)
    backend.window()
    yield backend.count
    backend.close()
