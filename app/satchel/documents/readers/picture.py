"""PNG, JPEG and TIFF: scans and photos of pages."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import IO

from PIL import Image, ImageOps, ImageStat
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.layout import page_blocks
from satchel.documents.refusals import FileFault, damaged, too_large
from satchel.documents.scans.pages import MAX_PAGES, PAGE_PIXELS, read_scans

MAX_PIXELS = 80_000_000

_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101  # a TIFF tag, and its flags for what is not a page


def read(file: CourseFile) -> Iterator[Block]:
    with open_picture(BytesIO(file.data)) as picture:
        frames = _frames(picture)

        def page(number: int) -> Image.Image:
            picture.seek(frames[number - 1])
            return _grey(picture)

        scans = read_scans(file, range(1, len(frames) + 1), page)
    paged = len(frames) > 1
    scans.report(file, usable=False, paged=paged)
    blocks = page_blocks(list(scans.lines.values()), [])
    return blocks if paged else (replace(block, page=None) for block in blocks)


def open_picture(stream: IO[bytes]) -> ImageFile:
    """Reads only the header. `Image.open` would try dozens of formats, and print warnings."""
    for kind in (PngImageFile, JpegImageFile, TiffImageFile):
        stream.seek(0)
        with suppress(SyntaxError):
            return kind(stream)
    raise damaged("it is cut short, or not a PNG, JPEG or TIFF picture")


def _frames(picture: ImageFile) -> list[int]:
    """Those that are pages, once all are known to be within the limits."""
    if not isinstance(picture, TiffImageFile):
        _check_size(picture)
        return [0]
    frames = []
    with suppress(EOFError):
        for frame in range(MAX_PAGES + 1):
            picture.seek(frame)
            _check_size(picture)
            if not picture.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
                frames.append(frame)
        raise too_large(f"{MAX_PAGES:,} pages")
    return frames or [0]


def _check_size(picture: ImageFile) -> None:
    if picture.width * picture.height > MAX_PIXELS:
        raise FileFault(
            "too_large", f"over the limit of {MAX_PIXELS:,} pixels. Save it at a lower resolution."
        )


def _grey(picture: Image.Image) -> Image.Image:
    across, down = (float(dots) for dots in picture.info.get("dpi", (1, 1)))
    stretch = across / down if 0 < down < across < 3 * down else 1  # a fax's dots are not square
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):  # converting would clip these, not scale them
        picture = picture.convert("F")
        scale = 255 / (max(picture.getextrema()) or 1)  # type: ignore[operator]
        picture = picture.point(lambda shade: shade * scale)
    elif picture.mode == "LAB":
        picture = picture.getchannel("L")
    elif picture.has_transparency_data:
        picture = _flattened(picture.convert("RGBA"))
    width, height = picture.width, picture.height * stretch
    scale = min(1, math.sqrt(PAGE_PIXELS / (width * height)))
    return picture.convert("L").resize((math.ceil(width * scale), math.ceil(height * scale)))


def _flattened(picture: Image.Image) -> Image.Image:
    """On white, unless all that shows is light: that was drawn for a dark background."""
    grey, opacity = picture.convert("L"), picture.getchannel("A")
    darkest, _ = ImageStat.Stat(grey, opacity).extrema[0]
    flat = Image.new("L", picture.size, 0 if darkest > 160 else 255)
    flat.paste(grey, mask=opacity)
    return flat
