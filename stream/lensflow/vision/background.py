"""What a fixed camera's scene looks like, to tell what has come into it from what belongs there."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Frame, Pixels
from lensflow.core.picture import at_most, shrunk
from lensflow.vision.box_change import BoxView, Place

_SIDE, _LARGE_SIDE = 640, 960  # of a sample; the second is for frames of more than twice that
_MOST_SAMPLES, _ENOUGH_VOTES, _LATEST = 10, 3, 3
_LEAST_GAP_SECONDS, _HORIZON_SECONDS = 0.3, 1800.0

_VIEW_SIZE, _SAME_VIEW = (64, 36), 0.45  # and the correlation of its edges
_CLOSE_UP = 0.2  # of the frame's area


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

    @property
    def known_since(self) -> float:
        """The media time of the oldest picture."""
        return self._samples[0].time

    def show(self, frame: Frame) -> None:
        """Make it the frame that `place_of` is asked about, and learn from it.

        Call `forget` before a frame of another size.
        """
        self._frame, self._latest = frame, None
        if not (self._samples and frame.media_time - self._samples[-1].time < _LEAST_GAP_SECONDS):
            self._keep(self._sample())

    def place_of(self, box: Box, before: float = math.inf) -> Place:
        """What the box holds, by the samples from before that media time."""
        assert self._frame is not None
        place = self._compare(box, before)
        area = (box[2] - box[0]) * (box[3] - box[1])
        # A camera is not mounted so that a statue fills its view, but people do sit still at one.
        is_close_up = area > _CLOSE_UP * self._frame.width * self._frame.height
        return Place.TREMOR if is_close_up and place == Place.SCENERY else place

    def forget(self) -> None:
        self._samples, self._frame = [], None

    def _compare(self, box: Box, before: float) -> Place:
        assert self._frame is not None
        now = self._sample()
        scaled = [edge * now.luma.shape[1] / self._frame.width for edge in box]
        view = BoxView(now.luma, scaled)
        earlier = [each for each in self._samples if each.time < min(before, now.time)]
        # What is just as it was at first has at most been hidden since.
        if earlier and view.is_as_in(earlier[0].luma):
            return Place.SCENERY
        usable = [each for each in earlier if each.edges @ now.edges >= _SAME_VIEW]
        place = _vote(view, usable)
        if place is None:
            return Place.SCENERY
        # One visitor after another may fill the samples, but between them the place is as at first.
        if place.is_background and view.compared_with(first := usable[0].luma) == Place.ARRIVAL:
            lately = (BoxView(each.luma, scaled) for each in usable[1:][-_LATEST:])
            if any(each.compared_with(first).is_background for each in lately):
                return Place.ARRIVAL
        return place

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


def _vote(view: BoxView, samples: list[_Sample]) -> Place | None:
    """The median vote, those of middle age first. None for a shadow."""
    votes = Counter[Place]()
    for index in sorted(range(len(samples)), key=lambda n: abs(2 * n - len(samples) + 1.5)):
        place = view.compared_with(luma := samples[index].luma)
        if place.is_foreground and not votes[place] and view.is_shaded_since(luma):
            return None
        votes[place] += 1
        if place != Place.UNKNOWN and votes[place] >= _ENOUGH_VOTES:
            break
    ranked = [place for place in Place if place != Place.UNKNOWN for _ in range(votes[place])]
    return ranked[len(ranked) // 2] if ranked else Place.UNKNOWN


def _edges(luma: Pixels) -> Pixels:
    edges = cv2.Laplacian(shrunk(luma, _VIEW_SIZE), cv2.CV_32F).clip(-20, 20).ravel()
    edges /= np.linalg.norm(edges) + 1e-6
    return edges
