"""A sentence-embedding model on the CPU, and its own account of which texts it can read."""

from __future__ import annotations

import json
import os
import re
import threading
import uuid
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from satchel_models.errors import ModelFileError
from satchel_models.files import embedders
from satchel_models.files.embedders import CONFIG, GGUF, ONNX, POOLING, EmbedderFolder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from tokenizers import Encoding

    _Encode = Callable[[str, Encoding], NDArray[np.float32]]

DEFAULT_MODEL = embedders.DEFAULT_MODEL
MAX_TOKENS = 256  # what small sentence models are trained on

# Short words are in every vocabulary, so they are no evidence. Not \w, which ends at a vowel sign.
_TELLING_WORD = re.compile(r"[^\s\x00-@\[-`{-\xbf\u2000-\u2bff\U0001f000-\U0001ffff]{4,}")
_MIN_WHOLE_WORDS = 0.6

_SENTENCE = "The children are eating bread in the kitchen."
_UNRELATED = "Interest rates fell sharply last year."
_TRANSLATIONS = (
    "Los niños están comiendo pan en la cocina.",
    "Die Kinder essen Brot in der Küche.",
    "Дети едят хлеб на кухне.",
    "孩子们正在厨房里吃面包。",
    "बच्चे रसोई में रोटी खा रहे हैं।",
)


def installed() -> bool:
    """Whether the `vectors` extra is there."""
    return find_spec("fastembed") is not None


class Embedder:
    """`model` is a hub repository or a folder, with a tokenizer and `onnx/model.onnx`.

    A repository may have a BERT model as safetensors instead, which is converted for llama.cpp.
    Only `fetch` uses the network, through `pull`. The model loads on first use, and any thread
    may call.
    """

    def __init__(
        self,
        model: str,
        models_dir: Path,
        pull: Callable[[EmbedderFolder], None] = EmbedderFolder.pull,
    ) -> None:
        self.name = model
        self._pull = pull
        self._folder = EmbedderFolder(model, models_dir)
        self._loading = threading.Lock()
        self._model: _Model | None = None

    def on_disk(self) -> bool:
        return self._folder.is_complete()

    def fetch(self) -> None:
        """Download the model unless it is on disk. Raises `Unavailable` or `ModelFileError`."""
        if not self.on_disk():
            self._pull(self._folder)

    def knows(self, text: str) -> bool:
        """Whether a vector of this text would mean anything."""
        return self._loaded().knows(text)

    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector. Texts go one at a time, since a batch's padding changes the last bits."""
        return self._loaded().embed(text)

    def count(self, text: str) -> int:
        """The tokens of a whole text, without the marks that the model puts around it."""
        return self._loaded().count(text)

    def embed_whole(self, text: str) -> NDArray[np.float32]:
        """Where `embed` reads `MAX_TOKENS`, this takes the mean of all such parts, by length."""
        return self._loaded().embed_whole(text)

    def _loaded(self) -> _Model:
        with self._loading:
            if self._model is None:
                try:
                    self._model = _Model(self._folder.path)
                except Exception as error:  # onnxruntime and tokenizers raise no narrower class
                    raise ModelFileError(
                        f"Cannot load the embedding model in {self._folder.path} ({error}). "
                        "Delete that folder to fetch it again, or set another [retrieval] model."
                    ) from error
            return self._model


class _Model:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        config = _read_json(folder / CONFIG)
        limit = min(config.get("max_position_embeddings", MAX_TOKENS), MAX_TOKENS)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(limit)
        first_token = bool(_read_json(folder / POOLING).get("pooling_mode_cls_token"))
        self._encode = (
            _onnx(folder, config["hidden_size"], first_token)
            if (folder / ONNX).is_file()
            else _llama(folder, limit, first_token)
        )
        self._multilingual = self._matches_translations()

    def embed(self, text: str) -> NDArray[np.float32]:
        return self._encode(text, self._tokenizer.encode(text))

    def count(self, text: str) -> int:
        return sum(part.special_tokens_mask.count(0) for part in self._parts(text))

    def embed_whole(self, text: str) -> NDArray[np.float32]:
        import numpy as np

        total = np.sum([len(part) * self._encode(text, part) for part in self._parts(text)], axis=0)
        return np.asarray(total / np.linalg.norm(total), np.float32)

    def _parts(self, text: str) -> list[Encoding]:
        first = self._tokenizer.encode(text)
        return [first, *first.overflowing]

    def knows(self, text: str) -> bool:
        """A one-language model has that language's words whole, and spells out all others."""
        words = _TELLING_WORD.findall(text)
        if not words:
            return False
        pieces = [self._tokenizer.encode(word, add_special_tokens=False).tokens for word in words]
        read = [each for each in pieces if not {"[UNK]", "<unk>"} & set(each)]
        whole = read if self._multilingual else [each for each in read if len(each) == 1]
        return len(whole) >= _MIN_WHOLE_WORDS * len(words)

    def _matches_translations(self) -> bool:
        """Whether each translation lies nearer to its original than halfway to unrelated text."""
        original = self.embed(_SENTENCE)
        halfway = (1 + original @ self.embed(_UNRELATED)) / 2
        return all(original @ self.embed(each) > halfway for each in _TRANSLATIONS)


def _onnx(folder: Path, width: int, first_token: bool) -> _Encode:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use over the network
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = f"satchel/{uuid.uuid4().hex}"  # fastembed's registry is global and refuses repeats
    TextEmbedding.add_custom_model(
        name,
        pooling=PoolingType.CLS if first_token else PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=name),
        dim=width,
    )
    encoder = TextEmbedding(
        name,
        cache_dir=str(folder),
        specific_model_path=str(folder),
        local_files_only=True,
        threads=1,
        providers=["CPUExecutionProvider"],
    )

    def encode(text: str, tokens: Encoding) -> NDArray[np.float32]:
        spans = [(start, end) for start, end in tokens.offsets if end] or [(0, 0)]
        (vector,) = encoder.embed([text[spans[0][0] : spans[-1][1]]])
        return vector.astype("float32")

    return encode


def _llama(folder: Path, max_tokens: int, first_token: bool) -> _Encode:
    import numpy as np

    from satchel_models.llama.encoder import BertEncoder

    encoder = BertEncoder(folder / GGUF, max_tokens, first_token=first_token)

    def encode(_text: str, tokens: Encoding) -> NDArray[np.float32]:
        vector = np.array(encoder.encode(tokens.ids))
        return np.asarray(vector / np.linalg.norm(vector), np.float32)

    return encode


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}
