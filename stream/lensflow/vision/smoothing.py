"""Temporal smoothing of crops and scores, which does not lag behind real motion."""

from __future__ import annotations

import math
from typing import TypeVar

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats
from lensflow.vision.preprocess import Square

S = TypeVar("S", bound=Square)

# What a detector's noise amounts to: shift as a share of the side, zoom, and turn in radians.
_SHIFT, _ZOOM, _TURN = 0.025, 0.08, 0.08
_SETTLING_SECONDS = 2.0
_POINT_SECONDS = 0.15  # the memory of a landmark that hardly moves

_MEMORY_SECONDS = 0.25
_THUMBNAIL_SIDE = 64  # the least pixels a side
_MAX_NOISE, _CHANGE = 2.0, 7.0  # grey levels
_MEAN, _NEIGHBOURS = np.full((1, 3), 1 / 3), np.ones((3, 3), np.uint8)


def smooth_alignment(last: S, seen: S, seconds: float, noise: float = 1) -> S:
    """Move the last alignment towards the one just detected.

    A difference within the detector's noise is all but ignored, and a large one is followed.
    `noise` is for a steadier source than a detector, as a share of that one's.
    """

    def gain(size: float) -> float:
        size /= noise
        return max(size**4 / (1 + size**4), min(seconds / _SETTLING_SECONDS, 1))

    shift = gain(math.dist((last.x, last.y), (seen.x, seen.y)) / last.side / _SHIFT)
    zoom, turn = math.log(seen.side / last.side), math.remainder(seen.angle - last.angle, math.tau)
    return type(seen)(
        x=last.x + shift * (seen.x - last.x),
        y=last.y + shift * (seen.y - last.y),
        side=last.side * math.exp(zoom * gain(zoom / _ZOOM)),
        angle=last.angle + turn * gain(turn / _TURN),
    )


def smooth_points(last: Floats, seen: Floats, noise: float, seconds: float) -> Floats:
    """Move (n, 3) landmarks towards those just seen. `noise` is theirs, in pixels.

    A point follows at once if it has really moved, or if they all have.
    """
    change = seen - last
    squares = np.square(change[:, 0]) + np.square(change[:, 1])
    evidence = np.square(np.maximum(squares / 4, squares.mean()) / noise**2)
    gain = np.maximum(evidence / (1 + evidence), -math.expm1(-seconds / _POINT_SECONDS))
    smooth: Floats = last + change * gain[:, None]
    return smooth


def crop_thumbnail(crop: Pixels, least: int = _THUMBNAIL_SIDE) -> Floats:
    """Downscale a crop to average out its noise, for comparing with another."""
    # Halving is several times as fast as any other step.
    while min(crop.shape[:2]) >= 2 * least:
        crop = cv2.resize(crop, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return crop.astype("f")


def looks_the_same(one: Floats, other: Floats, tolerance: float = 0) -> bool:
    """Whether two crop thumbnails differ too little, everywhere, to change a model's output.

    A `tolerance`, in grey levels, lets more pass.
    """
    return bool(_change(one, other).max() < max(_CHANGE, tolerance))


def shifted_back(before: Pixels, after: Pixels) -> tuple[tuple[float, float], Pixels]:
    """How far the middle of a grey thumbnail has moved, and the later one with that undone."""
    height, width = before.shape
    middle, window = np.array([[width / 2, height / 2]], "f"), (width // 2 + 1, height // 2 + 1)
    moved = cv2.calcOpticalFlowPyrLK(before, after, middle, middle.copy(), None, None, window, 0)[0]
    x, y = (moved - middle)[0].tolist()
    return (x, y), cv2.getRectSubPix(
        after, (width, height), ((width - 1) / 2 + x, (height - 1) / 2 + y)
    )


def _change(one: Floats, other: Floats) -> Floats:
    return cv2.blur(cv2.transform(cv2.absdiff(one, other), _MEAN), (3, 3))


class ScoreSmoother:
    """Averages each cell's scores over time, but only for as long as its pixels stay the same.
    So a blink, a word or a quick turn shows at once, and leaves no trail."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats] | None = None  # the scores, and the picture they are of

    def blend(self, scores: Floats, picture: Floats, seconds: float) -> Floats:
        """Blend new scores into the running average. `picture` is a thumbnail of the crop."""
        if len(picture) > scores.shape[1]:
            picture = cv2.resize(picture, scores.shape[:0:-1], interpolation=cv2.INTER_AREA)
        if self._last is not None:
            old_scores, old_picture = self._last
            change = _change(picture, old_picture)
            sample = np.sort(change[::4, ::4], axis=None)
            noise = min(float(sample[len(sample) // 2]), _MAX_NOISE)
            moved = (cv2.dilate(change, _NEIGHBOURS) - 2 * noise - 0.5) / _CHANGE
            fresh = moved.clip(-math.expm1(-seconds / _MEMORY_SECONDS), 1)
            scores = scores - old_scores
            scores *= cv2.resize(fresh, scores.shape[:0:-1])
            scores += old_scores
            picture = cv2.blendLinear(picture, old_picture, fresh, 1 - fresh)
        self._last = scores, picture
        return scores
