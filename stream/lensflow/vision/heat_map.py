"""Paints where objects have gone over a camera's picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lensflow.core.frame import Pixels

_BLANK = np.full((540, 960, 3), 90, np.uint8)
_SPREAD = 0.6  # cells
_OPACITY = 0.75


def paint_heat(cells: NDArray[Any], jpegs: Sequence[bytes]) -> Pixels:
    """Paint counts from blue to red, over the background that those pictures share."""
    picture = _background(jpegs)
    smooth = cv2.GaussianBlur(cells.astype(np.float32), (0, 0), _SPREAD)
    heat = cv2.resize(smooth, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    share = heat / max(float(heat.max()), 1e-6)
    colours = cv2.applyColorMap((25 + 215 * share).astype(np.uint8), cv2.COLORMAP_TURBO)
    opacity = _OPACITY * np.minimum(np.maximum(2 * heat, 0), 1).astype(np.float32)
    return cv2.blendLinear(colours, picture, opacity, 1 - opacity)


def _background(jpegs: Sequence[bytes]) -> Pixels:
    """The pictures' median in grey, which leaves out whoever was passing."""
    decoded = (cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_GRAYSCALE) for each in jpegs)
    if not (pictures := [each for each in decoded if each is not None]):
        return _BLANK
    alike = [each for each in pictures if each.shape == pictures[0].shape]
    grey: Pixels = np.median(alike, axis=0).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
