"""The backend for a model on this device."""

import atexit
import logging
from collections.abc import Generator, Sequence
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING

from satchel_models.backend import Piece, PromptMessage, Request
from satchel_models.errors import Unavailable
from satchel_models.llama.library import library, local_extra
from satchel_models.llama.saved import erase_saved
from satchel_models.llama.settings import RunSettings

if TYPE_CHECKING:
    from satchel_models.files import ModelFiles
    from satchel_models.llama.engine import LlamaEngine

log = logging.getLogger(__name__)


class LlamaBackend:
    """A `Backend` and `Caching` that pulls and loads its model on first use, and keeps it.

    Settings left at None are chosen for the machine. `thinking` lets a model that can reason
    before it answers do so. Without `cache_dir`, KV caches last only as long as the process.
    """

    on_device = True

    def __init__(
        self,
        model: str,
        files: "ModelFiles",
        *,
        context_window: int = 4096,
        threads: int | None = None,
        gpu_layers: int | None = None,
        flash_attention: bool | None = None,
        thinking: bool = False,
        cache_dir: Path | None = None,
        cache_bytes: int = 2 * 2**30,
    ) -> None:
        self._model = model
        self._files = files
        self._settings = RunSettings(context_window, threads, gpu_layers, flash_attention, thinking)
        self._cache_dir = cache_dir
        self._cache_bytes = cache_bytes
        self._lifecycle = Lock()
        self._engine: LlamaEngine | None = None
        self._closed = False

    def window(self) -> int:
        return self._loaded().model.window

    def count(self, messages: Sequence[PromptMessage]) -> int:
        return len(self._loaded().model.prompts.encode(messages).tokens)

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        if not stop.is_set():
            yield from self._loaded().stream(request, stop)

    def prefill(self, messages: Sequence[PromptMessage], scope: str, stop: Event) -> None:
        if not stop.is_set():
            self._loaded().prefill(messages, scope, stop)

    def forget(self, scope: str) -> None:
        if engine := self._engine:
            try:
                engine.forget(scope)
            except Unavailable:
                engine.close()  # it is closing: wait for its last save, then erase that
        if self._cache_dir:
            erase_saved(self._cache_dir, scope)

    def probe(self) -> None:
        self._require_open()
        if self._engine is None:
            library()
            self._files.probe(self._model)

    def close(self) -> None:
        with self._lifecycle:
            self._closed = True
            if self._engine:
                self._engine.close()
                self._engine = None  # and with it the texts in its caches
        atexit.unregister(self.close)

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("The local model has been closed.")

    def _loaded(self) -> "LlamaEngine":
        self._require_open()
        if engine := self._engine:
            return engine
        library()  # a missing extra should be reported before a download, not after
        with local_extra():
            from satchel_models.llama.engine import LlamaEngine
        path = self._files.pull(self._model, notice=log.warning)
        with self._lifecycle:
            self._require_open()
            if self._engine is None:
                # Exiting tears down llama.cpp's globals, which crashes a thread still using them.
                atexit.register(self.close)
                self._engine = LlamaEngine(path, self._settings, self._cache_dir, self._cache_bytes)
            return self._engine
