"""A background's blur."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.vision.compositing import Cutout, whole_alpha

_RADIUS = 1 / 25  # of the longer side, at full strength
_CELLS_IN_A_RADIUS = 2.5  # it is blurred small and enlarged; with fewer, the cells would show


def blurred(picture: Pixels, spared: Sequence[Cutout], strength: float) -> Pixels:
    """A new, blurred picture. What is `spared` is left out, or it would glow as a halo."""
    frame = picture.shape[1], len(picture)
    radius = max(strength * max(frame) * _RADIUS, 0.1)
    step = max(radius / _CELLS_IN_A_RADIUS, 1)
    size = max(round(frame[0] / step), 1), max(round(frame[1] / step), 1)
    # Several samples for each cell keep fine patterns from shimmering.
    small = cv2.resize(cv2.resize(picture, (2 * size[0], 2 * size[1])), size)
    covered = cv2.dilate(whole_alpha(spared, frame, size), np.ones((3, 3), np.uint8))
    weight = 1.001 - covered.astype(np.float32) / 255
    weighted = cv2.multiply(small, cv2.cvtColor(weight, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_32F)
    window = (2 * round(2.5 * radius / step) + 1,) * 2
    sums, total = (cv2.GaussianBlur(each, window, radius / step) for each in (weighted, weight))
    soft = cv2.divide(sums, cv2.cvtColor(total, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
    return cv2.resize(soft, frame)
