"""Turns a hub repository into one checked GGUF file in a staging folder."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from satchel_models.errors import ModelFileError
from satchel_models.files.hub import Hub, HubFile
from satchel_models.files.source import HubSource
from satchel_models.llama.library import local_extra

Progress = Callable[[str, int, int], None]  # label, done, total

_NEEDED = ("config.json", "tokenizer.json", "tokenizer_config.json")
_OPTIONAL = ("chat_template.jinja",)


def fetch(hub: Hub, source: HubSource, staging: Path, progress: Progress) -> Path:
    listing = hub.files(source.repository)
    staging.mkdir(exist_ok=True)

    def download(paths: Sequence[str], *, room: float = 1) -> dict[str, Path]:
        files = [listing[path] for path in paths]
        _require_space(staging, int(room * sum(file.size for file in files)))
        return {file.path: _download(hub, file, staging, progress) for file in files}

    if gguf := source.choose_gguf(listing):
        return download([gguf])[gguf]

    shards = [p for p in listing if p.startswith("model") and p.endswith(".safetensors")]
    if not shards or not listing.keys() >= set(_NEEDED):
        raise ModelFileError(
            f"{source} holds neither a GGUF file nor safetensors weights with a tokenizer.json. "
            "Choose a GGUF repository of this model."
        )
    with local_extra():
        from satchel_models.files.checkpoint import Checkpoint
        from satchel_models.files.convert import convert
        from satchel_models.files.verify import verify

    # The small files come first, so that a model we cannot convert costs no large download.
    checkpoint = Checkpoint.read(download([p for p in _NEEDED + _OPTIONAL if p in listing]))
    weights = download(shards, room=2.1)  # themselves, the quantised tensors and the result
    converted = staging / "converted.gguf"
    convert(checkpoint, list(weights.values()), converted, progress)
    progress("Verifying", 0, 1)
    verify(converted, checkpoint.tokenizer_file)
    progress("Verifying", 1, 1)
    return converted


def _download(hub: Hub, file: HubFile, staging: Path, progress: Progress) -> Path:
    return hub.download(file, staging, lambda done: progress(file.path, done, file.size))


def _require_space(staging: Path, size: int) -> None:
    free = shutil.disk_usage(staging).free + sum(f.stat().st_size for f in staging.iterdir())
    if free < size:
        raise ModelFileError(
            f"The model needs {size / 1e9:.1f} GB and its disk has {free / 1e9:.1f} GB free. "
            "Make room, or set SATCHEL_MODELS_DIR to a folder on another disk."
        )
