"""A BERT model in llama.cpp: tokens in, one vector out."""

import ctypes
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.llama.library import library, load_weights, recent_errors


class BertEncoder:
    """Any thread may call. It runs on one core, so that it takes little from a chat model."""

    def __init__(self, path: Path, max_tokens: int, *, first_token: bool) -> None:
        """The vector is that of the first token, or else the mean of all."""
        self._llama = llama = library()
        self._lock = threading.Lock()
        if not (model := load_weights(path, gpu_layers=0)):
            raise ModelFileError(recent_errors())
        parameters = llama.llama_context_default_params()
        parameters.n_ctx = parameters.n_batch = parameters.n_ubatch = max_tokens
        parameters.n_threads = parameters.n_threads_batch = 1
        parameters.embeddings = True
        parameters.pooling_type = (
            llama.LLAMA_POOLING_TYPE_CLS if first_token else llama.LLAMA_POOLING_TYPE_MEAN
        )
        self._context = llama.llama_init_from_model(model, parameters)
        # Not at exit, when a background thread may still be embedding.
        weakref.finalize(self, _free, llama, self._context, model).atexit = False
        if not self._context:
            raise ModelFileError(recent_errors())
        self._width: int = llama.llama_model_n_embd(model)

    def encode(self, tokens: Sequence[int]) -> list[float]:
        llama, array = self._llama, (ctypes.c_int32 * len(tokens))(*tokens)
        with self._lock:
            if llama.llama_encode(self._context, llama.llama_batch_get_one(array, len(array))):
                raise Unavailable(f"The embedding model failed ({recent_errors()}).")
            vector: list[float] = llama.llama_get_embeddings_seq(self._context, 0)[: self._width]
        return vector


def _free(llama: Any, context: object, model: object) -> None:
    llama.llama_free(context)
    llama.llama_model_free(model)
