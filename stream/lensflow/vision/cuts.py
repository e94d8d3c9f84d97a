"""Cuts and dissolves from one shot to another, in an edited video."""

from __future__ import annotations

from collections import deque
from typing import Literal

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.picture import Picture
from lensflow.core.transform import Floats
from lensflow.vision.compositing import sampled

_SAMPLES, _CELLS, _COARSE = (128, 72), (32, 18), (16, 9)
_LEAST_CHANGE = 30.0  # levels, in the mean
_CELL_CHANGE, _MOST_CELLS = 10, 0.8  # levels; and more of the picture than a passer-by changes
_MOST_CORRELATION = 0.4  # a light that is switched on changes as much, but keeps the pattern
# Between shots that are framed alike only the subject changes: much of the picture, and far more
# than between any of the frames before.
_LEAST_CELLS, _SUBJECT_CORRELATION, _JUMP, _CALM_FRAMES = 0.2, 0.6, 6, 5
_ONE_WAY = 0.9  # of the changed cells. If more get brighter, or darker, it is the light
# But if most cells change and the edges are others, it is a darker or a lighter place.
_MOST_OF_IT, _LEAST_EDGES, _EDGE_CORRELATION = 0.5, 2.0, 0.25  # of the cells; levels; correlation
_SPANS = 4, 8, 16, 32  # frames, over which a dissolve is looked for
_MOST_RESIDUE = 0.2  # of the change, that a blend of its ends leaves unexplained


def differ_widely(one: Floats, other: Floats) -> bool:
    """Whether two thumbnails are too unlike for anything in one to vouch for the other."""
    return bool(sum(cv2.mean(cv2.absdiff(one, other))) / 3 > _LEAST_CHANGE)


class CutDetector:
    """Tells where a video goes on to another shot. Give it the pictures in their order."""

    def __init__(self) -> None:
        self._shot: deque[Pixels] = deque(maxlen=max(_SPANS) + 1)  # its latest thumbnails
        self._changes: deque[float] = deque(maxlen=_CALM_FRAMES)

    def transition(self, picture: Picture) -> Literal["cut", "dissolve"] | None:
        """What ends with this picture, if anything. A dissolve may be told more than once."""
        cells = cv2.resize(sampled(picture, _SAMPLES), _CELLS, interpolation=cv2.INTER_AREA)
        self._shot.append(cells)
        if len(self._shot) == 1:
            return None
        kind: Literal["cut", "dissolve"] | None = None
        if self._is_a_cut(self._shot[-2], cells):
            kind = "cut"
        elif any(self._is_a_dissolve(span) for span in _SPANS if span < len(self._shot)):
            kind = "dissolve"
        if kind:
            self._shot = deque([cells], self._shot.maxlen)
        return kind

    def _is_a_cut(self, last: Pixels, cells: Pixels) -> bool:
        change, earlier = cv2.norm(last, cells, cv2.NORM_L1), [*self._changes]
        if change < _LEAST_CELLS * _CELL_CHANGE * cells.size / 3:
            self._changes.append(change)
            return False
        one, other = (cv2.resize(x, _COARSE, interpolation=cv2.INTER_AREA) for x in (last, cells))
        is_wide = (cv2.absdiff(one, other).max(2) > _CELL_CHANGE).mean() >= _MOST_CELLS
        is_sudden = len(earlier) == _CALM_FRAMES and change > _JUMP * max(earlier)
        if (is_wide and _correlation(one, other) < _MOST_CORRELATION) or (
            is_sudden and _shows_another_subject(last, cells)
        ):
            return True
        self._changes.append(change)
        return False

    def _is_a_dissolve(self, span: int) -> bool:
        """Whether the middle one of so many frames is a blend of two unlike ends."""
        first, middle, last = (self._shot[-1 - back] for back in (span, span // 2, 0))
        residue = cv2.norm(middle, cv2.addWeighted(first, 0.5, last, 0.5, 0), cv2.NORM_L1)
        is_a_blend = residue < _MOST_RESIDUE * cv2.norm(first, last, cv2.NORM_L1)
        return is_a_blend and _shows_another_subject(first, last)


def _shows_another_subject(one: Pixels, other: Pixels) -> bool:
    changed = cv2.absdiff(one, other).max(2) > 2 * _CELL_CHANGE
    if changed.mean() < _LEAST_CELLS:
        return False
    before, after = one[changed][None], other[changed][None]
    brighter = (after.sum(2) > before.sum(2)).mean()
    is_one_way = max(brighter, 1 - brighter) > _ONE_WAY
    if is_one_way and not (changed.mean() > _MOST_OF_IT and _has_other_edges(one, other)):
        return False
    return _correlation(before, after) < _SUBJECT_CORRELATION


def _has_other_edges(one: Pixels, other: Pixels) -> bool:
    """Light changes the strength of edges, and not their places.

    Both need edges all over: in the dark there are none, and on bare ground only a passer-by's.
    """
    greys = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY).astype("f") for each in (one, other))
    first, second = (grey - cv2.blur(grey, (3, 3)) for grey in greys)
    has_edges = all(np.median(abs(each)) > _LEAST_EDGES for each in (first, second))
    return has_edges and _correlation(first, second) < _EDGE_CORRELATION


def _correlation(one: Pixels, other: Pixels) -> float:
    return float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])
