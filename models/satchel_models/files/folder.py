"""The folder of model files, shared between homes and processes."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from satchel_models.errors import HubRefused, ModelFileError
from satchel_models.files.catalogue import CATALOGUE, DEFAULT, MAX_NAME, HubSource
from satchel_models.files.staging import Notice, Progress, claim, ignore, stage_gguf

_Taken = TypeVar("_Taken")
_STAND_IN = ".default"  # names the model that a school gave in place of the catalogue's
_DEFAULTS = [HubSource(known.repository) for known in CATALOGUE if known.good_default]


@dataclass(frozen=True, slots=True)
class ModelEntry:
    name: str
    path: Path | None  # None until it is pulled
    size: int  # in bytes; an estimate until it is pulled
    description: str
    offered: bool = False  # by the signed-in server


class ModelFiles:
    """Finds, pulls and removes models by name.

    A name is `DEFAULT`, a catalogue name, `owner/repository`, `owner/repository:file`,
    `owner/repository:quantisation`, or the path of a .gguf file.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def find(self, name: str) -> Path | None:
        """The model's file, if it is on disk. Never uses the network."""
        if _is_path(name):
            places = [Path(os.path.expanduser(name)), self.directory / name]  # noqa: PTH111
        elif name == DEFAULT:
            places = [self.directory / HubSource(known.repository).file_name for known in CATALOGUE]
            places += self._stand_ins()
        else:
            places = [self.directory / _source(name).file_name]
        # Unlike their pathlib twins, these two never raise for a name that cannot be a path.
        return next(filter(os.path.isfile, places), None)

    def pull(
        self, name: str, *, progress: Progress | None = None, notice: Notice | None = None
    ) -> Path:
        """The model's file, downloaded and converted first if it is not on disk.

        `progress` gets a label, the amount done and the total. Raises `Unavailable` when the
        hub is out of reach, and otherwise `ModelFileError`.
        """
        if found := self.find(name):
            return found
        progress, notice = progress or ignore, notice or ignore
        return _first_offered(name, lambda source: self._pull(source, progress, notice), notice)

    def probe(self, name: str) -> None:
        """Raise unless the model is on disk or the hub offers it."""
        if self.find(name) is None:
            from satchel_models.files.hub import HubRepository

            _first_offered(name, lambda source: HubRepository(source.repository), ignore)

    def remove(self, name: str) -> bool:
        """Delete a model, or what there is of its download. Leaves files outside the folder."""
        path = self.find(name)
        if path is None and not _is_path(name) and name != DEFAULT:
            path = self.directory / _source(name).file_name
        if path is None or path.parent.resolve() != self.directory.resolve():
            return False
        staging = self.staging(path)
        if not path.exists() and not staging.exists():
            return False
        with claim(staging, path):
            path.unlink(missing_ok=True)
        return True

    def list(self) -> list[ModelEntry]:
        """The catalogue, best first, then whatever else is in the folder."""
        sizes = {p: p.stat().st_size for p in sorted(self.directory.glob("*.gguf")) if p.is_file()}
        entries = []
        for known in CATALOGUE:
            path = self.directory / HubSource(known.repository).file_name
            found = path if path in sizes else None
            size = sizes.pop(path, known.size)
            entries.append(ModelEntry(known.name, found, size, known.description))
        for path, size in sizes.items():
            source = HubSource.of_file(path.name)
            description = "Pulled from the hub" if source else "Placed in the folder"
            entries.append(ModelEntry(str(source or path.name), path, size, description))
        return entries

    def stand_in(self, path: Path) -> None:
        """Let `DEFAULT` mean this file of the folder, unless it means one already."""
        if self.find(DEFAULT) is None:
            (self.directory / _STAND_IN).write_text(path.name, "utf-8")

    def staging(self, path: Path) -> Path:
        return self.directory / ".partial" / path.name

    def _pull(self, source: HubSource, progress: Progress, notice: Notice) -> Path:
        from satchel_models.files.hub import HubRepository  # slow to import

        hub = HubRepository(source.repository)
        path = self.directory / source.file_name
        staging = self.staging(path)
        with claim(staging, path, notice):
            if not path.exists():  # else the process that held the lock has pulled it
                finished = stage_gguf(hub, source, staging, progress, notice)
                with finished.open("r+b") as content:
                    os.fsync(content.fileno())
                finished.replace(path)
        return path

    def _stand_ins(self) -> Iterator[Path]:
        with suppress(OSError, ValueError):
            yield self.directory / Path((self.directory / _STAND_IN).read_text("utf-8")).name


def _is_path(name: str) -> bool:
    source = HubSource.parse(name)
    return name.lower().endswith(".gguf") and not (source and source.selector)


def _source(name: str) -> HubSource:
    if source := HubSource.parse(name):
        return source
    raise ModelFileError(
        f"{name[:MAX_NAME]!r} names no model. Give a .gguf path, owner/repository (at most "
        f"{MAX_NAME} characters), or one of: {', '.join(known.name for known in CATALOGUE)}."
    )


def _sources(name: str) -> list[HubSource]:
    """Where a model that is not on disk can come from, best first."""
    if _is_path(name):
        raise ModelFileError(f"There is no file {name}. Check the model's path.")
    if name == DEFAULT:  # a smaller model is better than gigabytes that nobody asked for
        return _DEFAULTS
    source = _source(name)
    return [source, *source.substitutes()]


def _first_offered(name: str, take: Callable[[HubSource], _Taken], notice: Notice) -> _Taken:
    source, *fallbacks = _sources(name)
    for fallback in fallbacks:
        try:
            return take(source)
        except HubRefused:
            notice(f"The hub refused {source}; taking {fallback} instead.")
            source = fallback
    return take(source)
