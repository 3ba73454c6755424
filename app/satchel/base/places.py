"""Where Satchel keeps its files, and what this device is called."""

import hashlib
import os
import platform
from pathlib import Path

from platformdirs import user_data_path

from satchel.base.errors import InvalidInput


def home_dir(override: str | os.PathLike[str] | None = None) -> Path:
    """The folder of the store and `config.toml`."""
    chosen = override or os.environ.get("SATCHEL_HOME") or user_data_path("satchel", False)
    return Path(chosen).expanduser().absolute()


def device_name(folder: Path) -> str:
    """The computer's name, and a tag that tells namesakes and copies of a store apart."""
    host = platform.node().partition(".")[0][:15].encode("ascii", "ignore").decode()
    tag = hashlib.sha256(os.fsencode(f"{folder.resolve()} {folder.stat().st_ino}")).hexdigest()
    return f"{host or 'device'}-{tag[:4]}"


def models_dir() -> Path:
    """The folder of model files, which all homes share."""
    chosen = os.environ.get("SATCHEL_MODELS_DIR") or user_data_path("satchel", False) / "models"
    return Path(chosen).expanduser().absolute()


def as_path(given: object) -> Path:
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    if not isinstance(name, str) or not name or "\0" in name:
        raise InvalidInput(f"{given!r:.80} is not a path. Give a string or a Path.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (never raises)
