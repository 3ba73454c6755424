import os
import threading
from contextlib import ExitStack, closing
from functools import cache

import pytest

from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend
from satchel_models.llama.library import library
from tests.models.llama.support import DEADLINE
from tests.models.llama.tiny import write_tiny


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return cache(lambda kind="llama": write_tiny(folder / f"{kind}.gguf", kind))


@pytest.fixture
def model(tiny):
    return tiny()


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "kv"


@pytest.fixture
def start(model, cache_dir):
    with ExitStack() as stack:

        def start(model=model, **options):
            options = {"cache_dir": cache_dir, **options}
            backend = LlamaBackend(str(model), ModelFiles(cache_dir.parent), **options)
            return stack.enter_context(closing(backend))

        yield start


class Batches:
    """Watches llama.cpp's batches, and can hold one up as it starts."""

    def __init__(self, decode):
        self._decode = decode
        self._countdown = 0
        self._held, self._released = threading.Event(), threading.Event()
        self.finished, self.aborted, self.niceness = [], [], []

    def hold(self, number=1):
        self._countdown = number

    def wait(self):
        assert self._held.wait(DEADLINE)

    def release(self):
        self._released.set()

    def __call__(self, context, batch):
        self._countdown -= 1
        if self._countdown == 0:
            self._held.set()
            assert self._released.wait(DEADLINE)
        status = self._decode(context, batch)
        (self.aborted if status else self.finished).append(batch.n_tokens)
        self.niceness.append(os.nice(0))
        return status


@pytest.fixture
def batches(start, monkeypatch):
    batches = Batches(library().llama_decode)
    monkeypatch.setattr(library(), "llama_decode", batches)
    yield batches
    batches.release()
