"""The backend for a model on this device."""

import atexit
import logging
import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING, get_args

from satchel_models.backend import Piece, PromptMessage, Request
from satchel_models.controls import PLAIN, Controls
from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.llama.library import library, local_extra, missing_extra
from satchel_models.llama.saved import SavedCaches, erase_saved
from satchel_models.llama.settings import RunSettings
from satchel_models.llama.standby import Standby, can_spare

if TYPE_CHECKING:
    from satchel_models.files import ModelFiles
    from satchel_models.llama.engine import LlamaEngine

log = logging.getLogger(__name__)

REST_SECONDS = 600.0


class LlamaBackend:
    """A `Backend` and `Caching` that pulls and loads its model on first use.

    Settings left at None are chosen for the machine. `thinking` lets a model that can reason
    before it answers do so. Without `cache_dir`, KV caches go when the model is unloaded, and
    without `learned_dir` so does what it has learnt of this machine's speed. A `cache_key` of 32
    bytes encrypts the caches on disk.
    """

    on_device = True
    can_continue = True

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
        cache_key: bytes | None = None,
        learned_dir: Path | None = None,
        standby: Standby = "auto",
        first_token_seconds: float = 3.0,
    ) -> None:
        if standby not in get_args(Standby):
            raise ModelFileError(f'standby is {standby!r}. Set it to "auto", "always" or "never".')
        if not 0 <= first_token_seconds < math.inf:
            raise ModelFileError(
                f"first_token_seconds is {first_token_seconds}. Set it to 0 or a number above."
            )
        self.first_token_seconds = first_token_seconds
        self._model = model
        self._files = files
        self._settings = RunSettings(context_window, threads, gpu_layers, flash_attention, thinking)
        self._cache_dir = cache_dir
        self._cache_bytes = cache_bytes
        self._cache_key = cache_key
        self._learned_dir = learned_dir
        self._standby = standby
        self._lifecycle = Lock()
        self._engine: LlamaEngine | None = None
        self._window: int | None = None
        self._uses: list[object] = []  # one for each call in progress
        self._used_at = 0.0
        self._closed = False

    @property
    def loaded(self) -> bool:
        return self._engine is not None

    def has_model(self) -> bool:
        return self.loaded or (self._on_disk() is not None and not missing_extra())

    def stands_by(self) -> bool:
        if self._standby != "auto":
            return self._standby == "always"
        try:
            if not (path := self._on_disk()) or missing_extra():
                return False
            return can_spare(0 if self.loaded else 2 * path.stat().st_size)  # weights and caches
        except (ImportError, OSError):
            return False

    def may_race(self) -> bool:
        return (self._standby != "never" or self.loaded) and self._on_disk() is not None

    def window(self) -> int:
        self._require_open()
        if self._window is None:
            with self._in_use() as engine:
                return engine.model.window
        return self._window

    def count(self, messages: Sequence[PromptMessage], controls: Controls = PLAIN) -> int:
        with self._in_use() as engine:
            return len(engine.model.prompts.encode(messages, controls).tokens)

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        if not stop.is_set():
            with self._in_use() as engine:
                yield from engine.stream(request, stop)

    def prefill(
        self,
        messages: Sequence[PromptMessage],
        scope: str,
        stop: Event,
        *,
        gently: bool = False,
        trimmed: bool = False,
    ) -> None:
        if not stop.is_set():
            with self._in_use() as engine:
                engine.prefill(messages, scope, stop, gently=gently, trimmed=trimmed)

    def read_ahead(self, request: Request, stop: Event, *, gently: bool = False) -> None:
        if not stop.is_set():
            with self._in_use() as engine:
                engine.read_ahead(request, stop, gently=gently)

    def tokens_to_read(self, request: Request) -> int:
        with self._in_use() as engine:
            return engine.tokens_to_read(request)

    def seconds_to_read(self, request: Request) -> float:
        with self._in_use() as engine:
            return engine.seconds_to_read(request)

    def rest(self) -> float | None:
        if self._standby == "always" or not self.loaded:
            return None
        with self._lifecycle:
            left = REST_SECONDS if self._uses else self._used_at + REST_SECONDS - time.monotonic()
            if self._uses or left > 0:
                return left
            self._unload()
        return None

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
            self._unload()

    def _unload(self) -> None:
        if self._engine:
            self._engine.close()
            self._engine = None  # and with it the texts in its caches
        atexit.unregister(self.close)

    def _on_disk(self) -> Path | None:
        try:
            return self._files.find(self._model)
        except ModelFileError:  # a bad name is reported when the model is wanted
            return None

    def _saved_caches(self, identity: str) -> SavedCaches | None:
        if self._cache_dir is None:
            return None
        if self._cache_key is None:
            return SavedCaches(self._cache_dir, identity, self._cache_bytes)
        from satchel_models.llama.sealed import SealedCaches

        return SealedCaches(self._cache_dir, identity, self._cache_bytes, self._cache_key)

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("The local model has been closed.")

    @contextmanager
    def _in_use(self) -> Iterator["LlamaEngine"]:
        """The engine, which `rest` leaves alone meanwhile."""
        with self._lifecycle:
            self._require_open()
            self._uses.append(use := object())
            engine = self._engine
        try:
            yield engine or self._load()
        finally:  # without the lock, since the collector may close a stream on any thread
            self._used_at = time.monotonic()
            self._uses.remove(use)

    def _load(self) -> "LlamaEngine":
        library()  # a missing extra should be reported before a download, not after
        with local_extra():
            from satchel_models.llama.engine import LlamaEngine
        path = self._files.pull(self._model, notice=log.warning)
        with self._lifecycle:
            self._require_open()
            if self._engine is None:
                # Exiting tears down llama.cpp's globals, which crashes a thread still using them.
                atexit.register(self.close)
                self._engine = LlamaEngine(
                    path, self._settings, self._saved_caches, self._learned_dir
                )
                self._window = self._engine.model.window
            return self._engine
