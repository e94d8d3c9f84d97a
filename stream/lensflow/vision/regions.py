"""Zones and lines: where a point stands with regard to them, in frame pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from lensflow.core.detection import Box, Point
from lensflow.core.frame import Size

# A box that the frame cuts off stands on the bottom edge, which few people draw right up to.
_NEAR_BOTTOM = 0.93  # of the frame's height; what is drawn below this is taken to reach the edge
_STRIP = 0.2  # of the frame's height


def bottom_centre(box: Box) -> Point:
    """The middle of the bottom edge, where an object stands on the ground."""
    return (box[0] + box[2]) / 2, box[3]


def _in_pixels(fractions: Sequence[Point], size: Size) -> list[Point]:
    return [(x * size[0], y * size[1]) for x, y in fractions]


def _down_to_the_edge(corners: Sequence[Point]) -> list[Point]:
    """A polygon with the gap under it filled, where that is narrow. In fractions of the frame."""
    turn = cv2.contourArea(np.array(corners, np.float32), oriented=True)
    outline: list[Point] = []
    for a, b in zip(corners, [*corners[1:], corners[0]], strict=True):
        outline.append(a)
        if max(a[1], b[1]) > _NEAR_BOTTOM and (a[0] - b[0]) * turn > 0:  # an underside
            first, last = _below(a, b), _below(b, a)
            outline += [first, (first[0], 1), (last[0], 1), last]
    # Where two undersides meet, the outline would go up to their corner and straight back.
    outline = [corner for corner, _ in groupby(outline)]
    outline = outline[:-1] if outline[0] == outline[-1] else outline
    return [c for n, c in enumerate(outline) if outline[n - 1] != outline[(n + 1) % len(outline)]]


def _below(end: Point, other: Point) -> Point:
    """One end of that part of a side which is near the bottom."""
    return end if end[1] >= _NEAR_BOTTOM else _at_height(end, other, _NEAR_BOTTOM)


def _at_height(a: Point, b: Point, y: float) -> Point:
    return a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]), y


@dataclass(frozen=True, slots=True)
class LineSegment:
    """A directed line segment."""

    start: Point
    end: Point

    @classmethod
    def on(cls, fractions: Sequence[Point], size: Size) -> LineSegment:
        """A line that runs down to near the bottom edge goes on just past it."""
        ends = [
            _at_height(end, other, 1.02)
            if end[1] > _NEAR_BOTTOM and end[1] - other[1] > _STRIP
            else end
            for end, other in (fractions, fractions[::-1])
        ]
        return cls(*_in_pixels(ends, size))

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

    def __init__(self, fractions: Sequence[Point], size: Size, *, ignored: bool = False) -> None:
        """An `ignored` strip stays as drawn: it covers a caption, and not all who come close."""
        if not ignored or np.ptp([y for _, y in fractions]) > _STRIP:
            fractions = _down_to_the_edge(fractions) or fractions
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
