"""Finding course files, and taking one from its path to its passages."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from satchel.base.errors import InvalidInput
from satchel.documents.blocks import clean
from satchel.documents.figures import without_figures
from satchel.documents.formats import (
    FORMAT_SUFFIXES,
    MAX_TEXT_BYTES,
    CourseFile,
    FileFormat,
    conversion_of,
    format_of,
    unheard,
)
from satchel.documents.passages import Passage, pack
from satchel.documents.readers.text import text_blocks
from satchel.documents.refusals import MIB, FileFault, UnreadableFile, damaged, too_large

MAX_FILES = 10_000

_SKIPPED = (".", "~$", "__MACOSX")  # hidden files, Office's lock files, Finder's ZIP litter


def read_file(
    path: str | os.PathLike[str],
    *,
    data: bytes | None = None,
    password: str | None = None,
    encoding: str | None = None,
    warn: Callable[[str, str], None] = unheard,
    progress: Callable[[int, int], None] = unheard,
) -> list[Passage]:
    """The file's passages in reading order: at least one, or `UnreadableFile` says why not.

    With `data`, the path is only a name. `password` opens a locked PDF. `encoding` applies to
    text, Markdown and HTML. `warn` and `progress` are those of `CourseFile`.
    """
    path = Path(path)
    try:
        kind, data = _load(path) if data is None else (_checked_format(path, len(data)), data)
        if passages := pack(kind.read(CourseFile(data, password, encoding, warn, progress))):
            return passages
        raise FileFault("empty", "the file is empty of text. Check that it is the right one.")
    except FileFault as fault:
        raise UnreadableFile(path, fault.reason, str(fault)) from None
    except ImportError:
        raise  # a broken installation is not the file's fault
    except Exception as error:  # parsers fail on bad bytes in more ways than they document
        raise UnreadableFile(path, "damaged", str(damaged("it cannot be parsed"))) from error


def split_text(text: str) -> list[Passage]:
    """The passages of plain text or Markdown; none if it is blank."""
    from satchel.documents.readers.markdown import markdown_blocks

    if len(text) > MAX_TEXT_BYTES:
        raise InvalidInput(
            f"The text is over the limit of {MAX_TEXT_BYTES:,} characters. Add it in parts."
        )
    text = clean(text)
    try:
        return pack(markdown_blocks(text))
    except (FileFault, RecursionError):  # nested too deeply to be meant as markup
        return pack(text_blocks(text))


def read_bytes(path: Path, limit: int) -> bytes:
    """A file of any format, or `UnreadableFile` says why not."""
    try:
        with _opening(path) as size:
            if size > limit:
                raise too_large(f"{limit // MIB} MiB for this format")
            return path.read_bytes()
    except FileFault as fault:
        raise UnreadableFile(path, fault.reason, str(fault)) from None


def _load(path: Path) -> tuple[FileFormat, bytes]:
    with _opening(path) as size:
        return _checked_format(path, size), path.read_bytes()


@contextmanager
def _opening(path: Path) -> Iterator[int]:
    """Gives its size, and explains why it cannot be read."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise FileFault(
                "inaccessible", "not a file that can be read. Check the path and access."
            )
        yield path.stat().st_size
    except OSError as error:
        raise FileFault("inaccessible", f"{error.strerror}. Check the path and access.") from None


def _checked_format(path: Path, size: int) -> FileFormat:
    if (kind := format_of(path)) is None:
        fix = conversion_of(path) or f"Save it as {FORMAT_SUFFIXES}."
        raise FileFault("unsupported", f"unsupported kind of file. {fix}")
    if size > kind.max_bytes:
        raise too_large(f"{kind.max_bytes // MIB} MiB for this format")
    if not size:
        raise FileFault("empty", "the file is empty. Check that it was saved or copied whole.")
    return kind


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The named files and the supported ones in the named folders: sorted, each once.

    A named path is kept even if it is missing or unsupported, and so is a folder that cannot be
    listed, so that `read_file` refuses it by name while the others go in. A folder's icons and
    the figures of its documents are passed over.
    """
    found: dict[str, Path] = {}
    pictures: list[Path] = []
    visited: set[str] = set()

    def keep(file: Path) -> None:
        found.setdefault(os.path.realpath(file), file)
        if len(found) > MAX_FILES:
            raise InvalidInput(
                f"{file.parent}: over the limit of {MAX_FILES:,} files. Add fewer at a time."
            )

    for path in sorted(map(Path, paths)):
        for file in _walk(path, visited):
            (pictures.append if is_stray_picture(file, [path]) else keep)(file)
    for picture in without_figures(pictures, list(found.values())):
        keep(picture)
    return sorted(found.values())


def is_stray_picture(file: Path, named: Iterable[str | os.PathLike[str]]) -> bool:
    """Whether it only lay in a named folder. It may be no page, so failing on it is no error."""
    kind = format_of(file)
    return kind is not None and kind.reader == "picture" and file not in map(Path, named)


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
            if format_of(child) or conversion_of(child):
                yield child
        elif not Path(real).is_relative_to(child.resolve()):
            yield from _walk(child, visited)
