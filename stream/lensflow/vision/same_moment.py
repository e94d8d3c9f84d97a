"""Finds which of another stream's frames shows the same moment as a picture."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from lensflow.core.picture import Picture, Pixels, at_most
from lensflow.vision.views import VIEW_SIZE, show_same_view

_SIZE = 2 * VIEW_SIZE[0], 2 * VIEW_SIZE[1]
_FIRST_SIDE = 480
_NOISE = 8  # grey levels, by which two encodings of one picture differ
_UNLIKE = 16  # further levels, from which a pixel shows something else
_MOST_UNLIKE = 20  # pixels, in patches that are thicker than an edge
_MOTION = 400  # levels, summed over the picture, by which frames differ if something has moved
_DISTINCT = 0.35  # of its neighbours' difference, that the right frame may have
_LARGEST_CAPTIONS = 0.1  # of the picture
_EDGE, _MARGIN = np.ones((3, 3), np.uint8), np.ones((9, 9), np.uint8)


def thumbnail(picture: Picture, edit: Callable[[Picture], Picture] | None = None) -> Pixels:
    """Grey, and of one size whatever its shape. An `edit` is made once it is small."""
    small = Picture.of(picture.resized(at_most(picture.size, _FIRST_SIDE)))
    grey = cv2.cvtColor((edit(small) if edit else small).bgr(), cv2.COLOR_BGR2GRAY)
    return cv2.GaussianBlur(cv2.resize(grey, _SIZE), (0, 0), 1)


class MomentSearch:
    """Is offered the other stream's thumbnails in order, and keeps the one that is most alike.

    `captions` is where the two streams always differ, as an earlier search has found it.
    """

    def __init__(self, wanted: Pixels, captions: Pixels | None) -> None:
        self._wanted, self.captions = wanted, captions
        self._costs: list[float] = []
        self._best: tuple[Pixels, Pixels] | None = None  # a thumbnail, and its difference
        self._least = np.full_like(wanted, 255)  # each pixel's difference, over all frames

    def offer(self, other: Pixels) -> bool:
        """Whether it is the best so far."""
        lighter = cv2.mean(self._wanted)[0] - cv2.mean(other)[0]
        difference = cv2.absdiff(self._wanted, cv2.addWeighted(other, 1, other, 0, lighter))
        difference = cv2.addWeighted(difference, 1, difference, 0, -_NOISE)
        self._least = cv2.min(self._least, difference)
        cost = cv2.sumElems(difference)[0]
        if is_best := cost < min(self._costs, default=math.inf):
            self._best = other, difference
        self._costs.append(cost)
        return is_best

    @property
    def saw_motion(self) -> bool:
        return max(self._costs, default=0) - min(self._costs, default=0) > _MOTION

    @property
    def is_distinct(self) -> bool:
        """Whether the best is much more alike than a frame before it, and one after it."""
        if not self._costs:
            return False
        at, floor = int(np.argmin(self._costs)), cv2.sumElems(self._least)[0]
        best, rim = self._costs[at], min(max(self._costs[: at + 1]), max(self._costs[at:]))
        return rim - best > _MOTION and best - floor < _DISTINCT * (rim - floor)

    @property
    def shows_same_view(self) -> bool:
        pair = (self._wanted, self._best[0]) if self._best else ()
        views = [cv2.resize(each, VIEW_SIZE, interpolation=cv2.INTER_AREA) for each in pair]
        return bool(views) and show_same_view(*views)

    def fits(self, *, may_learn: bool = False) -> bool:
        """Whether the best differs only in `captions`, which a distinct one may set anew.

        It may not before every likely frame has been offered, since what sways comes back.
        """
        if self._best is None:
            return False
        unlike = _unlike(self._best[1])
        unexplained = unlike if self.captions is None else cv2.subtract(unlike, self.captions)
        if cv2.countNonZero(unexplained) <= _MOST_UNLIKE:
            return True
        found = cv2.dilate(unlike, _MARGIN)
        is_small = cv2.countNonZero(found) < _LARGEST_CAPTIONS * found.size
        if fits := may_learn and is_small and self.is_distinct and self.shows_same_view:
            self.captions = found
        return fits


def _unlike(difference: Pixels) -> Pixels:
    unlike = cv2.threshold(difference, _UNLIKE, 255, cv2.THRESH_BINARY)[1]
    return cv2.morphologyEx(unlike, cv2.MORPH_OPEN, _EDGE)
