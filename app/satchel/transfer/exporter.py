"""An export's text, and where it or a backup goes. A file is private, and is replaced whole."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from sqlalchemy import Connection

from satchel.base import files
from satchel.base.errors import InvalidInput
from satchel.chat import queries
from satchel.transfer import markdown, native
from satchel.transfer.reports import ExportReport

_HOME_FILE = re.compile(
    r"(satchel|server)\.db(-\w+|\..*lock)?|accounts\.json|config\.toml|hub\.(pem|url)"
    r"|token(-[0-9a-f]{16}|-[0-9a-f]{32}\.sealed)?",
    re.IGNORECASE,  # as Windows and macOS compare names
)


def pieces(
    conn: Connection, format: str, ids: Iterable[str] | None, report: ExportReport
) -> Iterator[str]:
    """The text, which `report` counts as it is read. A refusal comes before any of it."""
    if format not in ("jsonl", "markdown"):
        raise InvalidInput(f"There is no format {format!r}. Use jsonl or markdown.")
    if ids is None:
        chosen = sorted(queries.headers(conn), key=lambda info: (info.started_at, info.id))
    elif isinstance(ids, Iterable) and not isinstance(ids, str):
        chosen = list({info.id: info for info in (queries.header(conn, id) for id in ids)}.values())
    else:
        raise InvalidInput("sessions must be a list of session ids, or None for all.")
    if format == "markdown":
        return markdown.pieces(conn, chosen, report)
    return native.lines(conn, chosen, report, everything=ids is None)


def write_stream(stream: TextIO, pieces: Iterable[str]) -> None:
    binary = isinstance(stream, io.RawIOBase | io.BufferedIOBase)
    if binary or not hasattr(stream, "write") or getattr(stream, "closed", False):
        raise InvalidInput("An export goes to a path, or to a stream that is open for text.")
    with _explained("the export"):
        for piece in pieces:
            stream.write(piece)
        if hasattr(stream, "flush"):
            stream.flush()


def write_file(path: Path, home: Path, pieces: Iterable[str]) -> None:
    with _explained(path):
        if path.is_fifo() or path.is_char_device():  # these are written to, never replaced
            return _write(path, pieces)
    with replacing(path, home) as temporary:
        return _write(temporary, pieces)


@contextmanager
def replacing(path: Path, home: Path) -> Iterator[Path]:
    """Like `files.replacing`, but only where that is safe, and with its errors explained."""
    with _explained(path):
        target = Path(os.path.realpath(path))
        if target.is_relative_to(os.path.realpath(home)) and _HOME_FILE.fullmatch(target.name):
            raise InvalidInput(f"{path} is one of Satchel's own files. Choose another name.")
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise InvalidInput(f"{path} is {kind}. Give the name of a file.")
        with files.replacing(target) as temporary:
            yield temporary


def _write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)


@contextmanager
def _explained(what: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has seen enough, which is for the caller to judge
        raise
    except OSError as error:
        raise InvalidInput(
            f"Cannot write {what}: {error.strerror or error}. "
            "Check that the folder exists, is writable and has space."
        ) from None
    except UnicodeEncodeError as error:
        raise InvalidInput(f"Cannot write {what} as {error.encoding}. Use UTF-8.") from None
