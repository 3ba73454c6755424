"""Whole models going out of the models folder and coming into it, checked by their hashes."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.files.embedders import EmbedderFolder
from satchel_models.files.folder import ModelFiles
from satchel_models.files.manifest import Manifest, ModelPart, chat_name, portable
from satchel_models.files.staging import Notice, Progress, claim, ignore, require_space

Source = Callable[[ModelPart, int], Iterable[bytes]]  # a part's bytes, from an offset to its end


@dataclass(frozen=True, slots=True)
class ShelvedModel:
    manifest: Manifest
    files: Mapping[ModelPart, Path]  # in the manifest's order


class Shelf:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._files = ModelFiles(directory)
        self._hashing = threading.Lock()
        self._hashes: dict[str, str] = {}

    def chat(self, name: str) -> ShelvedModel | None:
        """The chat model that `ModelFiles` finds by this name, if it is on disk."""
        if (path := self._files.find(name)) is None:
            return None
        part = self._part(portable(path.name), path)
        manifest = Manifest(kind="chat", name=chat_name(part.path), parts=(part,))
        return ShelvedModel(manifest, {part: path})

    def embedding(self, name: str) -> ShelvedModel | None:
        """The embedding model of this hub repository, if it is on disk."""
        folder = EmbedderFolder(name, self._directory)
        if not (folder.is_pulled and folder.is_complete()):
            return None
        files = {self._part(p, folder.path / p): folder.path / p for p in folder.parts()}
        return ShelvedModel(Manifest(kind="embedding", name=name, parts=tuple(files)), files)

    def holds(self, manifest: Manifest) -> bool:
        """Whether a model of that name is here, which `install` would leave as it is."""
        if manifest.kind == "chat":
            return (self._directory / manifest.parts[0].path).is_file()
        return EmbedderFolder(manifest.name, self._directory).is_complete()

    def install(
        self,
        manifest: Manifest,
        source: Source,
        *,
        resume: bool = False,
        as_default: bool = False,
        progress: Progress = ignore,
        notice: Notice = ignore,
    ) -> Path:
        """Put a model in its place, whole and checked or not at all, and return that place.

        `source` is asked once for each part in order, or never if the shelf `holds` the model.
        The offset is 0, unless `resume` lets it go on from what a broken call left. With
        `as_default`, the name `default` means this chat model while no catalogue model is here.
        Raises `Unavailable` if a part ends early, and otherwise `ModelFileError`.
        """
        folder = None
        if manifest.kind == "embedding":
            folder = EmbedderFolder(manifest.name, self._directory)
        place = folder.path if folder else self._directory / manifest.parts[0].path
        staging = folder.staging if folder else self._files.staging(place)
        with claim(staging, place, notice):
            if not self.holds(manifest):
                require_space(staging, manifest.size)
                for part, copy in _stage(manifest, source, staging, resume, progress).items():
                    if folder:
                        folder.put(part.path, copy)
                    else:
                        copy.replace(place)
            if as_default and not folder:
                self._files.stand_in(place)
        return place

    def _part(self, name: str, path: Path) -> ModelPart:
        try:
            size = (status := path.stat()).st_size
            if not size:
                raise ModelFileError(f"{path} is empty. Delete it and pull the model again.")
            return ModelPart(path=name, size=size, sha256=self._hash(path, status))
        except OSError as error:
            raise ModelFileError(f"Cannot read {path}: {error.strerror or error}.") from error

    def _hash(self, path: Path, status: os.stat_result) -> str:
        """A gigabyte takes seconds, so the result is kept for as long as the file is unchanged."""
        state = f"{path.absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ino}"
        note = self._directory / ".hashes" / hashlib.sha256(os.fsencode(state)).hexdigest()
        with self._hashing:
            if state not in self._hashes:
                self._hashes[state] = _noted(note) or _note(note, _sha256(path))
            return self._hashes[state]


def _stage(
    manifest: Manifest, source: Source, staging: Path, resume: bool, progress: Progress
) -> dict[ModelPart, Path]:
    copies, before = {}, 0
    for number, part in enumerate(manifest.parts):
        # Named by content, so that a file that changed at its source is never resumed.
        copies[part] = copy = staging / f"{number}-{part.sha256}"
        with copy.open("ab" if resume else "wb") as out:
            for block in source(part, out.tell()) if out.tell() < part.size else ():
                out.write(block)
                if out.tell() > part.size:
                    break
                progress(manifest.name, before + out.tell(), manifest.size)
            out.flush()
            os.fsync(out.fileno())
        if copy.stat().st_size < part.size:
            raise Unavailable(f"The copy of {manifest.name} ended early.")
        if _sha256(copy) != part.sha256:
            copy.unlink()
            raise ModelFileError(
                f"{manifest.name} arrived damaged: the checksum of {part.path} is wrong. "
                "The copy was deleted; fetch it again."
            )
        before += part.size
    return copies


def _sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _noted(note: Path) -> str | None:
    with suppress(OSError, ValueError):
        if re.fullmatch("[0-9a-f]{64}", digest := note.read_text("ascii")):
            return digest
    return None


def _note(note: Path, digest: str) -> str:
    with suppress(OSError):  # the folder may be read-only
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(digest, "ascii")
    return digest
