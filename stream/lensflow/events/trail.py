"""The way that one object has gone."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lensflow.core.detection import Point

_STEP = 0.01  # of the frame, which is more than a box jitters
_MOST_KEPT, _MOST_TOLD = 500, 32


class Trail:
    """Points are fractions of the frame."""

    def __init__(self) -> None:
        self._points: list[Point] = []

    def add(self, point: Point) -> None:
        if not self._points or math.dist(point, self._points[-1]) > _STEP:
            self._points.append(point)
        if len(self._points) > _MOST_KEPT:
            self._points = self._simplified(_MOST_KEPT // 2)

    def path(self) -> list[Point]:
        return [(round(x, 3), round(y, 3)) for x, y in self._simplified(_MOST_TOLD)]

    def _simplified(self, most: int) -> list[Point]:
        points, tolerance = self._points, _STEP / 2
        while len(points) > 2 and (points is self._points or len(points) > most):
            corners = cv2.approxPolyDP(np.array(self._points, np.float32), tolerance, False)
            points, tolerance = [(x, y) for x, y in corners[:, 0].tolist()], 1.5 * tolerance
        return points
