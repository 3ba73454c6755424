"""PDF: its outline, and its characters as lines with their place, size and superscripts."""

import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.blocks import Block
from satchel.documents.formats import MAX_TEXT_BYTES, CourseFile
from satchel.documents.readers.layout import Bookmark, Line, page_blocks
from satchel.documents.readers.omissions import Omissions
from satchel.documents.readers.pdf_text import page_lines
from satchel.documents.refusals import FileFault, damaged, too_large

MAX_PAGES = 5_000

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even across documents
_STAMP = 80  # characters: a scanner's mark or a page number, laid over the picture of a page


def read(file: CourseFile) -> Iterator[Block]:
    with _PDFIUM, closing(_open(file.data, file.password)) as document:
        if len(document) > MAX_PAGES:
            raise too_large(f"{MAX_PAGES:,} pages")
        pages = _pages(document, omissions := Omissions())
        outline = list(_outline(document))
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
        raise FileFault("locked", "the PDF is locked: password required. Give it with --password.")
    try:
        return pdfium.PdfDocument(data)  # the password may be meant for another file of the batch
    except pdfium.PdfiumError:
        raise FileFault(
            "wrong_password", "wrong password. Check the value of --password."
        ) from None


def _pages(document: pdfium.PdfDocument, omissions: Omissions) -> list[list[Line]]:
    pages, characters, readable = [], 0, False
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > MAX_TEXT_BYTES:
                raise too_large(f"{MAX_TEXT_BYTES:,} characters")
            pages.append(lines := page_lines(text, index + 1, omissions))
            length = sum(len(line.text) for line in lines)
            readable = readable or length > _STAMP or (length > 0 and not _is_picture(page))
    if not readable:
        raise FileFault(
            "scan",
            "no text layer; OCR needed. The PDF looks like a scan: run it through an OCR tool "
            "such as ocrmypdf and add the result.",
        )
    return pages


def _is_picture(page: pdfium.PdfPage) -> bool:
    for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        if (right - left) * (top - bottom) > 0.8 * page.get_width() * page.get_height():
            return True
    return False


def _outline(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        target = entry.get_dest()
        if target and (index := target.get_index()) is not None:
            yield Bookmark(" ".join(entry.get_title().split()), entry.level + 1, index + 1)
