"""Files that only their owner can read, and that are replaced whole or not at all."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# In seconds. Only on Windows does a refusal pass.
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1) if sys.platform == "win32" else ()


def once_free(action: Callable[..., T], *args: object) -> T:
    """Windows will not replace or delete a file while a reader or a virus scanner has it open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action(*args)
        time.sleep(pause)
    return action(*args)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file, which takes the place of `path` once the block has filled it."""
    descriptor, name = tempfile.mkstemp(".partial", ".satchel-", path.parent)
    os.close(descriptor)
    temporary = Path(name)
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        once_free(temporary.replace, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
