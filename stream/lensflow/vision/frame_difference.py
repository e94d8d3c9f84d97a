"""What has changed between two frames, once light and shaking are allowed for."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.detection import Box, Point
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import at_most
from lensflow.core.transform import Floats

SIDE = 160
_NEIGHBOURHOOD = (31, 31)  # light varies over more than this, and objects have edges within it
_FLOOR = 8  # keeps ratios sensible in the dark
_SATURATED = 248
_MAX_NOISE = 3.5  # levels, after the averaging that makes a thumbnail
_SPREAD_OF_A_JOLT = 0.15  # the least share of the frame over which its changes lie
_JOLTS = 0.08, 6.0  # pixels of a thumbnail
_LEAST_CORNERS = 8


def thumbnail(frame: Frame, side: int = SIDE) -> Pixels:
    """Downscale a frame to float32 colour. Grey would hide a red coat against a green hedge."""
    width, height = size = at_most(frame.size, side)
    # The last step averages, since aliasing would make a jolt of the camera look like motion.
    fine = min(2 * width, frame.width), min(2 * height, frame.height)
    small = cv2.resize(frame.resized(fine), size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (3, 3), 0).astype(np.float32)


def changed(before: Pixels, now: Pixels, threshold: float) -> Pixels:
    """A mask of the pixels that neither the light nor a jolt of the camera explains."""
    mask = _unexplained_by_light(before, now, threshold)
    _, _, width, height = cv2.boundingRect(mask)
    if width * height > _SPREAD_OF_A_JOLT * mask.size and (jolt := _jolt(before, now)) is not None:
        size = mask.shape[::-1]
        moved = cv2.warpAffine(
            before, jolt, size, now.copy(), cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT
        )
        mask &= _unexplained_by_light(moved.clip(0), now, threshold)
    return mask


def _jolt(before: Pixels, now: Pixels) -> Floats | None:
    """The small move that most of the picture has made, if it has made one."""
    first, second = (cv2.convertScaleAbs(grey(each)) for each in (before, now))
    corners = cv2.goodFeaturesToTrack(first, 40, 0.01, SIDE // 12)
    if corners is None or len(corners) < _LEAST_CORNERS:
        return None
    found, _, _ = cv2.calcOpticalFlowPyrLK(
        first, second, corners, corners.copy(), winSize=(11, 11), maxLevel=1
    )
    move, agreeing = cv2.estimateAffinePartial2D(corners, found, ransacReprojThreshold=0.25)
    if move is None or agreeing.mean() < 0.6:
        return None
    furthest = np.abs(cv2.transform(corners, move) - corners).max()
    return move if _JOLTS[0] < furthest < _JOLTS[1] else None


def gain_between(before: Pixels, now: Pixels) -> Floats:
    """The factor by which most of the picture has become brighter, for each colour."""
    return _medians((now[::4, ::4] + _FLOOR) / (before[::4, ::4] + _FLOOR))


def grey(picture: Pixels) -> Pixels:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def square(side: int) -> Pixels:
    """A kernel for dilating or opening a mask."""
    return np.ones((side, side), np.uint8)


def distance(one: Pixels, other: Pixels) -> Pixels:
    """For each pixel, the largest difference in any colour."""
    blue, green, red = cv2.split(cv2.absdiff(one, other))
    return cv2.max(cv2.max(blue, green), red)


def _unexplained_by_light(before: Pixels, now: Pixels, threshold: float) -> Pixels:
    """A mask of the changed pixels that no gain, offset or slow gradient of light explains."""
    mask = (distance(before, now) > threshold).view(np.uint8)
    if not len(places := np.flatnonzero(mask)):
        return mask
    gain, sample = gain_between(before, now), np.s_[::4, ::4]
    offset = _medians(now[sample] - before[sample])
    # With a ceiling, or something that fills most of the frame would pass for noise.
    misfit = np.abs(now[sample] + _FLOOR - (before[sample] + _FLOOR) * gain)
    noise = min(_medians(misfit).mean(), _MAX_NOISE)
    around = (cv2.blur(each, _NEIGHBOURHOOD) for each in (before, now))
    old, new, old_light, new_light = (
        each.reshape(-1, 3).take(places, 0) + _FLOOR for each in (before, now, *around)
    )
    guesses = [old * gain, old + offset, old * new_light / old_light]
    least = np.minimum(np.minimum.reduce(guesses), _SATURATED + _FLOOR)
    most = np.maximum(np.maximum.reduce(guesses), _FLOOR)
    most[old > _SATURATED + _FLOOR] = np.inf  # it may have been any amount brighter than white
    # The more the light has changed, the less exactly it is explained.
    allowed = max(threshold, 5 * noise) + 0.15 * np.abs(guesses[0] - old)
    blue, green, red = (np.maximum(least - new, new - most) > allowed).T
    mask.put(places, blue | green | red)
    return mask


def _medians(picture: Pixels) -> Floats:
    """Of each colour. Sorting takes a fraction of the time of NumPy's own median."""
    colours = np.sort(picture.reshape(-1, 3).T.copy())
    return colours[:, colours.shape[1] // 2]


def blank_out(mask: Pixels, areas: Sequence[Sequence[Point]]) -> None:
    """Clear areas of the mask, in place. They are polygons in fractions of the frame."""
    for area in areas:
        cv2.fillPoly(mask, [np.round(np.multiply(area, mask.shape[::-1])).astype(np.int32)], 0)


def extent(mask: Pixels, frame: Size) -> Box:
    """The bounding box of the mask's set pixels, in frame pixels."""
    left, top, width, height = cv2.boundingRect(mask)
    x, y = frame[0] / mask.shape[1], frame[1] / mask.shape[0]
    return left * x, top * y, (left + width) * x, (top + height) * y
