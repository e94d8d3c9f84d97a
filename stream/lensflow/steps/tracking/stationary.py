"""Whether an object has stood still, and whether it may still be there when it is not seen."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.picture import Picture
from lensflow.core.transform import Floats, Transform
from lensflow.system.tunables import tunables
from lensflow.vision.preprocess import part_for, warp_crop

SAME_PLACE = 0.7  # intersection over union
_JITTER = 3.0  # pixels, which is much for a distant car
_RENEW_SECONDS = 4.0  # of its picture, as the light changes
HIDDEN_SECONDS, _MISSED_SECONDS = 300.0, 16.0

_CELLS, _RING = 12, 3  # across its box, and around that
_CHANGE = 18  # levels
_SAME_SHARE, _HIDING_SHARE = 0.3, 0.25  # of the box's cells, and of the ring's


def outlasts_an_outage(found: Detection) -> bool:
    """Whether its track is kept through an outage. A face at a webcam is nearly always still."""
    return found.stationary and found.label != "face"


class StationaryTimer:
    def __init__(self, box: Box, now: float) -> None:
        self._box, self._since = box, now
        self._picture: tuple[Floats, float] | None = None  # and when it was taken
        self._strays = 0
        self._in_view_at = now
        self.covered = False  # as `may_be_there` last found

    @property
    def stationary(self) -> bool:
        return self._picture is not None

    @property
    def box(self) -> Box:
        return self._box

    def seen(self, picture: Picture, box: Box, now: float) -> None:
        self._in_view_at = now
        jitter = max(abs(new - old) for new, old in zip(box, self._box, strict=True))
        if jitter > _JITTER and overlap(box, self._box) < SAME_PLACE:
            # Half hidden, it has another box, but one that lies within its own.
            self._strays = 0 if self.stationary and _within(box, self._box) else self._strays + 1
            if self._strays > self.stationary:
                self._box, self._since, self._picture, self._strays = box, now, None, 0
            return
        self._strays = 0
        due = (
            self._picture[1] + _RENEW_SECONDS
            if self._picture
            else self._since + tunables().stationary
        )
        if now >= due:
            self._picture = self._cells(picture), now

    def resume(self, now: float) -> None:
        self._in_view_at = now

    def may_be_there(self, picture: Picture, now: float, seen_at: float) -> bool:
        """Whether the object may still be there, in a frame in which it was not found.

        Whatever hides it changes its surroundings too. If it has gone, only its own place changes.
        """
        if self._picture is None:
            return False
        changed = cv2.absdiff(self._cells(picture), self._picture[0]).max(2) > _CHANGE
        own = changed[_RING:-_RING, _RING:-_RING]
        self.covered = bool(own.mean() >= _SAME_SHARE)
        if (changed.sum() - own.sum()) / (changed.size - own.size) > _HIDING_SHARE:
            self._in_view_at = now  # the model is given time again once it has a clear view
            return now - seen_at < HIDDEN_SECONDS
        return not (self.covered or self._strays) and now - self._in_view_at < _MISSED_SECONDS

    def _cells(self, picture: Picture) -> Floats:
        left, top, right, bottom = self._box
        fine, side = 4, _CELLS + 2 * _RING
        x, y = fine * _CELLS / max(right - left, 1), fine * _CELLS / max(bottom - top, 1)
        matrix = np.array([[x, 0, fine * _RING - x * left], [0, y, fine * _RING - y * top]])
        size = fine * side, fine * side
        part, onto = part_for(picture, Transform(matrix), size)
        sampled = warp_crop(part, onto, size, pad=None, max_step=math.inf)
        return cv2.resize(sampled, (side, side), interpolation=cv2.INTER_AREA)


def overlap(one: Box, other: Box) -> float:
    """Intersection over union. For one pair, this is many times as fast as NumPy."""
    across = min(one[2], other[2]) - max(one[0], other[0])
    down = min(one[3], other[3]) - max(one[1], other[1])
    if across <= 0 or down <= 0:
        return 0.0
    areas = (one[2] - one[0]) * (one[3] - one[1]) + (other[2] - other[0]) * (other[3] - other[1])
    return across * down / (areas - across * down)


def _within(inner: Box, outer: Box) -> bool:
    slack = 0.08 * np.tile(np.subtract(outer[2:], outer[:2]), 2)
    return bool((np.subtract(inner, outer) * (1, 1, -1, -1) > -slack).all())
