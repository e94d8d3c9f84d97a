"""A camera operator: where to point, and how to get there without haste."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Size
from lensflow.core.transform import Floats

_WHOLE = np.array([0.5, 0.5, 1.0])  # a view is its centre and its side, in fractions of the frame
_FACE_HEIGHT = 0.27  # of the view
_FACE_LEVEL = 0.43  # of the view, from its top
_TOLERANCE = np.array([0.1, 0.09, 0.22])  # of the view's side. A smaller change is only fidgeting
_HESITATION = 0.35  # seconds that a change has to last
_PATIENCE = 2.5  # seconds without a face, before the view widens
_RESPONSE = 0.45  # seconds. A move takes about four of these


class Framing:
    """Holds a view still until the faces have really moved, and then glides after them."""

    def __init__(self, max_zoom: float) -> None:
        self._least_side = 1 / max_zoom
        self._view, self._target, self._speed = _WHOLE, _WHOLE, np.zeros(3)
        self._time: float | None = None
        self._seen = self._agreed = -math.inf  # when there was a face, and one where it should be
        self._following_until = -math.inf

    def view(self, faces: Sequence[Box], frame: Size, time: float) -> Box:
        """The part of the frame to show, in the frame's proportions."""
        wanted = self._around(faces, frame) if faces else _WHOLE
        if self._time is None or time < self._time:
            self._view = self._target = wanted
            self._time = self._seen = self._agreed = self._following_until = time
        if faces:
            self._seen = time
        self._aim(wanted if faces or time - self._seen > _PATIENCE else self._target, time)
        self._glide(time - self._time)
        self._time = time
        x, y, side = self._inside(self._view).tolist()
        width, height = frame
        half = side / 2
        return (x - half) * width, (y - half) * height, (x + half) * width, (y + half) * height

    def _aim(self, wanted: Floats, time: float) -> None:
        if (np.abs(wanted - self._target) < _TOLERANCE * self._target[2]).all():
            self._agreed = time
        elif time - self._agreed > _HESITATION:
            self._following_until = time + 2 * _RESPONSE  # so that one walk is one move
        if time < self._following_until:
            self._target = wanted

    def _glide(self, seconds: float) -> None:
        """Advance a critically damped spring exactly, so that any frame rate gives one path."""
        gap, decay = self._view - self._target, math.exp(-seconds / _RESPONSE)
        drift = (self._speed + gap / _RESPONSE) * seconds
        self._view = self._target + (gap + drift) * decay
        self._speed = (self._speed - drift / _RESPONSE) * decay

    def _around(self, faces: Sequence[Box], frame: Size) -> Floats:
        boxes = np.array(faces) / (*frame, *frame)
        sizes = boxes[:, 2:] - boxes[:, :2]
        boxes = boxes[sizes[:, 1] >= 0.5 * sizes[:, 1].max()]  # not someone far behind
        (left, top), (right, bottom) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
        width, height = sizes.max(0)
        side = max(height / _FACE_HEIGHT, right - left + 2 * width, bottom - top + 2 * height)
        side = min(max(side, self._least_side), 1)
        y = (top + bottom) / 2 + (0.5 - _FACE_LEVEL) * side
        return self._inside(np.array([(left + right) / 2, y, side]))

    @staticmethod
    def _inside(view: Floats) -> Floats:
        side = min(view[2], 1)
        return np.array([*view[:2].clip(side / 2, 1 - side / 2), side])
