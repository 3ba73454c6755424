"""Words read from scanned pages, and their order: `python -m tests.benchmarks.scans`.

Needs SATCHEL_SAMPLE_DATA. Each page is printed, degraded, and compared with its own text.
"""

import json
import os
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from rapidfuzz.distance import LCSseq

from satchel.documents import read_file
from tests.documents.makers import joined, pdf
from tests.documents.scanner import bent, columns, printed, saved

DATA = Path(os.environ["SATCHEL_SAMPLE_DATA"])


def worn(page: Image.Image, degrees: float, blur: float = 1) -> Image.Image:
    page = page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    shades = np.asarray(page.filter(ImageFilter.GaussianBlur(blur)), float)
    noise = np.random.default_rng(1).normal(0, 12, shades.shape)
    return Image.fromarray((30 + 0.8 * shades + noise).clip(0, 255).astype(np.uint8))


def photocopy(page: Image.Image, degrees: float) -> tuple[str, bytes]:
    black_and_white = worn(page, degrees).point(lambda shade: 255 * (shade > 150), "1")
    return "a.tif", saved(black_and_white, "TIFF", compression="group4")


def photo(page: Image.Image, degrees: float) -> tuple[str, bytes]:
    """At 200 dpi, in perspective, and with one side in shadow."""
    width, height = page.size
    corners = (-150, -40, 0, height, width, height, width + 150, -90)
    size = (width * 2 // 3, height * 2 // 3)
    page = page.transform(
        size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor=90
    )
    shades = np.asarray(worn(page, degrees, 0.8), float)
    shaded = shades * np.linspace(0.5, 1, shades.shape[1])
    return "a.jpg", saved(Image.fromarray(shaded.astype(np.uint8)), "JPEG", quality=60)


def open_book(page: Image.Image, degrees: float) -> tuple[str, bytes]:
    """A photo in which the lines curve down toward the spine."""
    return photo(bent(page, 110), degrees)


def pages():
    articles = json.loads((DATA / "retrieval/xquad.en.json").read_text("utf-8"))["data"]
    prose = " ".join(each["context"] for article in articles for each in article["paragraphs"])
    prose = prose.encode("ascii", "ignore").decode()
    for label, count, scan, degrees in [
        ("One column, photocopy, upside down", 1, photocopy, 181),
        ("Two columns, photocopy, 3 degrees askew", 2, photocopy, 3),
        ("Three columns, photocopy, on its side", 3, photocopy, 88),
        ("Two columns, photo", 2, photo, -4),
        ("Three columns, photo, on its side", 3, photo, 272),
        ("One column, photo of an open book", 1, open_book, 2),
    ]:
        placed, text = columns(prose[9000 * count :], count)
        yield label, text, *scan(printed(pdf(placed)), degrees)
    article = DATA / "documents/two_column.pdf"
    text = joined([passage for passage in read_file(article) if passage.page == 1])
    yield "LaTeX article, photocopy", text, *photocopy(printed(article.read_bytes()), 1)


def main() -> None:
    print("| Page | Words | Read | Read in order | CPU seconds |\n| --- | --- | --- | --- | --- |")
    for label, text, name, data in pages():
        started = time.process_time()
        found = re.findall(r"\w+", joined(read_file(name, data=data)))
        seconds, words = time.process_time() - started, re.findall(r"\w+", text)
        read = (Counter(words) & Counter(found)).total() / len(words)
        in_order = LCSseq.similarity(words, found) / len(words)
        print(
            f"| {label} | {len(words)} | {read:.1%} | {in_order:.1%} | {seconds:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
