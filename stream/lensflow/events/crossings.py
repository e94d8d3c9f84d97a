"""One object's dealings with one zone or one line.

Boxes jitter, so a boundary has a margin, and only coming out on its other side counts.
"""

from __future__ import annotations

import math
from typing import Literal

from lensflow.core.detection import Box, Point
from lensflow.core.frame import Size
from lensflow.vision.regions import LineSegment, Polygon

_LEAVING_SECONDS = 0.35  # legs that are hidden for a moment move the box's foot


def margin_for(box: Box, frame: Size) -> float:
    """In pixels. Large boxes jitter more."""
    size = math.sqrt(max((box[2] - box[0]) * (box[3] - box[1]), 0))
    return min(max(0.15 * size, 0.02 * min(frame)), 0.04 * min(frame))


class ZoneVisit:
    def __init__(self, dwell: float) -> None:
        self.inside = False  # as reported
        self.seconds = 0.0  # the length of this stay, or of the one just ended
        self.entries = 0
        self._dwell = dwell
        self._came_at: float | None = None
        self._out_since: float | None = None

    def resume(self, seconds: float, now: float) -> None:
        """Go on with a stay that has been reported, and has lasted so long."""
        self.inside, self.seconds, self._came_at = True, seconds, now - seconds

    def prolong(self, now: float) -> None:
        """The object is hidden where it was last seen."""
        if self.inside and self._came_at is not None and self._out_since is None:
            self.seconds = now - self._came_at

    def update(self, zone: Polygon, point: Point, margin: float, now: float) -> bool:
        """Whether `inside` has changed."""
        depth, was_inside = zone.depth(point), self.inside
        if depth < -margin:
            self._out_since = now if self._out_since is None else self._out_since
            if not self.inside or now - self._out_since >= _LEAVING_SECONDS:
                self.inside, self._came_at = False, None
        else:
            self._out_since = None
            if self._came_at is None and depth > min(margin, zone.thickness / 3):
                self._came_at = now
            if self._came_at is not None:
                self.seconds = now - self._came_at
                self.inside = self.seconds >= self._dwell
        self.entries += self.inside and not was_inside
        return self.inside != was_inside


class LinePassage:
    def __init__(self) -> None:
        self._side = 0  # the last side that it was clearly on: 1 is right, -1 left
        self._previous: tuple[float, float] | None = None
        self._within_ends = False  # where it last went over, be that only by jitter

    def update(self, line: LineSegment, point: Point, margin: float) -> Literal["in", "out"] | None:
        along, across = here = line.locate(point)
        if self._previous and (self._previous[1] > 0) != (across > 0):
            share = self._previous[1] / (self._previous[1] - across)
            self._within_ends = 0 <= self._previous[0] + share * (along - self._previous[0]) <= 1
        self._previous = here
        if abs(across) <= margin:
            return None
        before, self._side = self._side, 1 if across > 0 else -1
        if before == -self._side and self._within_ends:
            return "in" if across > 0 else "out"
        return None
