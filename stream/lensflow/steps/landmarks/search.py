"""Decides when and where a detector looks for hands or bodies that are not yet followed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from lensflow.core.detection import Box, Detection, Point
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import at_most
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.system.compute import compute
from lensflow.vision.preprocess import Square
from lensflow.vision.search_windows import Window

_THUMBNAIL_SIDE = 48
_CHANGE, _LEAST_CHANGE = 0.4, 5  # of the picture's contrast; and in grey levels
_CLOSE_SIDE = 0.6  # of the frame's
_CLOSE_SECONDS = 0.5  # between looks at one part of the frame, while something moves
_NEAR = 5  # sides of a lost subject
_IDLE_SECONDS = 1.0  # between looks at a still scene


def close_windows(frame: Size) -> list[Window]:
    """The frame's four corners, which overlap, and in which things look larger."""
    width, height = (math.ceil(_CLOSE_SIDE * length) for length in frame)
    corners = product((0, frame[0] - width), (0, frame[1] - height))
    return [(left, top, left + width, top + height) for left, top in corners]


class Search:
    """Looks at the whole frame when something moves that is not followed, and if `closely`,
    now and then at a part of it, for what is too small for that."""

    def __init__(self, runner: Runner[Detector], min_score: float, *, closely: bool) -> None:
        self._closely = closely
        self._runner, self._min_score = runner, min_score
        self._before: Pixels | None = None
        self._whole_at = self._close_at = -math.inf
        self._turn = 0

    async def look(
        self, frame: Frame, followed: Sequence[Square], seconds: float | None
    ) -> list[Detection]:
        """What the detector finds, if it is due.

        `seconds` is the least time between looks. With None it is due, even if nothing has moved.
        """
        now = frame.media_time
        waited = now - self._whole_at + frame.timing.duration / 2
        if seconds is not None and waited < seconds:
            return []
        thumbnail = frame.resized(at_most(frame.size, _THUMBNAIL_SIDE), grey=True)
        windows = close_windows(frame.size) if self._closely else []
        if self._before is None:
            windows = windows if frame.is_still else []
        else:
            place = _movement(self._before, thumbnail, frame.height, followed)
            if place is None and seconds is not None and waited < _IDLE_SECONDS:
                return []
            is_due = windows and now - self._close_at >= _CLOSE_SECONDS
            windows = [self._next_window(windows, place)] if is_due else []
        self._before, self._whole_at = thumbnail, now
        self._close_at = now if windows else self._close_at
        looks = [await self._detect(frame, each) for each in (None, *windows)]
        return [each for look in looks for each in look]

    async def look_near(self, frame: Frame, square: Square) -> list[Detection]:
        """What the detector finds around the place where a subject was lost."""
        share = min(_NEAR * square.side / min(frame.size), 1)
        width, height = (math.ceil(share * length) for length in frame.size)
        left = min(max(round(square.x - width / 2), 0), frame.width - width)
        top = min(max(round(square.y - height / 2), 0), frame.height - height)
        return await self._detect(frame, (left, top, left + width, top + height))

    async def _detect(self, frame: Frame, window: Window | None) -> list[Detection]:
        runner = await self._runner.for_frame(frame.size)
        return await detect_in(runner, frame, window, self._min_score)

    def _next_window(self, windows: Sequence[Window], place: Point | None) -> Window:
        """By turns the one with the movement and each of them, or a screen would get every look."""
        self._turn += 1
        if place and self._turn % 2:
            return min(windows, key=lambda w: math.dist(place, np.add(w[:2], w[2:]) / 2))
        return windows[self._turn // 2 % len(windows)]


def _movement(
    before: Pixels, after: Pixels, height: int, followed: Sequence[Square]
) -> Point | None:
    """Where thumbnails of a frame of that height differ most, away from what is followed."""
    change, scale = cv2.absdiff(after, before), len(after) / height
    for each in followed:
        centre = round(each.x * scale), round(each.y * scale)
        cv2.circle(change, centre, round(each.side * scale / 2), (0,), cv2.FILLED)
    _, most, _, (x, y) = cv2.minMaxLoc(change)
    least = max(_CHANGE * cv2.meanStdDev(after)[1].item(), _LEAST_CHANGE)
    return (x / scale, y / scale) if most > least else None


async def detect_in(
    runner: Runner[Detector], frame: Frame, window: Box | None, min_score: float
) -> list[Detection]:
    """Run a detector on the frame, or on a part of it that begins inside it."""
    if window:
        tensors, transform = await compute(lambda: runner.model.prepare(frame.crop(window)))
        transform = transform.from_region(-window[0], -window[1], 1, 1)
    else:
        tensors, transform = await compute(runner.model.prepare_frame, frame)
    outputs = await runner.queue.infer(tensors)
    return runner.model.decode(outputs, transform, frame.size, min_score)
