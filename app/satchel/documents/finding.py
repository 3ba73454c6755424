"""Finding the course files among files and folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from satchel.base.errors import InvalidInput
from satchel.documents.formats import format_of
from satchel.documents.refusals import MAX_FILES

_SKIPPED = (".", "~$", "__MACOSX")  # hidden files, Office's lock files, Finder's ZIP litter


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The named files and the supported ones in the named folders: sorted, each once.

    A named path is kept even if it is missing or unsupported, and so is a folder that cannot be
    listed, so that `read_file` refuses it by name while the others go in.
    """
    found: dict[str, Path] = {}
    visited: set[str] = set()
    for path in sorted(map(Path, paths)):
        for file in _walk(path, visited):
            found.setdefault(os.path.realpath(file), file)
            if len(found) > MAX_FILES:
                raise InvalidInput(
                    f"{path}: over the limit of {MAX_FILES:,} files. Add fewer at a time."
                )
    return sorted(found.values())


def _walk(path: Path, visited: set[str]) -> Iterator[Path]:
    try:
        with os.scandir(path) as listing:
            # Links last, so that a file is known by its own name.
            entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError:
        yield path
        return
    if (real := os.path.realpath(path)) in visited:
        return
    visited.add(real)
    for entry in entries:
        child = path / entry.name
        if entry.name.startswith(_SKIPPED):
            continue
        if not os.path.isdir(child):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            if format_of(child):
                yield child
        elif not Path(real).is_relative_to(child.resolve()):
            yield from _walk(child, visited)
