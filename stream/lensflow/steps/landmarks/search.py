"""Decides when and where a detector looks for hands or bodies that are not yet followed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import at_most
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.system.compute import compute
from lensflow.vision.preprocess import Square
from lensflow.vision.search_windows import Window, window_starts

_THUMBNAIL_SIDE = 48
_CHANGE, _LEAST_CHANGE = 0.4, 5  # of the picture's contrast; and in grey levels
_CLOSE_SIDE = 0.6  # of the frame's longer side
_CLOSE_SECONDS = 0.5  # between looks at one part of the frame, while something moves
_NEAR = 6  # sides of a lost subject
_IDLE_SECONDS = 1.0  # between looks at a still scene


def close_windows(frame: Size) -> list[Window]:
    """Overlapping squares that cover the frame, in which things look larger."""
    side = min(round(_CLOSE_SIDE * max(frame)), *frame) or 1
    corners = product(*(window_starts(length, side) for length in frame))
    return [(left, top, left + side, top + side) for left, top in corners]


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
        self, frame: Frame, followed: Sequence[Square], seconds: float
    ) -> list[Detection]:
        """What the detector finds, if it is due. `seconds` is the least time between looks."""
        now, windows = frame.media_time, close_windows(frame.size) if self._closely else []
        if frame.is_still or self._before is None:
            found = [await self._detect(frame, each) for each in (None, *windows)]
            self._before, self._whole_at, self._close_at = self._thumbnail(frame), now, now
            return [each for look in found for each in look]
        waited = now - self._whole_at + frame.timing.duration / 2
        if waited < seconds:
            return []
        thumbnail = self._thumbnail(frame)
        if not (waited >= _IDLE_SECONDS or self._moves(frame, thumbnail, followed)):
            return []
        self._before, self._whole_at = thumbnail, now
        found = [await self._detect(frame, None)]
        if windows and now - self._close_at >= _CLOSE_SECONDS:
            self._close_at, self._turn = now, self._turn + 1
            found.append(await self._detect(frame, windows[self._turn % len(windows)]))
        return [each for look in found for each in look]

    async def look_near(self, frame: Frame, square: Square) -> list[Detection]:
        """What the detector finds around the place where a subject was lost."""
        side = min(round(_NEAR * square.side), max(frame.size))
        left, top = (
            min(max(round(middle - side / 2), 0), max(length - side, 0))
            for middle, length in zip((square.x, square.y), frame.size, strict=True)
        )
        return await self._detect(frame, (left, top, left + side, top + side))

    async def _detect(self, frame: Frame, window: Window | None) -> list[Detection]:
        return await detect_in(self._runner, frame, window, self._min_score)

    def _thumbnail(self, frame: Frame) -> Pixels:
        return frame.resized(at_most(frame.size, _THUMBNAIL_SIDE), grey=True)

    def _moves(self, frame: Frame, thumbnail: Pixels, followed: Sequence[Square]) -> bool:
        """Whether anything has changed since the last look, away from what is followed."""
        assert self._before is not None
        change, scale = cv2.absdiff(thumbnail, self._before), len(thumbnail) / frame.height
        for each in followed:
            centre = round(each.x * scale), round(each.y * scale)
            cv2.circle(change, centre, round(each.side * scale / 2), (0,), cv2.FILLED)
        return bool(change.max() > max(_CHANGE * np.std(thumbnail), _LEAST_CHANGE))


async def detect_in(
    runner: Runner[Detector], frame: Frame, window: Box | None, min_score: float
) -> list[Detection]:
    """Run a detector on the frame, or on a part of it that begins inside it."""
    if window:
        tensors, transform = await compute(lambda: runner.model.prepare(frame.crop(window)))
        transform = transform.from_region(-window[0], -window[1], 1, 1)
    else:
        runner = await runner.for_frame(frame.size)
        tensors, transform = await compute(runner.model.prepare_frame, frame)
    outputs = await runner.queue.infer(tensors)
    return runner.model.decode(outputs, transform, frame.size, min_score)
