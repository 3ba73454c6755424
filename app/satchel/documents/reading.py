"""From a path or a string to passages. Readers are imported late, as their libraries are slow."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from satchel.base.errors import InvalidInput
from satchel.documents.blocks import Block, clean
from satchel.documents.decoding import decode
from satchel.documents.formats import Format, format_of
from satchel.documents.passages import Passage, pack
from satchel.documents.plain import plain_blocks
from satchel.documents.refusals import (
    MAX_FILE_BYTES,
    MAX_TEXT_BYTES,
    MIB,
    Refusal,
    UnreadableFile,
    damaged,
    too_large,
)


def read_file(
    path: str | os.PathLike[str],
    *,
    data: bytes | None = None,
    password: str | None = None,
    encoding: str | None = None,
) -> list[Passage]:
    """The file's passages in reading order: at least one, or `UnreadableFile` says why not.

    With `data`, the path is only a name. `password` opens a locked PDF. `encoding` applies to
    text, Markdown and HTML.
    """
    path = Path(path)
    try:
        kind, data = _load(path) if data is None else (_readable_kind(path, len(data)), data)
        if passages := pack(_blocks(kind, data, password, encoding)):
            return passages
        raise Refusal("empty", "the file is empty of text. Check that it is the right one.")
    except Refusal as refusal:
        raise UnreadableFile(path, refusal.reason, str(refusal)) from None
    except ImportError:
        raise  # a broken installation is not the file's fault
    except Exception as error:  # parsers fail on bad bytes in more ways than they document
        raise UnreadableFile(path, "damaged", str(damaged("it cannot be parsed"))) from error


def split_text(text: str) -> list[Passage]:
    """The passages of plain text or Markdown; none if it is blank."""
    from satchel.documents.markdown import markdown_blocks

    if len(text) > MAX_TEXT_BYTES:
        raise InvalidInput(
            f"The text is over the limit of {MAX_TEXT_BYTES:,} characters. Add it in parts."
        )
    text = clean(text)
    try:
        return pack(markdown_blocks(text))
    except (Refusal, RecursionError):  # nested too deeply to be meant as markup
        return pack(plain_blocks(text))


def _load(path: Path) -> tuple[Format, bytes]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise Refusal("inaccessible", "not a file that can be read. Check the path and access.")
        return _readable_kind(path, path.stat().st_size), path.read_bytes()
    except OSError as error:
        raise Refusal("inaccessible", f"{error.strerror}. Check the path and access.") from None


def _readable_kind(path: Path, size: int) -> Format:
    if (kind := format_of(path)) is None:
        raise Refusal(
            "unsupported",
            "unsupported kind of file. Save it as .txt, .md, .html, .pdf, .docx or .epub.",
        )
    limit = MAX_FILE_BYTES if kind in ("pdf", "docx", "epub") else MAX_TEXT_BYTES
    if size > limit:
        raise too_large(f"{limit // MIB} MiB for this format")
    if not size:
        raise Refusal("empty", "the file is empty. Check that it was saved or copied whole.")
    return kind


def _blocks(
    kind: Format, data: bytes, password: str | None, encoding: str | None
) -> Iterable[Block]:
    match kind:
        case "text":
            return plain_blocks(decode(data, encoding))
        case "markdown":
            from satchel.documents.markdown import markdown_blocks

            return markdown_blocks(decode(data, encoding))
        case "html":
            from satchel.documents.html import page_blocks

            return page_blocks(decode(data, encoding, markup=True))
        case "pdf":
            from satchel.documents.pdf import pdf_blocks

            return pdf_blocks(data, password)
        case "docx":
            from satchel.documents.docx import docx_blocks

            return docx_blocks(data)
        case "epub":
            from satchel.documents.epub import epub_blocks

            return epub_blocks(data)
