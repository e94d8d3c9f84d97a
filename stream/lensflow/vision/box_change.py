"""Compares a box with the same place in an earlier picture, whatever the light has done."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum, auto

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats

_CELLS, _RING = 12, 3  # across a box, and around it
_UNLIKE, _SAME = 0.6, 0.94  # correlations between what it shows and what it showed
_LEAST_CHANGE, _STANDING_OUT = 3.0, 1.8  # in levels, and over the ring's change
_MOST_GAIN, _MOST_SPREAD = 1.8, 0.24  # of the light on the ring, and between its quartiles
_FLOOR = 12  # levels, which keep ratios sensible in the dark
_SHAKE = np.ones((3, 3), np.uint8)  # the pixels from which each may have come
_TREMOR_LEVELS, _TREMOR_PIXELS, _TREMOR_SHARE = 12, 10, 0.002
_OUT_OF_FOCUS = 0.6  # of the sharpness
_SHADE, _SEEN_THROUGH, _LEAST_SHADE = 0.85, 0.7, 60  # a gain, a correlation, and pixels

_AROUND = np.pad(np.zeros((_CELLS, _CELLS), bool), _RING, constant_values=True)


class Place(Enum):
    """What a box holds, from the most changed to the least."""

    ARRIVAL = auto()  # something that was not there
    STIRRING = auto()  # much what was there, but it has moved: a bush, a fire, someone at work
    TREMOR = auto()  # what was there, but for a small part: someone who reads
    SCENERY = auto()  # what was there
    UNKNOWN = auto()  # the camera has moved, or the light is too different

    @property
    def is_foreground(self) -> bool:
        return self in (Place.ARRIVAL, Place.STIRRING)

    @property
    def is_background(self) -> bool:
        return self in (Place.TREMOR, Place.SCENERY)


class BoxView:
    """A box of a grey picture, with a ring around it."""

    def __init__(self, luma: Pixels, box: Sequence[float]) -> None:
        (left, right, before, after, columns), (top, bottom, above, below, rows) = (
            _span(box[axis], box[axis + 2], luma.shape[1 - axis]) for axis in (0, 1)
        )
        self._part, self._inside = np.s_[top:bottom, left:right], (rows, columns)
        self._beyond = above, below, before, after
        self._luma, self._cells = luma, self._cells_of(luma)
        # A plain box has only its outline to go by.
        self._is_plain = int(cv2.meanStdDev(self._cells[_within(0)])[1][0, 0] < _LEAST_CHANGE)

    def is_as_in(self, earlier: Pixels) -> bool:
        """Whether it shows just what it did there."""
        is_alike = self._likeness(self._cells_of(earlier)) >= _SAME
        return is_alike and not self._has_trembled_since(earlier)

    def compared_with(self, earlier: Pixels) -> Place:
        now, before = self._cells, self._cells_of(earlier)
        likeness = self._likeness(before)
        if likeness < _SAME:
            ratios = np.sort(((now + _FLOOR) / (before + _FLOOR))[_AROUND])
            low, gain, high = ratios[len(ratios) // 4 :: len(ratios) // 4][:3]
            change = np.square(now + _FLOOR - gain * (before + _FLOOR))
            own, around = change[_within(0)].mean(), change[_AROUND].mean()
            if not (1 / _MOST_GAIN < gain < _MOST_GAIN and high - low < _MOST_SPREAD * gain):
                if likeness < _UNLIKE:
                    return Place.UNKNOWN
            elif own < _LEAST_CHANGE**2:
                return Place.SCENERY
            elif likeness < _UNLIKE:
                return Place.ARRIVAL
            elif own > _STANDING_OUT**2 * around:  # noise and rain change the ring as much
                return Place.SCENERY if self._is_refocused_since(earlier) else Place.STIRRING
        return Place.TREMOR if self._has_trembled_since(earlier) else Place.SCENERY

    def is_shaded_since(self, earlier: Pixels) -> bool:
        """Whether it has only become darker, with the ground's own texture still showing."""
        now, before = (
            np.log(each[self._part] + np.float32(_FLOOR)) for each in (self._luma, earlier)
        )
        ratio = cv2.blur(now - before, (3, 3))
        is_darker = ratio < np.median(ratio[::2, ::2]) + np.log(_SHADE)
        shade = cv2.erode(is_darker.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
        if shade.sum() < _LEAST_SHADE:
            return False
        one, other = ((each - cv2.blur(each, (5, 5)))[shade] for each in (now, before))
        return bool(one @ other > _SEEN_THROUGH * np.linalg.norm(one) * np.linalg.norm(other))

    def _has_trembled_since(self, earlier: Pixels) -> bool:
        """Whether far more of its pixels have changed than of the ring's, by more than a shake."""
        now, before = (cv2.blur(each[self._part], (3, 3)) for each in (self._luma, earlier))
        before = cv2.convertScaleAbs(
            before, alpha=(cv2.mean(now)[0] + 1) / (cv2.mean(before)[0] + 1)
        )
        darker = cv2.subtract(cv2.erode(before, _SHAKE), now)
        changed = cv2.max(darker, cv2.subtract(now, cv2.dilate(before, _SHAKE))) > _TREMOR_LEVELS
        own, area = np.count_nonzero(changed[self._inside]), changed[self._inside].size
        around = (np.count_nonzero(changed) - own) / max(changed.size - area, 1)
        least = max(_TREMOR_PIXELS, area * (_TREMOR_SHARE + _STANDING_OUT**2 * around))
        return bool(own > least) and not self._is_refocused_since(earlier)

    def _is_refocused_since(self, earlier: Pixels) -> bool:
        """Whether one of the two is the other out of focus, which changes all fine detail."""
        parts = (each[self._part] for each in (self._luma, earlier))
        soft, sharp = sorted(map(_sharpness, parts))
        return soft < _OUT_OF_FOCUS * sharp

    def _likeness(self, before: Floats) -> float:
        """The correlation of the cells, with one cell's slack for sway and a shaking camera."""
        own, slack = self._cells[_within(self._is_plain)], before[_within(self._is_plain + 1)]
        return cv2.minMaxLoc(cv2.matchTemplate(slack, own, cv2.TM_CCOEFF_NORMED))[1]

    def _cells_of(self, luma: Pixels) -> Floats:
        part = cv2.copyMakeBorder(luma[self._part], *self._beyond, cv2.BORDER_REPLICATE)
        return cv2.resize(part, _AROUND.shape, interpolation=cv2.INTER_AREA).astype(np.float32)


def _sharpness(part: Pixels) -> float:
    """Its fine detail for its contrast. The blur keeps noise from counting as detail."""
    detail = cv2.Laplacian(cv2.blur(part, (3, 3)), cv2.CV_16S)
    return float(cv2.meanStdDev(detail)[1][0, 0] / (cv2.meanStdDev(part)[1][0, 0] + 1))


def _span(start: float, end: float, limit: int) -> tuple[int, int, int, int, slice]:
    """On one axis: the ring's ends in the picture, what is cut off at each, and the box in it."""
    centre, reach = (start + end) / 2, max(end - start, 4) * (0.5 + _RING / _CELLS)
    first, last = math.floor(centre - reach), math.ceil(centre + reach)
    low, high = max(first, 0), min(last, limit)
    return low, high, low - first, last - high, slice(int(max(start - low, 0)), int(end - low) + 1)


def _within(more: int) -> tuple[slice, slice]:
    """The box's cells, and so many of the ring's."""
    return (slice(_RING - more, more - _RING),) * 2
