"""From the picture of a page to its strips of text, whichever way it lies."""

import math
import threading
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from satchel.documents.scans.boxes import Points, TextBox, text_boxes, turn
from satchel.documents.scans.columns import PageScan, Strip
from satchel.documents.scans.legibility import GAP, legible_text, without_half_known
from satchel.documents.scans.models import GRID, STRIP_HEIGHT, read_strip, text_likelihood

_RECOGNISING = threading.Lock()  # one page uses every core, and up to a gigabyte
_SEARCH_PIXELS = (1_500_000, 4_500_000)  # the second only for small print
_SMALL_PRINT = 14  # pixels from the top of a strip to its foot
_FRAME = 16  # pixels around the picture, since text that touches the edge is easily missed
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
        boxes = [box.facing(angle) for box in boxes]
        readings = [_read_either_way(picture, box) for box in boxes]
    (width, height), upright = picture.size, turn(angle)
    edges = np.array([(0, 0), (width, 0), (width, height), (0, height)]) @ upright
    texts = without_half_known([reading.text for reading in readings])
    strips, lost = [], 0.0
    for box, reading, text in zip(boxes, readings, texts, strict=True):
        if text:
            strips.append(
                _strip(reading, box, box.course.mean(axis=0) @ upright - edges.min(axis=0))
            )
            lost += text.count(GAP)
        elif reading.ink > 1:  # less is a speck, a bullet or part of a drawing
            lost += reading.ink
    ink = sum(reading.ink for reading in readings)
    return PageScan(strips, float(np.ptp(edges[:, 1])), lost / max(ink, 1))


def _boxes(picture: Image.Image) -> list[TextBox]:
    for pixels in _SEARCH_PIXELS:
        scale = min(1.0, math.sqrt(pixels / (picture.width * picture.height)))
        size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
        padding = [(_FRAME, _FRAME + -(side + 2 * _FRAME) % GRID) for side in reversed(size)]
        framed = np.pad(np.asarray(picture.resize(size)), padding, "median")
        boxes = list(text_boxes(text_likelihood(framed)))
        if scale == 1 or not boxes or np.median([min(box.size) for box in boxes]) > _SMALL_PRINT:
            break
    return [TextBox(*((points + 0.5 - _FRAME) / scale for points in box)) for box in boxes]


def _orientation(picture: Image.Image, boxes: list[TextBox]) -> tuple[float, bool]:
    """The angle at which the text runs, and whether the page is worth reading to its end."""
    sides = [box.corners[1] - box.corners[0] for box in boxes]
    # Doubled angles agree whichever end a side starts from, and squares favour long strips.
    angle = float(np.angle(sum(complex(*side) ** 2 for side in sides))) / 2
    along = [(math.atan2(y, x) - angle + math.pi / 2) % math.pi - math.pi / 2 for x, y in sides]
    longest = sorted(range(len(boxes)), key=lambda index: -max(boxes[index].size))
    longest = longest[: max(_SAMPLE, len(boxes) // 2)]
    angle += float(np.median([along[index] for index in longest]))
    sample = [boxes[index] for index in longest[:: math.ceil(len(longest) / _SAMPLE)]]
    scores: dict[float, float] = {}
    for way in (angle, angle + math.pi):
        crops = (box.facing(way).crop(picture, STRIP_HEIGHT) for box in sample)
        readings = [_read(crop.crop((0, 0, min(crop.width, 480), crop.height))) for crop in crops]
        scores[way] = sum(each.confidence for each in readings if each.text) / len(sample)
        if scores[way] > 0.97:
            break
    best = max(scores, key=scores.__getitem__)
    return best, scores[best] > 0 or len(boxes) <= _SAMPLE


def _read_either_way(picture: Image.Image, box: TextBox) -> _Reading:
    """A strip that stands on end, such as the label of an axis, may run up or down."""
    width, height = box.size
    ways = [box.rolled(step) for step in (1, -1)] if height > 2.5 * width else [box]
    readings = [_read(way.crop(picture, STRIP_HEIGHT)) for way in ways]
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


def _strip(reading: _Reading, box: TextBox, centre: Points) -> Strip:
    (x, y), (width, height) = centre.tolist(), box.size
    edges = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return Strip(reading.text, *edges, stroke=reading.stroke * height)
