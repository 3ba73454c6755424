"""Where a strip of text lies in a picture, and cutting it out straight."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_TEXT, _SURELY_TEXT = 0.3, 0.5  # likelihoods: of one pixel, and of a strip on average
_GROWTH = 1.6  # the model marks only the core of a strip
_JOINTS = 13  # along a bent strip
_LONGEST = 120  # heights

Points = NDArray[np.float64]  # as (x, y)


class TextBox(NamedTuple):
    corners: Points  # clockwise
    course: Points  # along its middle, which bends on the photo of an open book

    @property
    def size(self) -> tuple[float, float]:
        first, second, _, last = self.corners
        return math.dist(first, second), math.dist(first, last)

    def rolled(self, steps: int) -> "TextBox":
        """With another corner as its top left."""
        return TextBox(np.roll(self.corners, -steps, axis=0), self.course)

    def facing(self, angle: float) -> "TextBox":
        """With its top running most nearly at the angle."""
        sides = (self.rolled(1).corners - self.corners) @ turn(angle)
        return self.rolled(int(abs(np.arctan2(sides[:, 1], sides[:, 0])).argmin()))

    def crop(self, picture: Image.Image, height: int) -> Image.Image:
        first, second, _, last = self.corners
        across, down = (max(1, round(side)) for side in self.size)
        along, downward = (second - first) / across, (last - first) / down
        xs, ys = (self.course - first) @ along, (self.course - first) @ downward - down / 2
        joints = np.unique(np.linspace(0, across, _JOINTS).round().astype(int))
        sag = np.interp(joints, np.sort(xs), ys[xs.argsort()]) if across > down else 0 * joints
        tops = first + np.outer(joints, along) + np.outer(sag, downward)
        mesh = []
        for (left, start), (right, end) in pairwise(zip(joints.tolist(), tops, strict=True)):
            quad = np.array([start, start + last - first, end + last - first, end])
            mesh.append(((left, 0, right, down), quad.clip(0, picture.size).ravel().tolist()))
        cut = picture.transform(
            (across, down), Image.Transform.MESH, mesh, Image.Resampling.BICUBIC
        )
        return cut.resize((math.ceil(min(across / down, _LONGEST) * height), height))


def text_boxes(likelihood: NDArray[np.float32]) -> Iterator[TextBox]:
    """One for each patch of pixels that are likely to be text."""
    mask = cv2.dilate((likelihood > _TEXT).astype(np.uint8), np.ones((2, 2), np.uint8))
    _, labels, bounds, _ = cv2.connectedComponentsWithStats(mask)
    for label, (x, y, width, height, _) in enumerate(bounds[1:], 1):
        ys, xs = np.nonzero(labels[y : y + height, x : x + width] == label)
        if min(width, height) > 3 and likelihood[ys + y, xs + x].mean() > _SURELY_TEXT:
            yield _box(np.column_stack([xs + x, ys + y]).astype(float))


def turn(angle: float) -> NDArray[np.float64]:
    """Points times this are measured along the angle and across it."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _box(pixels: Points) -> TextBox:
    centre, sides, degrees = cv2.minAreaRect(pixels.astype(np.float32))
    axes = turn(math.radians(degrees + 90 * (sides[0] < sides[1])))
    length, thickness = max(sides), min(sides)
    xs = np.linspace(-length / 2, length / 2, _JOINTS)
    ys = np.zeros(_JOINTS)
    mean_thickness = len(pixels) / (length + 1)
    if length > 10 * mean_thickness and thickness > 1.3 * mean_thickness:  # long, and bent
        along, across = ((pixels - centre) @ axes).T
        ys = np.polynomial.Polynomial.fit(along, across, 3)(xs)
        thickness = mean_thickness
    margin = _GROWTH * length * thickness / (2 * (length + thickness))
    half = np.array([length, thickness]) / 2 + margin
    corners = half * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    return TextBox(corners @ axes.T + centre, np.column_stack([xs, ys]) @ axes.T + centre)
