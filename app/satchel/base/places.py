"""Where Satchel keeps its files."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_dir(override: str | os.PathLike[str] | None = None) -> Path:
    """The folder of the store and `config.toml`."""
    chosen = override or os.environ.get("SATCHEL_HOME") or user_data_path("satchel", False)
    return Path(chosen).expanduser().absolute()


def models_dir() -> Path:
    """The folder of model files, which all homes share."""
    chosen = os.environ.get("SATCHEL_MODELS_DIR") or user_data_path("satchel", False) / "models"
    return Path(chosen).expanduser().absolute()
