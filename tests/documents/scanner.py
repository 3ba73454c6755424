"""Printing pages, and scanning them as people do."""

import re
import sys
import textwrap
from contextlib import closing, contextmanager
from io import BytesIO

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from tests.documents.makers import PdfText, pdf


@contextmanager
def without_ocr():
    """As if the extra were not installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "rapidocr", None)
        yield


def columns(text: str, count: int) -> tuple[list[PdfText], str]:
    """A full page in that many columns, and as much of the text as fits on it."""
    rows = textwrap.wrap(text, 100 // count - 2, break_on_hyphens=False)[: 54 * count]
    placed = [
        PdfText(re.sub(r"[()\\]", r"\\\g<0>", row), 720 - 12 * (n % 54), 56 + n // 54 * 500 / count)
        for n, row in enumerate(rows)
    ]
    return placed, " ".join(rows)


def printed(document: bytes, dpi: int = 300) -> Image.Image:
    """Its first page."""
    with closing(pdfium.PdfDocument(document)) as opened:
        return opened[0].render(scale=dpi / 72).to_pil().convert("L")


def slip(*rows: str) -> Image.Image:
    """A few lines on a small piece of paper, which is quick to recognise."""
    page = printed(pdf([PdfText(row, 770 - 13 * n, 15) for n, row in enumerate(rows)]), 200)
    return page.crop((0, 0, 540, 70 + 36 * len(rows)))


def bent(page: Image.Image, sag: int) -> Image.Image:
    """As in an open book, where the lines sink by that many pixels toward the spine."""
    drops = (sag * np.exp(-4 * np.linspace(0, 1, page.width))).round().astype(int)
    threads = np.pad(np.asarray(page), ((0, sag), (0, 0)), constant_values=255).T
    return Image.fromarray(np.column_stack(list(map(np.roll, threads, drops))))


def saved(picture: Image.Image, kind: str = "PNG", **options) -> bytes:
    picture.save(stream := BytesIO(), kind, **options)
    return stream.getvalue()


def bound(*documents: bytes) -> bytes:
    """The pages of several PDFs in one."""
    with closing(pdfium.PdfDocument.new()) as whole:
        for document in documents:
            with closing(pdfium.PdfDocument(document)) as part:
                whole.import_pages(part)
        whole.save(stream := BytesIO())
    return stream.getvalue()


def pasted(picture: Image.Image, document: bytes, box=(0, 0, 612, 792)) -> bytes:
    """The document, with the picture on its first page at (left, bottom, width, height)."""
    with closing(pdfium.PdfDocument(document)) as opened:
        image, page = pdfium.PdfImage.new(opened), opened[0]
        image.set_bitmap(pdfium.PdfBitmap.from_pil(picture))
        image.set_matrix(pdfium.PdfMatrix().scale(*box[2:]).translate(*box[:2]))
        page.insert_obj(image)
        page.gen_content()
        opened.save(stream := BytesIO())
    return stream.getvalue()
