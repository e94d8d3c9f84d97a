"""Learns the places that always change, such as a printed clock, leaves, a fire or a screen.

Such a place is not blanked out. It has a usual look and a usual spread around that, and whatever
lies beyond the spread is still a change. A road always changes too, but its changes go somewhere,
so it gets no allowance at all.
"""

from __future__ import annotations

import math
from collections import deque

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import at_most
from lensflow.vision.frame_difference import SIDE, distance, gain_between, grey, square

# Sizes are in pixels of a thumbnail of SIDE.
_PERIOD_SECONDS = 1.25  # long enough that a clock ticks in each
_PERIODS = 40  # of memory. A place is restless if it has changed in half of them
_FIRST_PERIODS = 7  # which show what was there all along. What comes later is learnt slowly
_REACH, _FRINGE = square(5), square(17)  # of a change; and of a gust, beyond the restless place
_TICK_SECONDS, _TICK_LEVELS = 0.7, 8  # the least pause before a tick, and its least sudden change
_TICK_HEIGHT = 0.15  # of the picture, at most
_BLINK_PIXELS = 30  # of a colon or a lamp, at most
_LINE = np.ones((3, SIDE), np.uint8)  # of text, in which one digit carries over into the others

_SMOOTHING = (5, 5)  # over which leaves and digits change places, but hardly change their mean
_SAMPLES = 15
_LONGEST_SPACING = 3.618  # seconds between samples; out of step with whatever blinks
_LEAST_ALLOWANCE, _SPREADS = 14, 4.0  # levels, and multiples of the usual spread
_FIRST_ALLOWANCE = 60  # levels, for one sample. It shrinks as more of them show the spread

_FLOW_SECONDS = 20.0  # of memory
_FLOW_WEIGHT = 0.01  # of one frame
_FAINT_FLOW = 50  # in squared levels. Beyond it, a bold passer-by counts no more than a pale one
# Traffic has this share of its movement in one direction, and this much more than one passer-by.
_ONE_WAY, _LEAST_FLOW = 0.3, 0.02


class Scenery:
    """What one fixed camera usually sees. Give it that camera's thumbnails in their order."""

    def __init__(self, frame_size: Size, now: float) -> None:
        self.frame_size = frame_size
        self._size = at_most(frame_size, SIDE)
        self._activity = _Activity(self._size, now)
        self._look, self._traffic = _UsualLook(now), _Traffic(self._size, now)
        self._previous: tuple[Pixels, float] | None = None  # a thumbnail, and its time
        self._departures: Pixels = np.zeros(self._size[::-1], np.uint8)  # from the usual look
        self._was_still = self._was_calm = True  # that thumbnail; and the same but for scenery

    def usual_part(self, mask: Pixels, picture: Pixels, now: float) -> Pixels:
        """Learn from a thumbnail and the mask of its changes. Return those that are scenery."""
        self._activity.advance(now)
        usual, is_still = mask, not mask.any()
        if not is_still:
            changes = np.sign(cv2.resize(mask * 255, self._size, interpolation=cv2.INTER_AREA))
            explained = self._explained(changes, mask, picture, now)
            others = changes > explained
            if self._was_calm and others.any():  # for one frame only: what goes on is no digit
                line = cv2.dilate(cv2.min(changes, explained), _LINE)
                explained = explained if (others > line).any() else explained | line
            usual = mask & cv2.resize(explained, mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        self._was_still, self._was_calm = is_still, is_still or not others.any()
        self._previous = picture, now
        if self._look.wants_sample(now):
            self._look.add(self._smoothed(picture), now)
        return usual

    def _explained(self, changes: Pixels, mask: Pixels, picture: Pixels, now: float) -> Pixels:
        """Where changes are of no account in this frame. `mask` has them at the picture's size."""
        restless, smoothed = self._activity.restless_with(changes), self._smoothed(picture)
        self._traffic.add(smoothed, now)
        before, then = self._previous or (picture, now)
        is_sudden = cv2.mean(distance(before, picture), mask)[0] > _TICK_LEVELS
        is_low = cv2.boundingRect(mask)[3] < _TICK_HEIGHT * len(mask)
        is_tick = is_sudden and self._was_still and is_low
        traffic = np.zeros_like(changes)
        if self._activity.is_settled:
            restless = restless > (traffic := self._traffic.places())
        # So early, a crowd or someone close by cannot be told from leaves. Where frames are rare,
        # a tick cannot be told either.
        elif not (is_tick or (is_sudden and now - then > _TICK_SECONDS)):
            return np.zeros_like(changes)
        if not (restless & changes).any():
            return np.zeros_like(changes)
        near: Pixels = (cv2.dilate(restless.view(np.uint8), _FRINGE) > traffic).view(np.uint8)
        if is_tick and changes.sum() < _BLINK_PIXELS:  # it has two looks, and so no usual one
            return near
        # Going back to the usual look is a change too, unless it is a streak of rain that goes.
        earlier = cv2.morphologyEx(self._departures, cv2.MORPH_OPEN, square(9))
        self._departures = self._look.departures(smoothed)
        usual: Pixels = (near > (earlier | self._departures)).view(np.uint8)
        return usual

    def _smoothed(self, picture: Pixels) -> Pixels:
        return cv2.blur(cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA), _SMOOTHING)


