"""Cuts from one scene to another, in an edited video."""

from __future__ import annotations

import cv2

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats

_SAMPLES, _CELLS = (64, 36), (16, 9)
_LEAST_CHANGE = 30.0  # levels, in the mean
_CELL_CHANGE, _MOST_CELLS = 10, 0.8  # levels; and more of the picture than a passer-by changes
_MOST_CORRELATION = 0.4  # a light that is switched on changes as much, but keeps the pattern


def differ_widely(one: Floats, other: Floats) -> bool:
    """Whether two thumbnails are too unlike for anything in one to vouch for the other."""
    return bool(sum(cv2.mean(cv2.absdiff(one, other))) / 3 > _LEAST_CHANGE)


class CutDetector:
    """Tells where a video cuts to another scene. Give it the pictures in their order."""

    def __init__(self) -> None:
        self._last: Pixels | None = None

    def is_a_cut(self, picture: Pixels) -> bool:
        cells = cv2.resize(cv2.resize(picture, _SAMPLES), _CELLS, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, cells
        if last is None or (cv2.absdiff(cells, last).max(2) > _CELL_CHANGE).mean() < _MOST_CELLS:
            return False
        return bool(cv2.matchTemplate(cells, last, cv2.TM_CCOEFF_NORMED)[0, 0] < _MOST_CORRELATION)
