"""A background's blur."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.picture import Picture
from lensflow.vision.compositing import Cutout, enlarged_like, whole_alpha

_RADIUS = 1 / 25  # of the longer side, at full strength
_CELLS_IN_A_RADIUS = 2.56  # it is blurred small and enlarged; with fewer, the cells would show


def blurred(picture: Picture, spared: Sequence[Cutout], strength: float) -> list[Pixels]:
    """A picture's arrays, blurred. What is `spared` is left out, or it would glow as a halo."""
    frame = picture.size
    radius = max(strength * max(frame) * _RADIUS, 0.1)
    step = max(radius / _CELLS_IN_A_RADIUS, 1)
    size = max(round(frame[0] / step), 1), max(round(frame[1] / step), 1)
    covered = cv2.dilate(whole_alpha(spared, frame, size), np.ones((3, 3), np.uint8))
    weight = 1.001 - covered.astype(np.float32) / 255
    small = cv2.merge(picture.shrunk_arrays(size))
    weighted = cv2.multiply(small, cv2.cvtColor(weight, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_32F)
    window = (2 * round(2 * radius / step) + 1,) * 2
    sums, total = (cv2.GaussianBlur(each, window, radius / step) for each in (weighted, weight))
    soft = cv2.divide(sums, cv2.cvtColor(total, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
    return enlarged_like(picture.arrays(), soft)
