"""Follows the landmarks of one face, hand or body from frame to frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import shrunk
from lensflow.models.landmarks import LandmarkModel, Reading
from lensflow.models.loading import Runner
from lensflow.vision.preprocess import Square
from lensflow.vision.smoothing import shifted_back, smooth_alignment, smooth_points

_SURE, _DOUBTFUL = 0.5, 0.15  # scores. A doubtful one passes right after a sure one
_REST_SECONDS = 0.21  # for which a crop that looks the same goes unread
# The change that passes for none, as a share of the subject's contrast, since a dim eye's blink is
# a faint one: within one frame of a webcam, and over a longer time.
_TOLERANCE, _LATER_TOLERANCE, _ONE_FRAME = 0.55, 0.25, 0.05
_THUMBNAIL = 64, 64
_STALE_SECONDS = 0.5
_POOR_GUESS = 0.5
_CROP_NOISE = 0.2  # of a detector's
_VOTE_SECONDS = 0.3  # over which visibility is averaged


@dataclass(frozen=True, slots=True)
class _Look:
    """The latest run of the model."""

    square: Square
    reading: Reading  # in the crop's pixels
    thumbnail: Pixels  # of the crop, in grey
    media_time: float

    def carried_to(self, thumbnail: Pixels, now: float, crop: Size) -> Reading | None:
        """Its reading in a later crop, if that shows the subject only shifted."""
        if (age := now - self.media_time) >= _REST_SECONDS or self.reading.score < _SURE:
            return None
        scale = _THUMBNAIL[0] / crop[0]
        left, top, width, height = cv2.boundingRect(self.reading.points[:, :2] * scale)
        subject = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        if not (before := self.thumbnail[subject]).size:
            return None
        (x, y), after = shifted_back(self.thumbnail, thumbnail)
        change = cv2.blur(cv2.absdiff(before, after[subject]), (3, 3)).max()
        tolerance = _TOLERANCE if age < _ONE_FRAME else _LATER_TOLERANCE
        if change > tolerance * cv2.meanStdDev(before)[1].item():
            return None
        return replace(self.reading, points=self.reading.points + np.array([x, y, 0], "f") / scale)


class Follower:
    """Follows one subject. It crops around the last points, which are truer than any box."""

    def __init__(self, runner: Runner[LandmarkModel], *, steady: bool) -> None:
        self._runner, self._steady = runner, steady
        self._look: _Look | None = None
        self.reading: Reading | None = None  # smoothed. None once the subject is lost
        self.square = Square(x=0, y=0, side=1, angle=0)  # around the latest points that it had
        self.seen_at = -math.inf
        self.surprise = 0.0  # how far they were from where they were expected, as `_misfit` gives
        self.rested = False  # the model did not run on the latest frame

    async def follow(self, frame: Frame) -> Reading | None:
        """Look where the subject just was. None if it is not there."""
        last, look, seconds = self.reading, self._look, frame.media_time - self.seen_at
        self.reading = None
        if last is None or look is None or not 0 < seconds < _STALE_SECONDS:
            return None
        square = self.square
        if self._steady:
            square = smooth_alignment(look.square, square, seconds, _CROP_NOISE)
        seen = await self._read(frame, square, look)
        if seen is None:
            return None
        found = self._runner.model.square_by_points(seen.points)
        self.surprise = _misfit(square, found)
        if self.surprise > self._runner.model.most_surprise:
            return None
        self.reading = self._smoothed(last, seen, seconds)
        self.square, self.seen_at = found, frame.media_time
        return self.reading

    async def find(self, frame: Frame, guess: Square) -> Reading | None:
        """Begin anew from a guess. If that was a poor one, a first look only frames a second."""
        self.reading = None
        square_of, seen = self._runner.model.square_by_points, await self._read(frame, guess)
        if seen and (frame.is_still or _misfit(guess, square_of(seen.points)) > _POOR_GUESS):
            seen = await self._read(frame, square_of(seen.points))
        if seen:
            self.reading, self.square, self.seen_at = seen, square_of(seen.points), frame.media_time
        return seen

    def continue_as(self, other: Follower) -> None:
        """Go on from where another has found this one's lost subject."""
        self._look, self.rested = other._look, other.rested
        self.reading, self.square, self.seen_at = other.reading, other.square, other.seen_at

    async def _read(
        self, frame: Frame, square: Square, last: _Look | None = None
    ) -> Reading | None:
        model, now = self._runner.model, frame.media_time
        crop, transform = model.cut(frame.bgr, square)
        thumbnail = cv2.cvtColor(shrunk(crop, _THUMBNAIL), cv2.COLOR_BGR2GRAY)
        reading = last.carried_to(thumbnail, now, model.size) if last and self._steady else None
        self.rested = reading is not None
        if reading is None:
            reading = model.decode(await self._runner.queue.infer([crop[None]]))
            least = _DOUBTFUL if last and last.reading.score >= _SURE else _SURE
            if not (reading.score >= least and np.isfinite(reading.points).all()):
                return None
            self._look = _Look(square, reading, thumbnail, now)
        return reading.in_frame(transform)

    def _smoothed(self, last: Reading, seen: Reading, seconds: float) -> Reading:
        if not self._steady:
            return seen
        noise, gain = self._runner.model.noise, -math.expm1(-seconds / _VOTE_SECONDS)
        visibility = seen.visibility
        if visibility is not None and last.visibility is not None:
            visibility = last.visibility + gain * (visibility - last.visibility)
        points = smooth_points(last.points, seen.points, noise * self.square.side, seconds)
        return replace(seen, points=points, visibility=visibility)


def _misfit(guess: Square, found: Square) -> float:
    """The most that it is off: in sides, in the logarithm of its size, or in radians."""
    shift = math.dist((guess.x, guess.y), (found.x, found.y)) / found.side
    turn = math.remainder(guess.angle - found.angle, math.tau)
    return max(shift, abs(math.log(guess.side / found.side)), abs(turn))
