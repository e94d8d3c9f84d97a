"""Tells something that moves from other changes: rain, specks, a fault, and light that fades in."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.vision.frame_difference import distance, gain_between, grey, square

# Sizes are in pixels of a thumbnail.
_STEP = square(7)  # no streak is as wide, and nothing narrow goes further in a frame
_SHOWER_STREAKS, _SHOWER_SECONDS = 3, 5.0
_MARGIN = 4  # in which a jolt leaves specks
_SHOWER_RUN = 3  # changes in one place. Two streaks that meet make two
_SAME_PATTERN = 0.75  # a correlation
_KEPT_TEXTURE, _LEAST_TEXTURE = 0.8, 0.015  # a share; and a contrast, of the brightness
_NOT_RESTORED = 0.75  # the least share of a fade's changes that do not go back to how it was
_FADE_SECONDS = 3.0  # after so long without a change, the next one is no part of the same fade


def largest_patch(mask: Pixels) -> int:
    """The most set pixels that lie close together."""
    _, patches = cv2.connectedComponents(cv2.dilate(mask, _STEP))
    return int(np.bincount(patches[mask > 0], minlength=1).max())


class _Change(NamedTuple):
    before: Pixels  # the thumbnail
    brighter: Pixels  # a mask
    runs: Pixels  # for each pixel, how many lasting changes in a row there have been near it


class Streaks:
    """Rain, snow and insects: bright, and somewhere else in every frame."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._earlier: _Change | None = None
        self._shower_until = -math.inf

    def removed_from(self, mask: Pixels, before: Pixels, after: Pixels, now: float) -> Pixels:
        """The mask of the changes between two thumbnails, without the streaks."""
        earlier = self._earlier
        if earlier is None or earlier.before.shape != before.shape:
            earlier = _Change(before, np.zeros_like(mask), np.zeros_like(mask))
        oldest, middle = (each * gain_between(each, after) for each in (earlier.before, before))
        # A streak is never in the darker of two frames.
        darker = distance(cv2.min(oldest, middle), cv2.min(middle, after))
        lasting: Pixels = mask & (darker > self._threshold)
        brighter: Pixels = mask & (grey(after) > grey(middle) + self._threshold)
        again = brighter & cv2.dilate(earlier.brighter, _STEP)
        if _is_scattered(brighter & (cv2.dilate(lasting | again, _STEP) == 0)):
            self._shower_until = now + _SHOWER_SECONDS
        solid = cv2.morphologyEx(lasting, cv2.MORPH_OPEN, square(3))
        runs = solid * (cv2.dilate(earlier.runs, _STEP, iterations=2).clip(max=_SHOWER_RUN) + 1)
        self._earlier = _Change(before, brighter, runs)
        if now < self._shower_until:  # in which one streak often falls where another was
            real = (runs >= _SHOWER_RUN).view(np.uint8)
        else:
            real = lasting | again | cv2.morphologyEx(mask, cv2.MORPH_OPEN, _STEP)
        return cv2.bitwise_and(mask, cv2.dilate(real, _STEP))


def _is_scattered(mask: Pixels) -> bool:
    """Whether there are several separate things, and far apart."""
    inner = np.zeros_like(mask)
    inner[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] = mask[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    count, _ = cv2.connectedComponents(cv2.dilate(inner, _STEP))
    return count > _SHOWER_STREAKS and cv2.boundingRect(inner)[2] > mask.shape[1] / 2


class Fade:
    """Light that comes or goes, such as the sun's with its hard shadows.

    It changes the same pixels in the same proportions frame after frame, or else it leaves the
    texture of what it falls on. So does something that creeps, but only for a pixel or two.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._first: tuple[Pixels, Pixels] | None = None  # a mask, and the pattern of its change
        self._original: Pixels | None = None  # the thumbnail before the changes began
        self._changed_at = -math.inf

    def explains(self, mask: Pixels, before: Pixels, after: Pixels, now: float) -> bool:
        """Whether the changes between two thumbnails, which the mask shows, are of this kind."""
        is_new = now - self._changed_at > _FADE_SECONDS
        if is_new or self._original is None or self._original.shape != after.shape:
            self._first, self._original = None, before
        self._changed_at = now
        if self._repeats(mask, after - before * gain_between(before, after)):
            return True
        original = self._original * gain_between(self._original, after)
        where = (mask > 0) & (distance(original, after) > self._threshold)
        if where.sum() < _NOT_RESTORED * mask.sum():  # something has passed, if only behind a fence
            return False
        old, new = _texture(original)[where], _texture(after)[where]
        plainer = min(old @ old, new @ new)  # the other has the edges of the shadows too
        return bool(plainer > len(old) * _LEAST_TEXTURE**2 and old @ new > _KEPT_TEXTURE * plainer)

    def _repeats(self, mask: Pixels, change: Pixels) -> bool:
        pattern = change - cv2.blur(change, (15, 15))
        if self._first:
            first_mask, first = self._first
            # Over this change alone too, lest a larger one drown it.
            if all(_are_alike(first[at > 0], pattern[at > 0]) for at in (mask | first_mask, mask)):
                return True
        self._first = mask, pattern
        return False


def _are_alike(one: Pixels, other: Pixels) -> bool:
    """Whether one pattern is a multiple of the other, be that a negative one."""
    product = abs(np.vdot(one, other))
    return bool(product > _SAME_PATTERN * np.linalg.norm(one) * np.linalg.norm(other))


def _texture(picture: Pixels) -> Pixels:
    """Fine contrast, which is the same in any light."""
    levels = cv2.log(grey(picture) + 8)
    return levels - cv2.blur(levels, (3, 3))
