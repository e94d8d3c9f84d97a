"""Paints where objects have gone over a camera's picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lensflow.core.frame import Pixels
from lensflow.vision.areas import Polygons, filled

_BLANK = np.full((540, 960, 3), 90, np.uint8)
_SPREAD = 0.6  # cells
_OPACITY = 0.75
_BLACK = 8  # the level below which JPEG leaves black


def paint_heat(cells: NDArray[Any], jpegs: Sequence[bytes], hidden: Polygons) -> Pixels:
    """Paint counts from blue to red, over the background that those pictures share.

    The `hidden` areas are black, and pictures in which they are not are left out.
    """
    picture = _background(jpegs, hidden)
    smooth = cv2.GaussianBlur(cells.astype(np.float32), (0, 0), _SPREAD)
    heat = cv2.resize(smooth, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    share = heat / max(float(heat.max()), 1e-6)
    colours = cv2.applyColorMap((25 + 215 * share).astype(np.uint8), cv2.COLORMAP_TURBO)
    opacity = _OPACITY * np.minimum(np.maximum(2 * heat, 0), 1).astype(np.float32)
    return filled(hidden, cv2.blendLinear(colours, picture, opacity, 1 - opacity))


def _is_masked(grey: Pixels, hidden: Polygons) -> bool:
    insides = (grey[filled([area], np.zeros_like(grey), 1) > 0] for area in hidden)
    return all(np.median(inside) < _BLACK for inside in insides)


def _background(jpegs: Sequence[bytes], hidden: Polygons) -> Pixels:
    """The pictures' median in grey, which leaves out whoever was passing."""
    decoded = (cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_GRAYSCALE) for each in jpegs)
    if not (
        pictures := [each for each in decoded if each is not None and _is_masked(each, hidden)]
    ):
        return _BLANK
    alike = [each for each in pictures if each.shape == pictures[0].shape]
    grey: Pixels = np.median(alike, axis=0).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
