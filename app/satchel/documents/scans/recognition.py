"""From the picture of a page to its strips of text, whichever way it lies."""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from satchel.documents.scans.columns import PageScan, Strip
from satchel.documents.scans.legibility import GAP, legible_text, without_half_known
from satchel.documents.scans.models import STRIP_HEIGHT, Corners, find_strips, read_strip

_RECOGNISING = threading.Lock()  # one page uses every core, and up to a gigabyte
_SEARCH_PIXELS = (1_500_000, 4_500_000)  # the second only for small print
_SMALL_PRINT = 14  # pixels from the top of a strip to its foot
_LONGEST_STRIP = 120  # heights
_SAMPLE = 6  # strips that show which way up a page is


class _Reading(NamedTuple):
    text: str  # empty if it is illegible
    confidence: float
    ink: float  # the inked width, in heights
    stroke: float  # the width of a stroke, in heights


def recognise(picture: Image.Image) -> PageScan:
    """The strips of a grey picture, placed as if it stood upright and straight."""
    with _RECOGNISING:
        boxes = _boxes(picture)
        if not boxes:
            return PageScan([], 0, 0)
        angle, hopeful = _orientation(picture, boxes)
        if not hopeful:
            return PageScan([], 0, 1)
        boxes = [_from_top_left(box, angle) for box in boxes]
        readings = [_read_either_way(picture, box) for box in boxes]
    (width, height), turn = picture.size, _turn(angle)
    edges = np.array([(0, 0), (width, 0), (width, height), (0, height)]) @ turn
    texts = without_half_known([reading.text for reading in readings])
    strips, lost = [], 0.0
    for box, reading, text in zip(boxes, readings, texts, strict=True):
        if text:
            strips.append(_strip(reading, box @ turn - edges.min(axis=0)))
            lost += text.count(GAP)
        elif reading.ink > 1:  # less is a speck, a bullet or part of a drawing
            lost += reading.ink
    ink = sum(reading.ink for reading in readings)
    return PageScan(strips, float(np.ptp(edges[:, 1])), lost / max(ink, 1))


def _boxes(picture: Image.Image) -> list[Corners]:
    for pixels in _SEARCH_PIXELS:
        scale = min(1.0, math.sqrt(pixels / (picture.width * picture.height)))
        size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
        # Text that touches the edge is easily missed.
        framed = np.pad(np.asarray(picture.resize(size)), 16, "median")
        boxes = [box - 16 for box in find_strips(framed)]
        if scale == 1 or not boxes or np.median([min(_size(box)) for box in boxes]) > _SMALL_PRINT:
            break
    return [box / scale for box in boxes]


def _orientation(picture: Image.Image, boxes: list[Corners]) -> tuple[float, bool]:
    """The angle at which the text runs, and whether the page is worth reading to its end."""
    sides = [max(box[1] - box[0], box[3] - box[0], key=np.linalg.norm) for box in boxes]
    # Doubled angles agree whichever end a side starts from, and squares favour long strips.
    angle = float(np.angle(sum(complex(*side) ** 2 for side in sides))) / 2
    along = [(math.atan2(y, x) - angle + math.pi / 2) % math.pi - math.pi / 2 for x, y in sides]
    longest = sorted(range(len(boxes)), key=lambda index: -max(_size(boxes[index])))
    longest = longest[: max(_SAMPLE, len(boxes) // 2)]
    angle += float(np.median([along[index] for index in longest]))
    sample = [boxes[index] for index in longest[:: math.ceil(len(longest) / _SAMPLE)]]
    scores: dict[float, float] = {}
    for way in (angle, angle + math.pi):
        crops = (_crop(picture, _from_top_left(box, way)) for box in sample)
        readings = [_read(crop.crop((0, 0, min(crop.width, 480), crop.height))) for crop in crops]
        scores[way] = sum(each.confidence for each in readings if each.text) / len(sample)
        if scores[way] > 0.97:
            break
    best = max(scores, key=scores.__getitem__)
    return best, scores[best] > 0 or len(boxes) <= _SAMPLE


def _read_either_way(picture: Image.Image, box: Corners) -> _Reading:
    """A strip that stands on end, such as the label of an axis, may run up or down."""
    width, height = _size(box)
    ways = [np.roll(box, step, axis=0) for step in (1, -1)] if height > 2.5 * width else [box]
    readings = [_read(_crop(picture, way)) for way in ways]
    return max(readings, key=lambda reading: (bool(reading.text), reading.confidence))


def _read(crop: Image.Image) -> _Reading:
    text, confidence = read_strip(np.asarray(crop))
    grey = np.asarray(ImageOps.autocontrast(crop))
    inked = abs(grey - np.median(grey[[0, 1, -2, -1]])) > 110
    # Underlines and rows of dots lie below the middle, so blanks to fill in count as no ink.
    middle = inked[STRIP_HEIGHT * 3 // 8 : STRIP_HEIGHT * 5 // 9]
    ink = int(middle.any(axis=0).sum()) / STRIP_HEIGHT
    outline = int(np.diff(inked, axis=0).sum() + np.diff(inked, axis=1).sum())
    stroke = 2 * int(inked.sum()) / max(1, outline) / STRIP_HEIGHT
    return _Reading(legible_text(text, confidence, ink), confidence, ink, stroke)


def _crop(picture: Image.Image, box: Corners) -> Image.Image:
    width, height = (max(1, round(side)) for side in _size(box))
    quad = box[[0, 3, 2, 1]].clip(0, picture.size).ravel().tolist()
    crop = picture.transform((width, height), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
    return crop.resize(
        (math.ceil(min(width / height, _LONGEST_STRIP) * STRIP_HEIGHT), STRIP_HEIGHT)
    )


def _strip(reading: _Reading, box: Corners) -> Strip:
    (x, y), (width, height) = box.mean(axis=0).tolist(), _size(box)
    edges = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return Strip(reading.text, *edges, stroke=reading.stroke * height)


def _from_top_left(box: Corners, angle: float) -> Corners:
    """Start at the corner from which the first side runs most nearly at the angle."""
    sides = (np.roll(box, -1, axis=0) - box) @ _turn(angle)
    return np.roll(box, -int(abs(np.arctan2(sides[:, 1], sides[:, 0])).argmin()), axis=0)


def _turn(angle: float) -> NDArray[np.float64]:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _size(box: Corners) -> tuple[float, float]:
    return math.dist(box[0], box[1]), math.dist(box[0], box[3])
