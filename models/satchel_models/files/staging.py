"""The folder in which a model is put together, by one process at a time."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from satchel_models.errors import ModelFileError
from satchel_models.files.catalogue import HubSource
from satchel_models.llama.library import local_extra

if TYPE_CHECKING:
    from satchel_models.files.hub import HubRepository

Progress = Callable[[str, int, int], None]  # label, done, total
Notice = Callable[[str], None]

_NEEDED = ("config.json", "tokenizer.json", "tokenizer_config.json")
_OPTIONAL = ("chat_template.jinja",)


def ignore(*news: object) -> None:
    """Progress or a notice that nobody watches."""


@contextmanager
def claim(staging: Path, destination: Path, notice: Notice = ignore) -> Iterator[None]:
    """Lock and make the folder. It is deleted afterwards, unless a failure left work to resume."""
    from filelock import FileLock, Timeout

    try:
        staging.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(staging.with_suffix(".lock"))
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            notice("Waiting for another download of the same model.")
            held = lock.acquire()
        with held:
            staging.mkdir(exist_ok=True)
            yield
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise ModelFileError(
            f"Cannot write to {destination.parent}: {error.strerror or error}. Check its space "
            "and permissions, or set SATCHEL_MODELS_DIR to another folder."
        ) from error


def stage_gguf(
    hub: "HubRepository", source: HubSource, staging: Path, progress: Progress, notice: Notice
) -> Path:
    """Turn a repository into one checked GGUF file in `staging`."""

    def download(paths: Sequence[str], *, room: float = 1) -> dict[str, Path]:
        require_space(staging, int(room * sum(hub.files[path].size for path in paths)))
        return {path: hub.download(path, staging, progress) for path in paths}

    if gguf := source.choose_gguf(hub.files):
        return download([gguf])[gguf]

    shards = [p for p in hub.files if p.startswith("model") and p.endswith(".safetensors")]
    if not shards or not hub.files.keys() >= set(_NEEDED):
        raise ModelFileError(
            f"{source} holds neither a GGUF model nor safetensors weights with a tokenizer.json. "
            "Choose a GGUF repository of this model."
        )
    with local_extra():
        from satchel_models.files.conversion import Checkpoint, convert, verify
        from satchel_models.files.quantisation import quantise

    # The small files come first, so that a model we cannot convert costs no large download.
    checkpoint = Checkpoint(download([p for p in _NEEDED + _OPTIONAL if p in hub.files]))
    if source.replaces:
        size = sum(hub.files[shard].size for shard in shards)
        notice(
            f"{source} is a download of {size / 1e9:.1f} GB, which then takes some minutes to "
            f"convert and quantise. The result stands in for {source.replaces}."
        )
    weights = download(shards, room=2.1)  # themselves, and two files of at most 8.5 bits a weight
    result = converted = staging / "converted.gguf"
    convert(checkpoint, list(weights.values()), converted, progress)
    if source.replaces:
        result = staging / "quantised.gguf"
        quantise(converted, result, progress)
    progress("Verifying", 0, 1)
    verify(result, checkpoint.tokenizer_file)
    progress("Verifying", 1, 1)
    return result


def require_space(staging: Path, size: int) -> None:
    free = shutil.disk_usage(staging).free + sum(f.stat().st_size for f in staging.iterdir())
    if free < size:
        raise ModelFileError(
            f"The model needs {size / 1e9:.1f} GB and its disk has {free / 1e9:.1f} GB free. "
            "Make room, or set SATCHEL_MODELS_DIR to a folder on another disk."
        )
