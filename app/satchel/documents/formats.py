"""The formats that can be read. A new one is a row here and a module in `readers`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal

from satchel.base.text import COMMON, DECLARABLE, NotText, Undecodable, decode
from satchel.documents.blocks import Block, clean
from satchel.documents.refusals import MIB, FileFault

MAX_TEXT_BYTES = 20 * MIB

PageUnit = Literal["page", "slide", "row", "cell", "second"]


def unheard(*_: object) -> None:
    """In place of a callback that the caller did not give."""


@dataclass(frozen=True, slots=True)
class CourseFile:
    """What a reader is given: the bytes, what the user said of them, and where to report."""

    data: bytes
    password: str | None = None
    encoding: str | None = None
    warn: Callable[[str, str], None] = unheard  # a location, and what was left out there
    progress: Callable[[int, int], None] = unheard  # pages done and pages to do, in slow work

    def text(self, *, markup: bool = False) -> str:
        try:
            return clean(decode(self.data, self.encoding, among=DECLARABLE if markup else COMMON))
        except Undecodable as error:
            raise FileFault(
                "damaged" if isinstance(error, NotText) else "encoding",
                f"{error}. Save the file as UTF-8, or name its encoding when you add it.",
            ) from None


@dataclass(frozen=True, slots=True)
class FileFormat:
    name: str
    suffixes: tuple[str, ...]  # the usual one first
    reader: str  # a module in `readers` with `read(file)`, imported when first needed
    max_bytes: int
    unit: PageUnit = "page"  # what the `page` of its passages counts

    def read(self, file: CourseFile) -> Iterable[Block]:
        blocks: Iterable[Block] = import_module(f"{__package__}.readers.{self.reader}").read(file)
        return blocks


FORMATS = (
    FileFormat("text", (".txt", ".text"), "text", MAX_TEXT_BYTES),
    FileFormat("Markdown", (".md", ".markdown"), "markdown", MAX_TEXT_BYTES),
    FileFormat("HTML", (".html", ".htm", ".xhtml"), "html", MAX_TEXT_BYTES),
    FileFormat("PDF", (".pdf",), "pdf", 200 * MIB),
    FileFormat("DOCX", (".docx",), "docx", 200 * MIB),
    FileFormat("EPUB", (".epub",), "epub", 200 * MIB),
    FileFormat("ODT", (".odt",), "odt", 200 * MIB),
    FileFormat("PPTX", (".pptx", ".ppsx", ".pptm"), "pptx", 200 * MIB, "slide"),
    FileFormat("ODP", (".odp",), "odp", 200 * MIB, "slide"),
    FileFormat("XLSX", (".xlsx", ".xlsm"), "xlsx", 200 * MIB, "row"),
    FileFormat("ODS", (".ods",), "ods", 200 * MIB, "row"),
    FileFormat("CSV", (".csv", ".tsv"), "csv", MAX_TEXT_BYTES, "row"),
    FileFormat("notebooks", (".ipynb",), "notebook", 100 * MIB, "cell"),
    FileFormat("subtitles", (".srt", ".vtt"), "subtitles", MAX_TEXT_BYTES, "second"),
    FileFormat("PNG", (".png",), "picture", 200 * MIB),
    FileFormat("JPEG", (".jpg", ".jpeg"), "picture", 200 * MIB),
    FileFormat("TIFF", (".tif", ".tiff"), "picture", 200 * MIB),
)

# Teachers have these too, so the refusal says how to convert them.
_CONVERSIONS = {
    **dict.fromkeys((".doc", ".rtf"), "Open it in Word or LibreOffice, and save it as .docx."),
    **dict.fromkeys(
        (".ppt", ".pps"), "Open it in PowerPoint or LibreOffice, and save it as .pptx."
    ),
    **dict.fromkeys((".xls", ".xlsb"), "Open it in Excel or LibreOffice, and save it as .xlsx."),
    ".pages": "Export it from Pages as a Word file (.docx).",
    ".key": "Export it from Keynote as a PowerPoint file (.pptx).",
    ".numbers": "Export it from Numbers as an Excel file (.xlsx).",
    ".gdoc": "Download it from Google Docs as .docx.",
    ".gslides": "Download it from Google Slides as .pptx.",
    ".gsheet": "Download it from Google Sheets as .xlsx.",
}


def conversion_of(path: Path) -> str | None:
    return _CONVERSIONS.get(path.suffix.lower())


def format_of(path: Path) -> FileFormat | None:
    return next((each for each in FORMATS if path.suffix.lower() in each.suffixes), None)


def _any_of(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"


FORMAT_NAMES = _any_of([each.name for each in FORMATS])
FORMAT_SUFFIXES = _any_of([each.suffixes[0] for each in FORMATS])
MAX_FILE_BYTES = max(each.max_bytes for each in FORMATS)
