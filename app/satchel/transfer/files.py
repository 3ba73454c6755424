"""The files that a path stands for: itself, or the JSON in a folder or a ZIP."""

import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from satchel.base.errors import InvalidInput
from satchel.base.json_records import BrokenJson, JsonRecord, JsonRecords
from satchel.base.keys import MARK
from satchel.base.text import decode_stream
from satchel.transfer.formats import claude
from satchel.transfer.formats.values import as_dict

CHUNK_BYTES = 1 << 20
MAX_ZIP_DEPTH = 2  # an account's whole archive may hold the chats as a ZIP of their own

_WANTED = re.compile(r"\.(json|jsonl|ndjson|zip)$", re.IGNORECASE)
# Hidden files, what macOS adds to a ZIP, and what was uploaded to a ChatGPT conversation.
_UNWANTED = re.compile(r"(^|/)(\.[^/]|__MACOSX/|file[-_][A-Za-z0-9]{16})")
_NOT_JSON = {
    b"SQLite format 3": "It is a backup or a store. To restore it, copy it into an empty home "
    "as satchel.db.",
    MARK: "It is a locked backup. To restore it, copy it into an empty home as satchel.db.",
    b"\x1f\x8b": "It is compressed with gzip. Unpack it first.",
}

Opener = Callable[[], IO[bytes]]


@dataclass(slots=True)
class File:
    name: str
    size: int  # in bytes; 0 for a pipe
    content: IO[bytes]
    bytes_read: int = 0
    is_manifest: bool = False  # these two are known once it has been read
    has_claude_chats: bool = False

    def records(self) -> Iterator[JsonRecord]:
        try:
            with _explained():
                for record in JsonRecords(decode_stream(self._chunks())):
                    self.is_manifest |= claude.is_manifest(as_dict(record.value))
                    self.has_claude_chats |= claude.matches(as_dict(record.value))
                    yield record
        except BrokenJson as error:
            fix = "Download or export it again; importing twice does no harm."
            raise InvalidInput(f"{error}. {fix}") from None

    def _chunks(self) -> Iterator[bytes]:
        while chunk := self.content.read(CHUNK_BYTES):
            self.bytes_read += len(chunk)
            yield chunk


@dataclass(frozen=True, slots=True)
class Unreadable:
    name: str
    reason: str


def name_of(path: Path | io.BufferedRandom) -> str:
    return str(path if isinstance(path, Path) else path.name)


def check_exists(path: Path) -> None:
    try:
        path.stat()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def within(path: Path | io.BufferedRandom) -> Iterator[File | Unreadable]:
    """In order of name. Each file is open until the next is asked for."""
    manifests, has_chats = [], False
    for file in _files(path):
        yield file
        if isinstance(file, File):
            manifests += [file.name] if file.is_manifest else []
            has_chats |= file.has_claude_chats
    if not has_chats:  # or else its links have been followed
        yield from (Unreadable(name, claude.MANIFEST_HINT) for name in manifests)


def _files(path: Path | io.BufferedRandom) -> Iterator[File | Unreadable]:
    if not isinstance(path, Path):
        size = path.seek(0, io.SEEK_END)
        path.seek(0)
        yield from _unpack(name_of(path), size, lambda: path, depth=0)
        return
    for each in _walk(path) if path.is_dir() else [path]:
        size = each.stat().st_size if each.is_file() else 0
        yield from _unpack(str(each), size, partial(_open, each), depth=0)


@contextmanager
def _explained() -> Iterator[None]:
    """Around reading, whose errors depend on what the file is packed in."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        cause = f"The ZIP is damaged or cut off ({error})."
        raise InvalidInput(f"{cause} Download it again.") from None
    except OSError as error:
        raise InvalidInput(f"{error.strerror or error}. Check the file and its disk.") from None


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for path in (Path(parent, name) for name in sorted(names)):
            if _is_wanted(path.relative_to(folder).as_posix()) and path.is_file():
                yield path


def _is_wanted(name: str) -> bool:
    return bool(_WANTED.search(name)) and not _UNWANTED.search(name)


def _unpack(name: str, size: int, opener: Opener, depth: int) -> Iterator[File | Unreadable]:
    try:
        with _explained(), opener() as content:
            buffered: Any = content
            start = buffered.peek(16)
            if start.startswith(b"PK"):
                yield from _members(name, content, depth)
            elif known := [why for magic, why in _NOT_JSON.items() if start.startswith(magic)]:
                yield Unreadable(name, known[0])
            else:
                yield File(name, size, content)
    except InvalidInput as error:
        yield Unreadable(name, str(error))
    except (NotImplementedError, UnicodeDecodeError) as error:
        yield Unreadable(name, f"This ZIP cannot be read ({error}). Unpack it first.")


def _members(name: str, content: IO[bytes], depth: int) -> Iterator[File | Unreadable]:
    if depth == MAX_ZIP_DEPTH:
        raise InvalidInput(f"ZIPs are nested more than {MAX_ZIP_DEPTH} deep. Unpack it first.")
    if not content.seekable():
        raise InvalidInput("A ZIP cannot be read from a pipe. Save it as a file.")
    with zipfile.ZipFile(content) as archive:
        for member in sorted(archive.infolist(), key=lambda each: each.filename):
            if not _is_wanted(member.filename.replace("\\", "/").removeprefix("./")):
                continue
            if member.flag_bits & 1:
                raise InvalidInput("The ZIP needs a password. Unpack it first.")
            opener = partial(archive.open, member)
            yield from _unpack(f"{name}/{member.filename}", member.file_size, opener, depth + 1)
