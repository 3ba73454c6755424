"""Reading a file's scanned pages, and naming those that were left out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from importlib.util import find_spec
from itertools import groupby
from typing import TYPE_CHECKING

from satchel.documents.formats import CourseFile
from satchel.documents.readers.layout import Line
from satchel.documents.refusals import FileFault
from satchel.documents.scans.columns import scan_lines

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 5_000
PAGE_PIXELS = 16_000_000  # a page is scaled down to this, which is A3 at nearly 300 dpi
BODY_SIZE = 10.0  # points

_HOPELESS = 0.6  # where more of a page is illegible, the rest is likely a chance likeness
_BLANK = 24  # shades of grey between the darkest and the lightest
_OTHER_TOOL = (
    "OCR reads print in Latin letters (but not Vietnamese), Chinese and Japanese. Scan it more "
    "sharply, or for another script add a PDF with a text layer, such as ocrmypdf makes."
)


class ScanLoss(Enum):
    NO_EXTRA = (
        "no text layer; OCR needed. Install Satchel's `ocr` extra (pip install '.[ocr]' in its "
        "folder) and add the file again."
    )
    NO_TEXT = "OCR found no text. If there is some, scan it more sharply."
    ILLEGIBLE = f"the text could not be read. {_OTHER_TOOL}"
    PARTLY_LEGIBLE = f"some of the text could not be read. {_OTHER_TOOL}"


@dataclass
class ScannedPages:
    """The lines of the pages that could be read, and what became of the others."""

    lines: dict[int, list[Line]] = field(default_factory=dict)
    losses: dict[ScanLoss, list[int]] = field(default_factory=lambda: defaultdict(list))

    def report(self, file: CourseFile, *, usable: bool, paged: bool = True) -> None:
        """Warn if the file has other text that makes it `usable`, or some was read. Else refuse."""
        losses = [
            (_named(pages) if paged else "", loss.value) for loss, pages in self.losses.items()
        ]
        if not (usable or self.lines):
            said = " ".join(": ".join(filter(None, each)) for each in losses)
            raise FileFault("scan", said or ScanLoss.NO_TEXT.value)
        for location, message in losses:
            file.warn(location, message[0].upper() + message[1:])


def read_scans(
    file: CourseFile,
    numbers: Sequence[int],
    picture_of: Callable[[int], "Image"],
    size: float = BODY_SIZE,
) -> ScannedPages:
    """`picture_of` gives a page in grey. Only one is in memory at a time."""
    scans = ScannedPages()
    if not numbers:
        return scans
    if not has_extra():
        scans.losses[ScanLoss.NO_EXTRA] += numbers
        return scans
    from satchel.documents.scans.recognition import recognise

    file.progress(0, len(numbers))
    for done, number in enumerate(numbers, 1):
        if not _is_blank(picture := picture_of(number)):
            scan = recognise(picture)
            if scan.strips and scan.lost < _HOPELESS:
                scans.lines[number] = scan_lines(scan, number, size)
                if scan.lost:
                    scans.losses[ScanLoss.PARTLY_LEGIBLE].append(number)
            else:
                scans.losses[ScanLoss.ILLEGIBLE if scan.lost else ScanLoss.NO_TEXT].append(number)
        file.progress(done, len(numbers))
    return scans


def has_extra() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def _is_blank(picture: "Image") -> bool:
    shades = [shade for shade, count in enumerate(picture.histogram()) if count]
    return shades[-1] - shades[0] < _BLANK


def _named(numbers: list[int]) -> str:
    """As in "page 3" or "pages 2-4, 9"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    spans = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"page {spans}" if len(numbers) == 1 else f"pages {spans}"
