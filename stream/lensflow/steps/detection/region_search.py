"""Chooses the parts of a large video frame at which a detector should look closely."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import at_most
from lensflow.steps.tracking.stationary import HIDDEN_SECONDS
from lensflow.system.tunables import tunables
from lensflow.vision.search_windows import Window, tiles_for

LEAST_SHRINK = 2.2  # from the frame to the model, below which the whole frame's look will do

# Lengths in the model's pixels.
_SMALL = 40  # an object's longer side, under which it wants a closer look
_WANTED = 64  # what that look should make of it
_MOST_ZOOM = 1.5

_MOTION_WIDTH, _MOTION_LEVELS, _LEAST_MOTION = 640, 14, 8  # pixels, grey levels, and pixels
_MOST_BLOBS = 40
_MEMORY_SECONDS = 1.0  # for which the place of a missed object is looked at
_SWEEP_SECONDS = 1.0


@dataclass(slots=True)
class _Place:
    box: Box
    looked_at: float
    seen_at: float
    since: float  # something has been seen here

    @property
    def missed_for(self) -> float:
        return self.looked_at - self.seen_at

    @property
    def is_wanted(self) -> bool:
        """Whether to go on looking here. What stood here for long may only be hidden."""
        stood = self.seen_at - self.since >= tunables().stationary
        return self.missed_for < (HIDDEN_SECONDS if stood else _MEMORY_SECONDS)


class RegionSearch:
    """Chooses tiles: around small objects, then small movements, and else in a slow sweep."""

    def __init__(self, frame: Size, model: Size, budget: int) -> None:
        self.frame_size, self._model, self._budget = frame, model, budget
        self._shrink = max(frame[0] / model[0], frame[1] / model[1])
        self._places: list[_Place] = []
        self._earlier: Pixels | None = None
        self._sweep = itertools.cycle(list(tiles_for(frame, model)))
        self._swept_at = -math.inf
        self._turn = 0

    def expect(self, boxes: Iterable[Box], now: float) -> None:
        """Look first at these places, where things stood before a restart."""
        small = filter(self._is_small, boxes)
        self._places += [_Place(box, now, now, now - tunables().stationary) for box in small]

    def choose(self, frame: Frame, large: Sequence[Detection]) -> list[Window]:
        """The tiles for this frame. `large` is what the look at the whole frame is sure of."""
        now = frame.media_time
        places = sorted(self._places, key=lambda place: place.looked_at)
        known = [place.box for place in places if place.missed_for < _MEMORY_SECONDS]
        due = (place.box for place in places if now - place.looked_at >= _SWEEP_SECONDS)
        explained = [each.box for each in large if not self._is_small(each.box)]
        moving = [box for box in self._movements(frame) if not _inside_any(box, explained)]
        self._turn += 1
        if moving:  # so that a restless bush cannot take every turn
            moving = moving[self._turn % len(moving) :] + moving[: self._turn % len(moving)]
        wishes = moving + known if self._turn % 4 == 0 else known + moving
        wishes += [box for box in due if box not in known]
        tiles: list[Window] = []
        while wishes and len(tiles) < self._budget:
            tiles.append(self._around(wishes))
            wishes = [box for box in wishes[1:] if not _inside_any(box, tiles)]
        if len(tiles) < self._budget and now - self._swept_at >= _SWEEP_SECONDS:
            tiles.append(next(self._sweep))
            self._swept_at = now
        return tiles

    def remember(self, found: Sequence[Detection], tiles: Sequence[Window], now: float) -> None:
        """Note where small objects are. `found` is all that is worth following in this frame."""
        boxes = [each.box for each in found if self._is_small(each.box)]
        for place in self._places:
            if _inside_any(place.box, tiles):
                place.looked_at = now
        missed = [p for p in self._places if p.is_wanted and not _inside_any(p.box, boxes)]
        seen = []
        for box in boxes:
            earlier = (place.since for place in self._places if _inside_any(place.box, [box]))
            seen.append(_Place(box, now, now, min(earlier, default=now)))
        self._places = [*seen, *missed][:_MOST_BLOBS]

    def _is_small(self, box: Box) -> bool:
        return max(box[2] - box[0], box[3] - box[1]) < _SMALL * self._shrink

    def _movements(self, frame: Frame) -> list[Box]:
        scale = min(_MOTION_WIDTH / max(frame.size), 1)
        now = cv2.blur(frame.resized(at_most(frame.size, _MOTION_WIDTH), grey=True), (3, 3))
        earlier, self._earlier = self._earlier, now
        if earlier is None:
            return []
        moved = (cv2.absdiff(now, earlier) > _MOTION_LEVELS).view(np.uint8)
        joined = cv2.morphologyEx(moved, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
        contours, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        blobs = sorted(map(cv2.boundingRect, contours), key=lambda blob: -blob[2] * blob[3])
        boxes = (
            (x / scale, y / scale, (x + width) / scale, (y + height) / scale)
            for x, y, width, height in blobs[:_MOST_BLOBS]
            if width * height >= _LEAST_MOTION
        )
        return [box for box in boxes if self._is_small(box)]

    def _around(self, wishes: Sequence[Box]) -> Window:
        """A tile that suits the first wish, placed to hold as many of the others as it can."""
        held = np.array(wishes[0])
        zoom = max(float((held[2:] - held[:2]).max()) / _WANTED, 1 / _MOST_ZOOM)
        size = np.minimum(np.multiply(self._model, zoom).round(), self.frame_size)
        for box in wishes[1:]:
            both = np.concatenate([np.minimum(held[:2], box[:2]), np.maximum(held[2:], box[2:])])
            if (both[2:] - both[:2] < 0.9 * size).all():
                held = both
        corner = ((held[:2] + held[2:] - size) / 2).clip(0, self.frame_size - size).round()
        left, top, right, bottom = np.concatenate([corner, corner + size]).astype(int).tolist()
        return left, top, right, bottom


def _inside_any(box: Box, areas: Sequence[Box]) -> bool:
    """Whether the box's centre lies in one of the areas."""
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in areas)
