"""A llama.cpp context: the KV cache, and the tokens that it holds."""

import ctypes
from collections.abc import Sequence

from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.llama.cores import usable_cores
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.library import library, recent_errors
from satchel_models.llama.model import Model
from satchel_models.llama.prompts import shared_length
from satchel_models.llama.saved import KvSnapshot
from satchel_models.llama.settings import RunSettings

CPU_BATCH = 128  # an interruption loses the batch in progress
GPU_BATCH = 512
# Below this, flash attention on a CPU takes twice as long a token: a short tail joins its batch.
SHORTEST_FAST_BATCH = 64


class LlamaContext:
    """For one thread at a time."""

    def __init__(self, model: Model, settings: RunSettings, interruption: Interruption) -> None:
        self._llama = llama = library()
        self._model = model
        self._batch = GPU_BATCH if model.on_gpu else CPU_BATCH
        self._interruption = interruption
        self.tokens: list[int] = []

        parameters = llama.llama_context_default_params()
        parameters.n_ctx = min(model.window, settings.context_window)
        parameters.n_batch = parameters.n_ubatch = self._batch + SHORTEST_FAST_BATCH
        parameters.n_threads = parameters.n_threads_batch = settings.threads or usable_cores()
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

    def evaluate(self, prompt: Sequence[int]) -> int:
        """Make the cache hold this prompt, ready to generate. Returns the tokens reused."""
        # The last token is always evaluated: its logits are not part of the cache.
        self.keep(min(shared_length(self.tokens, prompt), len(prompt) - 1))
        reused = len(self.tokens)
        while rest := prompt[len(self.tokens) :]:
            is_last = len(rest) < self._batch + SHORTEST_FAST_BATCH
            self.append(rest if is_last else rest[: self._batch])
        return reused

    def sample(self, sampler: object) -> int:
        """The token to follow what was last evaluated."""
        return int(self._llama.llama_sampler_sample(sampler, self._handle, -1))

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
        self._llama.llama_memory_clear(self._memory, True)
        self.tokens = []

    def close(self) -> None:
        self._llama.llama_free(self._handle)

    def keep(self, count: int) -> None:
        """Cut the cache back to its first `count` tokens, or else to nothing."""
        llama = self._llama
        cut = count > 0 and llama.llama_memory_seq_rm(self._memory, 0, count, -1)
        # A recurrent model cannot go back, and a restored sliding window lacks its older tokens.
        needed_from = max(0, count - llama.llama_model_n_swa(self._model.handle))
        goes_back = count < len(self.tokens)
        if not cut or (goes_back and llama.llama_memory_seq_pos_min(self._memory, 0) > needed_from):
            llama.llama_memory_clear(self._memory, False)
            count = 0
        del self.tokens[count:]

    def append(self, tokens: Sequence[int]) -> None:
        """Evaluate one batch."""
        self._interruption.check()  # a GPU never calls the abort callback
        array = (ctypes.c_int32 * len(tokens))(*tokens)
        batch = self._llama.llama_batch_get_one(array, len(array))
        status = self._llama.llama_decode(self._handle, batch)
        if status == 0:
            self.tokens += tokens
            return
        self.keep(len(self.tokens))
        self._interruption.check()
        raise Unavailable(
            f"The local model failed with status {status} ({recent_errors()}). "
            "It may be short of memory: lower context_window or gpu_layers."
        )
