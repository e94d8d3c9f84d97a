"""Speed over the ground, from a rectangle of known size in the picture."""

from __future__ import annotations

import statistics
from collections import deque
from functools import cached_property
from typing import Annotated, Any, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from lensflow.core.detection import Box, Point
from lensflow.core.frame import Size
from lensflow.schema.validation import Section
from lensflow.steps.options import Area
from lensflow.vision.regions import bottom_centre

_WINDOW_SECONDS, _LEAST_SECONDS, _LEAST_PLACES = 1.2, 0.3, 3
_EDGE = 2  # pixels from the frame's, within which a box is cut off and its foot is not known
_KM_AN_HOUR = 3.6

_Metres = Annotated[float, Field(gt=0, le=10_000)]


class Ground(Section):
    points: Area
    """The four corners of a rectangle on flat ground, in fractions of the frame."""
    width: _Metres
    """Metres from the first corner to the second."""
    length: _Metres
    """Metres from the second corner to the third."""

    @model_validator(mode="after")
    def _a_rectangle(self) -> Self:
        if len(self.points) != 4 or not cv2.isContourConvex(np.array(self.points, np.float32)):
            raise ValueError("give the four corners of a rectangle on the ground, going around it")
        return self


class GroundPlane:
    def __init__(self, ground: Ground) -> None:
        self._corners = np.array(ground.points, np.float32)
        self._metres = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (ground.width, ground.length)

    @cached_property
    def _homography(self) -> Any:
        return cv2.getPerspectiveTransform(self._corners, self._metres.astype(np.float32))

    def place_of(self, box: Box, frame: Size) -> Point | None:
        """In metres. None unless it is seen to stand inside the rectangle."""
        x, y = np.divide(bottom_centre(box), frame).tolist()
        cut_off = min(box[0], frame[0] - box[2], frame[1] - box[3]) < _EDGE
        if cut_off or cv2.pointPolygonTest(self._corners, (x, y), False) < 0:
            return None
        across, along, scale = self._homography @ (x, y, 1)
        return across / scale, along / scale


class Speedometer:
    """One object's speed in km/h: the slope of a line fitted to its places of the last second."""

    def __init__(self) -> None:
        self._places: deque[tuple[float, Point]] = deque()
        self._speeds: deque[float] = deque(maxlen=500)
        self._measured_at = 0.0

    def add(self, place: Point, now: float) -> None:
        self._places.append((now, place))
        while now - self._places[0][0] > _WINDOW_SECONDS and len(self._places) > _LEAST_PLACES:
            self._places.popleft()
        if len(self._places) >= _LEAST_PLACES and now - self._places[0][0] >= _LEAST_SECONDS:
            times, places = zip(*self._places, strict=True)
            velocity = np.polyfit(np.subtract(times, now), places, 1)[0]
            self._speeds.append(_KM_AN_HOUR * float(np.hypot(*velocity)))
            self._measured_at = now

    def current(self, now: float) -> float | None:
        is_fresh = self._speeds and now - self._measured_at < _WINDOW_SECONDS
        return round(self._speeds[-1], 1) if is_fresh else None

    def median(self) -> float | None:
        return round(statistics.median(self._speeds), 1) if self._speeds else None
