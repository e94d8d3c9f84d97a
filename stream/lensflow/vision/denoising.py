"""Taking a sensor's noise out of a video: over time where it rests, and in space where it moves."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.picture import shrunk
from lensflow.core.transform import Floats

_CELL = 4  # pixels a side, over which a change is told from noise
_LEAST_SHARE = 0.12  # of a new frame in the average
_AROUND = np.ones((3, 3), np.uint8)


class Denoiser:
    """Give it the arrays of a video's pictures, in their order."""

    def __init__(self) -> None:
        self._average: list[Floats] = []
        self._share: Floats = np.ones((1, 1), np.float32)  # for each cell, of the latest frame

    def __call__(self, arrays: Sequence[Pixels], amount: float) -> list[Floats]:
        """The arrays with an `amount`, from 0 to 1, of their noise gone. Do not change them.

        They are floats, whose fractions keep a gain from leaving bands.
        """
        now = [each.astype(np.float32) for each in arrays]
        if [each.shape for each in now] == [each.shape for each in self._average]:
            self._share = self._shares(now[0], max(1 - amount, _LEAST_SHARE))
        else:
            self._average, self._share = now, np.ones((1, 1), np.float32)
        smoothing = amount * self._share
        for number, (new, old) in enumerate(zip(now, self._average, strict=True)):
            share, smooth = (_over(each, new) for each in (self._share, smoothing))
            # Colour bears more blurring than brightness does.
            soft = cv2.GaussianBlur(new, (7, 7) if number else (3, 3), 0)
            new += (soft - new) * smooth
            now[number] = old + (new - old) * share
        self._average = now
        return now

    def _shares(self, now: Floats, least: float) -> Floats:
        """Each cell's average starts again where it has changed, so that nothing leaves a trail."""
        cells = max(now.shape[1] // _CELL, 1), max(len(now) // _CELL, 1)
        change = np.abs(shrunk(now - self._average[0], cells))
        change = cv2.blur(change if change.ndim == 2 else change.mean(2), (3, 3))
        noise = float(np.median(change[::4, ::4])) + 0.1
        moved = cv2.dilate(change, _AROUND) / (1.5 * noise) - 1.3
        resting = np.maximum(self._share / (1 + self._share), least)
        return cv2.blur(np.asarray(np.maximum(moved.clip(0, 1), resting)), (3, 3))


def _over(cells: Floats, array: Floats) -> Floats:
    large = cv2.resize(cells, array.shape[1::-1])
    return large if array.ndim == 2 else large[..., None]