class _Activity:
    """How much of the time each place changes."""

    def __init__(self, size: Size, now: float) -> None:
        self._periods, self._period_began_at = 1, now
        self._changed = np.zeros(size[::-1], np.uint8)  # in this period
        self._share = np.zeros(size[::-1], np.float32)  # of the earlier periods

    @property
    def is_settled(self) -> bool:
        return self._periods == _PERIODS

    def advance(self, now: float) -> None:
        if now - self._period_began_at >= _PERIOD_SECONDS:
            self._share, self._period_began_at = self._share_so_far(), now
            self._periods = self._periods + 1 if self._periods < _FIRST_PERIODS else _PERIODS
            self._changed[:] = 0

    def restless_with(self, changes: Pixels) -> Pixels:
        """Count a mask of changes, and return the mask of restless places."""
        self._changed |= cv2.dilate(changes, _REACH)
        return (self._share_so_far() >= 0.5).view(np.uint8)

    def _share_so_far(self) -> Pixels:
        share: Pixels = self._share + (self._changed - self._share) / self._periods
        return share


class _UsualLook:
    """Each place's median over the last minute, and its median distance from that."""

    def __init__(self, now: float) -> None:
        self._began_at = self._sample_due = now
        self._samples: deque[Pixels] = deque(maxlen=_SAMPLES)
        self._summary: tuple[Pixels, Pixels] | None = None  # the look, and the allowance

    def wants_sample(self, now: float) -> bool:
        return now >= self._sample_due

    def add(self, picture: Pixels, now: float) -> None:
        # Samples are close together at first, so that there is soon something to go by.
        self._sample_due = now + min((now - self._began_at) / 7, _LONGEST_SPACING)
        self._samples.append(picture)
        self._summary = None

    def departures(self, picture: Pixels) -> Pixels:
        """A mask of what is beyond the usual spread, and more than a speck."""
        if self._summary is None:  # only now, since most scenes have no restless place
            samples = [each * gain_between(each, self._samples[-1]) for each in self._samples]
            look = _median(samples)
            spread = cv2.dilate(_median([distance(each, look) for each in samples]), _REACH)
            least = max(_LEAST_ALLOWANCE, _FIRST_ALLOWANCE / math.sqrt(len(samples)))
            self._summary = look, least + _SPREADS * spread
        look, allowance = self._summary
        beyond = distance(picture * gain_between(picture, look), look) > allowance
        return cv2.morphologyEx(beyond.view(np.uint8), cv2.MORPH_OPEN, square(3))


class _Traffic:
    """Where changes keep going one way. Whatever sways or flickers goes as far back as forth."""

    def __init__(self, size: Size, now: float) -> None:
        self._time = now
        self._picture: Pixels | None = None
        self._change = np.zeros(size[::-1], np.float32)
        self._flows = np.zeros((3, *size[::-1]), np.float32)  # across, down, and in any direction

    def add(self, picture: Pixels, now: float) -> None:
        before, self._picture = self._picture, grey(picture)
        if before is None:
            return
        # It follows the changes and not the picture, to leave out the texture of the ground.
        earlier, self._change = self._change, self._picture - before
        both, growth = self._change + earlier, self._change - earlier
        across, down = (growth * cv2.Sobel(both, -1, *axis) for axis in ((1, 0), (0, 1)))
        total = cv2.magnitude(across, down)
        self._flows *= math.exp((self._time - now) / _FLOW_SECONDS)
        self._flows += np.array((across, down, total)) * (_FLOW_WEIGHT / (total + _FAINT_FLOW))
        self._time = now

    def places(self) -> Pixels:
        across, down, total = (cv2.blur(each, (15, 15)) for each in self._flows)
        return (cv2.magnitude(across, down) > _ONE_WAY * total + _LEAST_FLOW).view(np.uint8)


def _median(pictures: list[Pixels]) -> Pixels:
    """Of each pixel. Sorting whole pictures against each other is quicker than NumPy's way."""
    ordered, middle = list(pictures), len(pictures) // 2
    for start in range(middle + 1):
        for index in range(len(ordered) - 1, start, -1):
            pair = ordered[index - 1 : index + 1]
            ordered[index - 1 : index + 1] = np.minimum(*pair), np.maximum(*pair)
    return ordered[middle]
