"""PDF: its pages, whether text or scans, and its outline."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.blocks import Block
from satchel.documents.formats import MAX_TEXT_BYTES, CourseFile
from satchel.documents.readers import pdf_scans
from satchel.documents.readers.layout import Bookmark, Line, page_blocks
from satchel.documents.readers.omissions import Omissions
from satchel.documents.readers.pdf_text import page_lines
from satchel.documents.refusals import FileFault, damaged, too_large
from satchel.documents.scans.pages import BODY_SIZE, MAX_PAGES, read_scans

if TYPE_CHECKING:
    from PIL.Image import Image

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even across documents


def read(file: CourseFile) -> Iterator[Block]:
    with _PDFIUM, closing(_open(file.data, file.password)) as document:
        if len(document) > MAX_PAGES:
            raise too_large(f"{MAX_PAGES:,} pages")
        pages, scanned, usable = _pages(document, omissions := Omissions())
        outline = list(_outline(document))
    if scanned:
        _add_scans(file, pages, scanned, usable)
    omissions.report(file.warn)
    return page_blocks(pages, outline)


def _open(data: bytes, password: str | None) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data, password=password)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise FileFault(
                "protected", "the PDF is locked by DRM. Use a copy without it."
            ) from None
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise damaged("it is cut short, or not a PDF") from None
    if not password:
        raise FileFault("locked", "the PDF is locked: password required. Add it with its password.")
    try:
        return pdfium.PdfDocument(data)  # the password may be meant for another file of the batch
    except pdfium.PdfiumError:
        raise FileFault(
            "wrong_password", "wrong password. Check it and add the file again."
        ) from None


def _pages(
    document: pdfium.PdfDocument, omissions: Omissions
) -> tuple[list[list[Line]], list[int], bool]:
    """The text layer, the numbers of the scanned pages, and whether there is more than stamps."""
    pages, scanned, characters, usable = [], [], 0, False
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > MAX_TEXT_BYTES:
                raise too_large(f"{MAX_TEXT_BYTES:,} characters")
            pages.append(lines := page_lines(text, index + 1, omissions))
            if pdf_scans.is_scan(page, lines):
                scanned.append(index + 1)
                usable = usable or not pdf_scans.is_stamp(page, lines)
            elif lines:
                usable = True
    return pages, scanned, usable


def _add_scans(file: CourseFile, pages: list[list[Line]], scanned: list[int], usable: bool) -> None:
    def picture_of(number: int) -> "Image":
        # Opened for each page, since a document keeps every picture that it has decoded.
        with (
            _PDFIUM,
            closing(_open(file.data, file.password)) as document,
            closing(document[number - 1]) as page,
        ):
            return pdf_scans.picture_of(page)

    sizes: Counter[float] = Counter()
    for number in set(range(1, len(pages) + 1)).difference(scanned):
        for line in pages[number - 1]:
            sizes[line.size] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0) or BODY_SIZE
    scans = read_scans(file, scanned, picture_of, body_size)
    scans.report(file, usable=usable)
    for number, lines in scans.lines.items():
        pages[number - 1] = pdf_scans.merged(pages[number - 1], lines)


def _outline(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        target = entry.get_dest()
        if target and (index := target.get_index()) is not None:
            yield Bookmark(" ".join(entry.get_title().split()), entry.level + 1, index + 1)
