"""Carrying what a model said of one frame along with the picture's motion, to later frames."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats
from lensflow.vision.preprocess import NO_MAP

_LEAST_SIDE = 32  # of a thumbnail in which motion can be found
MOST_NOISE, _CHANGE = 6.0, 9.0  # grey levels
_RESTING_SECONDS, _MOVING_SECONDS = 0.9, 0.2  # for which the model's opinions are averaged
_STIR = 1.0  # of 255, along the outline. With less change it is left where it is
_LOYALTY = 1.5  # logits that go to what was decided of a cell, for as long as that cell rests
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def difference(one: Pixels, other: Pixels) -> Pixels:
    """How much two BGR thumbnails differ around each cell, in grey levels."""
    return cv2.blur(cv2.cvtColor(cv2.absdiff(one, other), cv2.COLOR_BGR2GRAY), (3, 3))


def noise_in(differences: Pixels) -> float:
    """The level that the stiller part of the picture differs by."""
    samples = np.sort(differences[::4, ::4], axis=None, kind="stable")
    return min(float(samples[len(samples) // 3]), MOST_NOISE)


@dataclass(frozen=True, slots=True)
class Carried:
    """Remembered logits in a later frame. All else is on that frame's thumbnail."""

    logits: Floats
    expected: Pixels  # the remembered thumbnail, moved likewise
    moved: Pixels  # from 0 to 255: how surely a cell has changed
    misfit: Pixels  # likewise, how surely the motion fails to explain that


class Carrier:
    """Remembers logits, with a thumbnail of the picture that they are of.

    A model's opinions are averaged along the motion, so the outline is steady and does not trail.
    Where the motion does not explain the picture, the latest opinion alone counts.
    """

    def __init__(self, logits: Floats, thumbnail: Pixels) -> None:
        self.logits, self.thumbnail = logits, thumbnail
        self._opinions = 1
        self._rim: Pixels | None = None  # the thumbnail's cells along the outline
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._flow.setGradientDescentIterations(8)

    def carry(self, thumbnail: Pixels) -> Carried:
        change = difference(thumbnail, self.thumbnail)
        floor = 1.5 * noise_in(change) + 1.5
        moved = _sureness(change, floor)
        if self._rim is None:
            inside = (cv2.resize(self.logits, _size_of(change)) > 0).view(np.uint8)
            self._rim = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, _NEIGHBOURS)
        if min(change.shape) < _LEAST_SIDE or cv2.mean(moved, self._rim)[0] < _STIR:
            return Carried(self.logits, self.thumbnail, moved, moved)
        now, then = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (thumbnail, self.thumbnail))
        flow = self._flow.calc(now, then, None)  # type: ignore[call-overload]
        # The flow is coarse, and would drag along the still things beside what moves.
        flow = cv2.copyTo(flow, cv2.dilate(moved, _NEIGHBOURS))
        expected = _warped(self.thumbnail, flow)
        misfit = _sureness(difference(thumbnail, expected), floor)
        return Carried(_warped(self.logits, flow), expected, moved, misfit)

    def learn(self, carried: Carried, logits: Floats, thumbnail: Pixels, seconds: float) -> None:
        """Average in the model's opinion of the frame that they were carried to."""
        self._opinions, self._rim = self._opinions + 1, None
        resting, moving = (
            max(-math.expm1(-seconds / memory), 1 / self._opinions)
            for memory in (_RESTING_SECONDS, _MOVING_SECONDS)
        )
        moved, misfit = (each * np.float32(1 / 255) for each in (carried.moved, carried.misfit))
        fresh = np.maximum(resting + (moving - resting) * moved, misfit)
        size = _size_of(logits)
        step = logits - carried.logits
        step += carried.logits.clip(-1, 1) * cv2.resize(_LOYALTY * (1 - moved), size)
        self.logits = carried.logits + step * cv2.resize(fresh, size)
        # What the logits lag by then shows as motion in the next frames.
        self.thumbnail = cv2.blendLinear(thumbnail, carried.expected, fresh, 1 - fresh)


def _sureness(differences: Pixels, floor: float) -> Pixels:
    widened, slope = cv2.dilate(differences, _NEIGHBOURS), 255 / _CHANGE
    return cv2.addWeighted(widened, slope, widened, 0, -floor * slope)


def _warped(cells: Floats, flow: Floats) -> Floats:
    size = _size_of(cells)
    scale = size[0] / flow.shape[1]
    places = cv2.scaleAdd(cv2.resize(flow, size), scale, _indices(*size))
    return cv2.remap(cells, places, NO_MAP, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _size_of(cells: Floats) -> Size:
    return cells.shape[1], len(cells)


@lru_cache(8)
def _indices(width: int, height: int) -> Floats:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
