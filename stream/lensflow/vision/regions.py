"""Zones and lines: where a point stands with regard to them, in frame pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.detection import Box, Point
from lensflow.core.frame import Size


def bottom_centre(box: Box) -> Point:
    """The middle of the bottom edge, where an object stands on the ground."""
    return (box[0] + box[2]) / 2, box[3]


def _in_pixels(fractions: Sequence[Point], size: Size) -> list[Point]:
    return [(x * size[0], y * size[1]) for x, y in fractions]


@dataclass(frozen=True, slots=True)
class LineSegment:
    """A directed line segment."""

    start: Point
    end: Point

    @classmethod
    def on(cls, fractions: Sequence[Point], size: Size) -> LineSegment:
        return cls(*_in_pixels(fractions, size))

    def locate(self, point: Point) -> tuple[float, float]:
        """Return how far along the point is, from 0 to 1, and its pixels to the right.

        Right is as seen from the start.
        """
        dx, dy = self.end[0] - self.start[0], self.end[1] - self.start[1]
        x, y = point[0] - self.start[0], point[1] - self.start[1]
        length = math.hypot(dx, dy) or 1e-9
        return (x * dx + y * dy) / length**2, (dx * y - dy * x) / length

    def distance(self, point: Point) -> float:
        along, across = self.locate(point)
        if 0 < along < 1:
            return abs(across)
        return math.dist(point, self.start if along <= 0 else self.end)


def crosses_itself(corners: Sequence[Point]) -> bool:
    """Whether two sides of a polygon cross. Touching is not crossing."""
    x, y = np.transpose([*corners, corners[0]])
    dx, dy = np.diff(x), np.diff(y)
    lengths = np.hypot(dx, dy).clip(1e-9)
    splits = np.empty((len(corners), len(corners)), bool)  # one's line parts the other's ends
    for side, length in enumerate(lengths):
        across = (dx[side] * (y - y[side]) - dy[side] * (x - x[side])) / length
        splits[side] = across[:-1] * across[1:] < -1e-12
    return bool((splits & splits.T).any())


class Polygon:
    """A zone's outline in frame pixels, made from corners in fractions of the frame."""

    def __init__(self, fractions: Sequence[Point], size: Size) -> None:
        points = _in_pixels(fractions, size)
        self.points = np.array(points, np.float32)
        self._size = size
        # Nothing leaves by a side that lies along the frame's edge, so that is no boundary.
        self._boundaries = [
            LineSegment(a, b)
            for a, b in zip(points, [*points[1:], points[0]], strict=True)
            if not any(a[axis] == b[axis] and a[axis] in (0, size[axis]) for axis in (0, 1))
        ]
        perimeter = cv2.arcLength(self.points, True)
        self.thickness = 2 * cv2.contourArea(self.points) / max(perimeter, 1e-9)

    def contains(self, point: Point) -> bool:
        # A box that the frame cuts off stands exactly on its edge.
        x, y = (min(max(at, 0.25), side - 0.25) for at, side in zip(point, self._size, strict=True))
        return cv2.pointPolygonTest(self.points, (x, y), False) >= 0

    def depth(self, point: Point) -> float:
        """The signed distance to the nearest boundary, in pixels; negative outside."""
        distance = min((edge.distance(point) for edge in self._boundaries), default=math.inf)
        return distance if self.contains(point) else -distance
