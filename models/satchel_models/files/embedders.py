"""An embedding model's folder: where it lies, what it holds, and how the hub's files fill it."""

import re
from pathlib import Path

from satchel_models.errors import ModelFileError
from satchel_models.files.staging import claim, ignore
from satchel_models.llama.library import local_extra

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
REPOSITORY = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)

ONNX = "onnx/model.onnx"
SAFETENSORS, GGUF = "model.safetensors", "model.gguf"  # the one is converted into the other
CONFIG = "config.json"
SETTINGS = (CONFIG, "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
POOLING = "1_Pooling/config.json"
PARTS = (POOLING, *SETTINGS, ONNX, GGUF)  # the weights come last: they mark a folder as complete


class EmbedderFolder:
    """`model` is a hub repository, or the path of a folder."""

    def __init__(self, model: str, models_dir: Path) -> None:
        self.name = model
        self.is_pulled = REPOSITORY.fullmatch(model) is not None
        pulled = models_dir / "embedders" / model.replace("/", "--")
        self.path = pulled if self.is_pulled else Path(model).expanduser()

    @property
    def staging(self) -> Path:
        return self.path.with_name(f".{self.path.name}.partial")

    def parts(self) -> list[str]:
        return [part for part in PARTS if (self.path / part).is_file()]

    def is_complete(self) -> bool:
        return make_a_model(self.parts())

    def put(self, part: str, file: Path) -> None:
        place = self.path / part
        place.parent.mkdir(parents=True, exist_ok=True)
        file.replace(place)

    def pull(self) -> None:
        if not self.is_pulled:
            raise self._incomplete()
        from satchel_models.files.hub import HubRepository  # slow to import

        hub = HubRepository(self.name)
        if not (hub.files.keys() >= set(SETTINGS) and hub.files.keys() & {ONNX, SAFETENSORS}):
            raise self._incomplete()
        staging = self.staging
        with claim(staging, self.path):
            if self.is_complete():  # the process that held the lock has fetched it
                return
            for part in filter(hub.files.__contains__, (POOLING, *SETTINGS, ONNX)):
                self.put(part, hub.download(part, staging, ignore))
            if ONNX not in hub.files:
                with local_extra():
                    from satchel_models.files import bert
                config = bert.read_config(self.path / CONFIG)  # before the large download
                bert.convert(config, hub.download(SAFETENSORS, staging, ignore), staging / GGUF)
                self.put(GGUF, staging / GGUF)

    def _incomplete(self) -> ModelFileError:
        return ModelFileError(
            f"{self.name} is no embedding model: it needs {', '.join(SETTINGS)} and {ONNX}, or "
            f"on the hub {SAFETENSORS}. Set [retrieval] model to one that has them, such as "
            f"{DEFAULT_MODEL}."
        )


def make_a_model(parts: list[str]) -> bool:
    return set(parts) - {POOLING} > set(SETTINGS)
