"""What a fixed camera's scene looks like, to tell what has come into it from what belongs there."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Frame, Pixels
from lensflow.core.picture import at_most

_SIDE, _LARGE_SIDE = 640, 960  # of a sample; the second is for frames of more than twice that
_MOST_SAMPLES, _ENOUGH_VOTES = 10, 3
_LEAST_GAP_SECONDS, _HORIZON_SECONDS = 0.3, 1800.0

_CELLS, _RING = 12, 3  # across a box, and around it
_UNLIKE, _SAME = 0.6, 0.94  # correlations between what a box shows and what it showed
_LEAST_CHANGE, _STANDING_OUT = 3.0, 1.8  # in levels, and over the ring's change
_MOST_GAIN, _MOST_SPREAD = 1.8, 0.24  # of the light on the ring, and between its quartiles
_FLOOR = 12  # levels, which keep ratios sensible in the dark
_VIEW_SIZE, _SAME_VIEW = (64, 36), 0.45  # and the correlation of its edges

_AROUND = np.pad(np.zeros((_CELLS, _CELLS), bool), _RING, constant_values=True)


class Place(Enum):
    """What a box holds."""

    ARRIVAL = auto()  # something that was not there
    STIRRING = auto()  # much what was there, but it has moved: a seated person, a bush, a fire
    SCENERY = auto()  # what was there before
    UNKNOWN = auto()  # no sample can say: the camera has moved, or the light is new

    @property
    def is_foreground(self) -> bool:
        return self in (Place.ARRIVAL, Place.STIRRING)


@dataclass(frozen=True, slots=True)
class _Sample:
    time: float
    luma: Pixels
    edges: Pixels  # of a thumbnail, as a unit vector


class Background:
    """A few earlier pictures, the older the further apart, which vote on what a box holds.

    One averaged picture would do for one light only, and would need as long to forget a visitor
    as to learn a tree.
    """

    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._frame: Frame | None = None
        self._latest: _Sample | None = None

    def show(self, frame: Frame) -> None:
        """Make it the frame that `place_of` is asked about, and learn from it.

        Call `forget` before a frame of another size.
        """
        self._frame, self._latest = frame, None
        if not (self._samples and frame.media_time - self._samples[-1].time < _LEAST_GAP_SECONDS):
            self._keep(self._sample())

    def place_of(self, box: Box, before: float = math.inf) -> Place:
        """By a vote of the samples from before that media time, those of middle age first."""
        assert self._frame is not None
        now = self._sample()
        cut = _Cut(np.multiply(box, now.luma.shape[1] / self._frame.width), now.luma.shape)
        cells = cut.cells(now.luma)
        earlier = [each for each in self._samples if each.time < min(before, now.time)]
        # What is just as it was at first has at most been hidden since.
        if earlier and _likeness(cells, cut.cells(earlier[0].luma)) >= _SAME:
            return Place.SCENERY
        votes = Counter[Place]()
        for index in sorted(range(len(earlier)), key=lambda n: abs(2 * n - len(earlier) + 1.5)):
            if earlier[index].edges @ now.edges > _SAME_VIEW:
                votes[_vote(cells, cut.cells(earlier[index].luma))] += 1
            if max(votes[Place.ARRIVAL], votes[Place.SCENERY]) >= _ENOUGH_VOTES:
                break
        if votes[Place.ARRIVAL] + votes[Place.STIRRING] > votes[Place.SCENERY]:
            return max(Place.ARRIVAL, Place.STIRRING, key=votes.__getitem__)
        return Place.SCENERY if votes[Place.SCENERY] else Place.UNKNOWN

    def forget(self) -> None:
        self._samples, self._frame = [], None

    def _sample(self) -> _Sample:
        assert self._frame is not None
        if self._latest is None:
            size = self._frame.size
            side = _LARGE_SIDE if max(size) > 2 * _LARGE_SIDE else _SIDE
            luma = self._frame.resized(at_most(size, side), grey=True)
            self._latest = _Sample(self._frame.media_time, luma, _edges(luma))
        return self._latest

    def _keep(self, sample: _Sample) -> None:
        now = sample.time
        kept = [each for each in self._samples if 0 < now - each.time < _HORIZON_SECONDS]
        self._samples = [*kept, sample]
        if len(self._samples) > _MOST_SAMPLES:  # drop the one whose neighbours are closest in age
            ages = np.log([now - each.time + _LEAST_GAP_SECONDS for each in self._samples])
            del self._samples[1 + int(np.argmin(ages[:-2] - ages[2:]))]


class _Cut:
    """Cuts the same box, with a ring around it, out of any sample."""

    def __init__(self, box: Pixels, shape: tuple[int, ...]) -> None:
        reach = np.maximum(box[2:] - box[:2], 4) * (0.5 + _RING / _CELLS)
        centre, limits = (box[:2] + box[2:]) / 2, shape[::-1]
        start, end = np.floor(centre - reach).astype(int), np.ceil(centre + reach).astype(int)
        (left, top), (right, bottom) = start.clip(0), np.minimum(end, limits)
        self._part = np.s_[top:bottom, left:right]
        self._beyond = (top - start[1], end[1] - bottom), (left - start[0], end[0] - right)

    def cells(self, luma: Pixels) -> Pixels:
        rows, columns = self._beyond
        part = cv2.copyMakeBorder(luma[self._part], *rows, *columns, cv2.BORDER_REPLICATE)
        return cv2.resize(part, _AROUND.shape, interpolation=cv2.INTER_AREA).astype(np.float32)


def _vote(now: Pixels, before: Pixels) -> Place:
    """Compare the cells of a box and its ring."""
    likeness = _likeness(now, before)
    if likeness >= _SAME:
        return Place.SCENERY
    ratios = np.sort(((now + _FLOOR) / (before + _FLOOR))[_AROUND])
    low, gain, high = ratios[len(ratios) // 4 :: len(ratios) // 4][:3]
    if not (1 / _MOST_GAIN < gain < _MOST_GAIN and high - low < _MOST_SPREAD * gain):
        return Place.SCENERY if likeness >= _UNLIKE else Place.UNKNOWN
    change = np.square(now + _FLOOR - gain * (before + _FLOOR))
    own, around = change[_within(0)].mean(), change[_AROUND].mean()
    if own < _LEAST_CHANGE**2:
        return Place.SCENERY
    if likeness < _UNLIKE:
        return Place.ARRIVAL
    # Noise, rain and flickering light change the ring as much as the box.
    return Place.STIRRING if own > _STANDING_OUT**2 * around else Place.SCENERY


def _likeness(now: Pixels, before: Pixels) -> float:
    """The correlation of the box's cells, with one cell's slack for sway and a shaking camera."""
    more = int(now[_within(0)].std() < _LEAST_CHANGE)  # a plain box has only its outline to go by
    fits = cv2.matchTemplate(before[_within(more + 1)], now[_within(more)], cv2.TM_CCOEFF_NORMED)
    return float(fits.max())


def _within(more: int) -> tuple[slice, slice]:
    """The box's cells, and so many of the ring's."""
    return (slice(_RING - more, more - _RING),) * 2


def _edges(luma: Pixels) -> Pixels:
    small = cv2.resize(luma, _VIEW_SIZE, interpolation=cv2.INTER_AREA)
    edges = cv2.Laplacian(small, cv2.CV_32F).clip(-20, 20).ravel()
    edges /= np.linalg.norm(edges) + 1e-6
    return edges
