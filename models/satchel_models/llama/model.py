"""A GGUF file, loaded: weights, vocabulary and chat template."""

from pathlib import Path

from satchel_models.errors import ModelFileError
from satchel_models.llama.library import library, load_weights, recent_errors
from satchel_models.llama.prompts import PromptEncoder
from satchel_models.llama.settings import RunSettings
from satchel_models.llama.vocabulary import Vocabulary


class Model:
    def __init__(self, path: Path, settings: RunSettings) -> None:
        self._llama = llama = library()
        wanted = -1 if settings.gpu_layers is None else settings.gpu_layers  # -1 is all
        gpu_layers = wanted if llama.llama_supports_gpu_offload() else 0
        self.handle = load_weights(path, gpu_layers)
        if not self.handle:
            raise ModelFileError(
                f"Cannot load {path} ({recent_errors()}). If it is damaged, remove it and pull "
                "it again; if its architecture is new, upgrade llama-cpp-python."
            )
        try:
            template = llama.llama_model_chat_template(self.handle, None)
            if not template:
                raise ModelFileError(
                    f"{path} has no chat template, and a guessed one gives poor answers. "
                    "Choose an instruct or chat version of the model."
                )
            self.vocabulary = Vocabulary(self.handle)
            self.prompts = PromptEncoder(
                self.vocabulary, template.decode(errors="replace"), thinking=settings.thinking
            )
            file = path.stat()
        except BaseException:
            llama.llama_model_free(self.handle)
            raise
        trained = llama.llama_model_n_ctx_train(self.handle) or settings.context_window
        self.window: int = min(settings.context_window, trained)
        self.on_gpu: bool = gpu_layers != 0
        self.is_recurrent = bool(
            llama.llama_model_is_recurrent(self.handle) or llama.llama_model_is_hybrid(self.handle)
        )
        self.has_plain_cache = not (self.is_recurrent or llama.llama_model_n_swa(self.handle))
        # Hashing the weights would cost seconds at every start.
        self.identity = f"{path.name} {file.st_size} {file.st_mtime_ns} {llama.__version__}"

    @property
    def cache_bytes(self) -> int:
        """Roughly the size of a plain KV cache for the whole window."""
        llama, handle = self._llama, self.handle
        head_size = llama.llama_model_n_embd(handle) // llama.llama_model_n_head(handle)
        heads = llama.llama_model_n_layer(handle) * llama.llama_model_n_head_kv(handle)
        return int(self.window * heads * head_size * 4)  # a key and a value, of two bytes each

    @property
    def doubling_depth(self) -> float:
        """Roughly how many earlier tokens it takes for attention to cost as much as the weights."""
        llama, handle = self._llama, self.handle
        width = llama.llama_model_n_layer(handle) * llama.llama_model_n_embd(handle)
        return float(llama.llama_model_n_params(handle) / (3 * width))

    def close(self) -> None:
        self.vocabulary.close()
        self._llama.llama_model_free(self.handle)
