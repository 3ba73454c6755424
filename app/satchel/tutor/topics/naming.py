"""What a file is called as a source: its name, with as many folders as tell it from the others."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from satchel.base.limits import CONTROL, MAX_NAME_CHARS
from satchel.tutor.topics.editing import Editor
from satchel.tutor.topics.ops import fingerprint


def origin(file: Path) -> str:
    """A hash of the path, from the user's folder if it is inside, so that it fits other devices."""
    path, home = _absolute(file), Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
    return fingerprint((path.relative_to(home) if path.is_relative_to(home) else path).as_posix())


def endings(files: Iterable[Path]) -> Counter[str]:
    """How many of these files each name would fit."""
    return Counter(name for file in files for name in _names(file))


def source_name(editor: Editor, file: Path, digest: str, batch: Counter[str]) -> str:
    """The name that the file or a copy of it has, or else the shortest that is its alone."""
    own = origin(file)
    held = {
        name: editor.held(name) for name in [*_names(file), f"{_names(file)[0][-200:]} ({own})"]
    }
    alone = [name for name in held if batch[name] <= 1]
    known = [name for name, each in held.items() if each and each.origin == own]
    copied = [name for name in alone if (each := held[name]) and each.digest == digest]
    free = [name for name in alone if held[name] is None]
    return [*known, *copied, *free, *reversed(held)][0]


def _names(file: Path) -> list[str]:
    parts = _absolute(file).parts[1:] or ("/",)
    paths = ("/".join(parts[-depth:]) for depth in range(1, len(parts) + 1))
    return list(dict.fromkeys(CONTROL.sub("\ufffd", path)[-MAX_NAME_CHARS:] for path in paths))


def _absolute(file: Path) -> Path:
    return Path(os.path.realpath(file.parent)) / file.name
