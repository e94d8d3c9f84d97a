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
    # Four samples of four pixels for each cell keep fine patterns from shimmering.
    sampled = cv2.resize(picture, (2 * size[0], 2 * size[1]))
    small = cv2.resize(sampled, size)
    covered = cv2.dilate(whole_alpha(spared, frame, size), np.ones((3, 3), np.uint8))
    weight = cv2.cvtColor(1.001 - covered.astype(np.float32) / 255, cv2.COLOR_GRAY2BGR)
    sums, total = (
        cv2.GaussianBlur(each, (0, 0), radius / step)
        for each in (small * weight, cv2.extractChannel(weight, 0))
    )
    soft = cv2.divide(sums, cv2.cvtColor(total, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
    return cv2.resize(soft, frame)
