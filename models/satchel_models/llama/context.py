"""A llama.cpp context: the KV cache, and the tokens that it holds."""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.llama.checkpoints import Checkpoints
from satchel_models.llama.cores import usable_cores
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.library import library, recent_errors
from satchel_models.llama.model import Model
from satchel_models.llama.pace import SHORTEST_FAST_BATCH, Pace
from satchel_models.llama.priority import fair_threads
from satchel_models.llama.prompts import shared_length
from satchel_models.llama.reading import Overlap
from satchel_models.llama.saved import KvSnapshot
from satchel_models.llama.settings import RunSettings

CPU_BATCH = 128  # an interruption loses the batch in progress
GPU_BATCH = 512


class LlamaContext:
    """For one thread at a time."""

    def __init__(
        self,
        model: Model,
        settings: RunSettings,
        interruption: Interruption,
        pace: Pace | None = None,
    ) -> None:
        self._llama = llama = library()
        self._model = model
        self._batch = GPU_BATCH if model.on_gpu else CPU_BATCH
        self._interruption = interruption
        self._pace = pace
        self._threads = self._threads_in_use = settings.threads or usable_cores()
        self._has_logits = False  # of the last token: they are no part of the cache
        self.tokens: list[int] = []

        parameters = llama.llama_context_default_params()
        parameters.n_ctx = min(model.window, settings.context_window)
        parameters.n_batch = parameters.n_ubatch = self._batch + SHORTEST_FAST_BATCH
        parameters.n_threads = parameters.n_threads_batch = self._threads
        parameters.flash_attn_type = {
            None: llama.LLAMA_FLASH_ATTN_TYPE_AUTO,
            True: llama.LLAMA_FLASH_ATTN_TYPE_ENABLED,
            False: llama.LLAMA_FLASH_ATTN_TYPE_DISABLED,
        }[settings.flash_attention]
        parameters.swa_full = True  # or a sliding-window model could not go back to a prefix
        interruption.install(parameters)

        self._handle = llama.llama_init_from_model(model.handle, parameters)
        if not self._handle:
            raise ModelFileError(
                f"Cannot run the model with a window of {model.window} tokens "
                f"({recent_errors()}). Lower context_window or gpu_layers."
            )
        self._memory = llama.llama_get_memory(self._handle)
        self._checkpoints = Checkpoints(self._handle) if model.is_recurrent else None
        self.can_shift = bool(model.has_plain_cache and llama.llama_memory_can_shift(self._memory))

    def evaluate(self, prompt: Sequence[int], boundary: int | None = None) -> int:
        """Make the cache hold this prompt, ready to generate. Returns the tokens reused.

        A recurrent model will be able to come back to `boundary`.
        """
        if not (self._has_logits and self.tokens == prompt):
            self.keep(min(shared_length(self.tokens, prompt), len(prompt) - 1))
        reused = len(self.tokens)
        while True:
            at = len(self.tokens)
            if self._checkpoints and (at < len(prompt) or at == boundary):
                self._checkpoints.take(at, is_boundary=at == boundary)
            if not (rest := prompt[at : boundary if boundary and at < boundary else None]):
                return reused
            is_last = len(rest) < self._batch + SHORTEST_FAST_BATCH  # a short tail joins its batch
            self.append(rest if is_last else rest[: self._batch])

    def sample(self, choose: Callable[[object], int | None]) -> int | None:
        """The token to follow what was last evaluated, as chosen from llama.cpp's context."""
        return choose(self._handle)

    def snapshot(self) -> KvSnapshot:
        size = self._llama.llama_state_seq_get_size(self._handle, 0)
        state = (ctypes.c_uint8 * size)()
        written = self._llama.llama_state_seq_get_data(self._handle, state, size, 0)
        return KvSnapshot(list(self.tokens), memoryview(state).cast("B")[:written])

    def restore(self, snapshot: KvSnapshot) -> bool:
        """Replace the cache; or, if llama.cpp does not accept the snapshot, empty it."""
        self.keep(0)
        state = (ctypes.c_uint8 * len(snapshot.state)).from_buffer(snapshot.state)
        if not self._llama.llama_state_seq_set_data(self._handle, state, len(state), 0):
            self.keep(0)
            return False
        self.tokens = list(snapshot.tokens)
        return True

    def erase(self) -> None:
        self.keep(0)
        self._llama.llama_memory_clear(self._memory, True)

    def close(self) -> None:
        self._llama.llama_free(self._handle)

    def reachable(self, count: int) -> int:
        """How many tokens `keep` would leave of `count`. Any thread may ask."""
        if self._checkpoints and count < len(self.tokens):
            return self._checkpoints.latest(count)
        return count

    def keep(self, count: int) -> None:
        """Cut the cache back to its first `count` tokens, or as near to that as it can go."""
        if count == 0 or count < len(self.tokens):
            self._cut(count)

    def close_gap(self, overlap: Overlap) -> None:
        """Keep only the overlap, with its run moved up to its start."""
        llama, start, run_from = self._llama, overlap.start, overlap.start + overlap.gap
        last = self.tokens[overlap.end - 1]
        self.keep(overlap.end - 1)
        if not (self.tokens and llama.llama_memory_seq_rm(self._memory, 0, start, run_from)):
            return
        llama.llama_memory_seq_add(self._memory, 0, run_from, -1, -overlap.gap)
        del self.tokens[start:run_from]
        # llama.cpp turns the keys to their new positions only as it evaluates the next token.
        # A snapshot before that, or an abort during it, would be silently wrong.
        try:
            with self._interruption.deferred():
                self.append([last])
        except Unavailable:
            self.keep(0)
            raise
        self.restore(self.snapshot())  # packs the cells, or attention would still span the gap

    def append(self, tokens: Sequence[int]) -> None:
        """Evaluate one batch."""
        self._interruption.check()  # a GPU never calls the abort callback
        llama, threads = self._llama, fair_threads(self._threads)
        array = (ctypes.c_int32 * len(tokens))(*tokens)
        if threads != self._threads_in_use:
            llama.llama_set_n_threads(self._handle, threads, threads)
            self._threads_in_use = threads
        with self._pace.timing(len(self.tokens), len(tokens)) if self._pace else nullcontext():
            if status := llama.llama_decode(
                self._handle, llama.llama_batch_get_one(array, len(array))
            ):
                self._cut(len(self.tokens))
                self._interruption.check()
                raise Unavailable(
                    f"The local model failed with status {status} ({recent_errors()}). "
                    "It may be short of memory: lower context_window or gpu_layers."
                )
            llama.llama_synchronize(self._handle)  # a GPU returns before it has finished
        self.tokens += tokens
        self._has_logits = True

    def _cut(self, count: int) -> None:
        llama = self._llama
        if self._checkpoints:
            count = self._checkpoints.go_back(count)
        elif count < len(self.tokens):  # a restored sliding window lacks its older tokens
            needed_from = max(0, count - llama.llama_model_n_swa(self._model.handle))
            if llama.llama_memory_seq_pos_min(self._memory, 0) > needed_from:
                count = 0
        if not (count and llama.llama_memory_seq_rm(self._memory, 0, count, -1)):
            llama.llama_memory_clear(self._memory, False)
            count = 0
        if self._checkpoints:
            self._checkpoints.drop_after(count)
        del self.tokens[count:]
        self._has_logits = False
