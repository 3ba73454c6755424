"""Reading and writing a pack's file, with errors that name it. No plain text touches the disk."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from satchel.base.errors import InvalidInput
from satchel.transfer.exporter import replacing
from satchel_sync.errors import BadPack
from satchel_sync.packs.sealed import PackKind, read_header

SUFFIX = ".pack"

PURPOSES = {
    PackKind.WORK: "It is on its way to the server. Give it to `satchel server answer` there.",
    PackKind.ANSWER: "It is the server's answer. Open it with `satchel unpack` on its laptop.",
    PackKind.KIT: "It is a kit. Open it with `satchel unpack` on the laptop that it is for.",
}


def secret_of(token: str) -> bytes:
    """What both a device and its server know."""
    return hashlib.sha256(token.encode()).digest()


def is_kit(path: Path) -> bool:
    with opening(path) as file:
        return read_header(file).kind == PackKind.KIT


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Raises `BadPack`, whose message leaves the naming to the caller."""
    if not os.path.isfile(path):  # noqa: PTH113 (never raises)
        if os.path.isdir(path):  # noqa: PTH112
            raise BadPack("It is a folder. Name the file in it.")
        raise BadPack("There is no such file. Check the name, and that the stick is in.")
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BadPack(f"{error.strerror or error}. Check the stick, and try again.") from None


@contextmanager
def opening(path: Path) -> Iterator[BinaryIO]:
    """Raises `InvalidInput` for whatever is wrong with the pack."""
    try:
        with reading(path) as file:
            yield file
    except BadPack as error:
        raise InvalidInput(f"Cannot open {path.name or path}. {error}") from None


@contextmanager
def writing(path: Path, home: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all."""
    with replacing(path, home) as temporary, temporary.open("wb") as file:
        with suppress(OSError):  # most sticks keep no permissions
            temporary.chmod(0o644)  # it is sealed, and another computer's user has to read it
        yield file
