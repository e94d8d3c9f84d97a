"""Tells whether a fixed camera has been covered, or turned away."""

from __future__ import annotations

import math
from typing import Literal

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels
from lensflow.core.transform import Floats

_GRID, _CELL = (8, 6), 12  # cells across and down, and a cell's pixels
_DETAIL = 0.025  # a cell's mean gradient, relative to its brightness
_DARK = 12  # levels, below which gradients are the sensor's noise
_FADED = 0.2  # of a cell's former detail
_SAME = 0.4  # the correlation of a cell's edges
_SHARE = 0.2  # of the detailed cells, which have to be left
_LEAST_CELLS = 6
_LEARNING_SECONDS = 30


class KnownView:
    """Learns the directions of the scene's edges, which light, weather and infrared leave alone."""

    def __init__(self, adoption_seconds: float) -> None:
        """Another view, once it has lasted so long, takes the place of the known one."""
        self._adoption_seconds = adoption_seconds
        self._known: Floats | None = None
        self._light = self._judged_at = self._turned_for = 0.0

    def judge(self, frame: Frame) -> Literal["covered", "turned"] | None:
        grey = frame.resized((_GRID[0] * _CELL, _GRID[1] * _CELL), grey=True)
        edges, light = _edges(grey), float(np.percentile(grey, 90))
        step = min(frame.media_time - self._judged_at, _LEARNING_SECONDS)
        self._judged_at = frame.media_time
        if self._known is None or self._turned_for > self._adoption_seconds:
            self._known, self._light = edges, light
        # Bare ground has no edges to lose, but it can still go black.
        is_black = light < min(2 * _DARK, self._light / 5) and self._light > 5 * _DARK
        fault = "covered" if is_black else _compare(self._known, edges)
        self._turned_for = self._turned_for + step if fault == "turned" else 0
        if fault is None:
            rate = -math.expm1(-step / _LEARNING_SECONDS)
            self._known = self._known + rate * (edges - self._known)
            self._light += rate * (light - self._light)
        return fault


def _edges(grey: Pixels) -> Floats:
    """(height, width, 3): each gradient's strength, and that as a vector at twice its angle.

    So an edge is the same whichever side of it is the brighter.
    """
    levels = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0)
    across, down = (cv2.Sobel(levels, cv2.CV_32F, x, 1 - x, scale=0.25) for x in (1, 0))
    strength, angle = cv2.cartToPolar(across, down)
    strength = cv2.divide(strength, cv2.blur(levels, (_CELL, _CELL)) + _DARK)
    # A privacy mask's outline stays where it is, whatever becomes of the camera.
    strength[cv2.erode(grey, np.ones((7, 7), np.uint8)) == 0] = 0
    return np.dstack([strength, *cv2.polarToCart(strength, 2 * angle)])


def _compare(known: Floats, now: Floats) -> Literal["covered", "turned"] | None:
    before, after = _cells(known), _cells(now)
    had, has = before[..., 0].mean(1), after[..., 0].mean(1)
    if (detailed := had > _DETAIL).sum() < _LEAST_CELLS:
        return None
    one, other = (each[..., 1:] - each[..., 1:].mean(1, keepdims=True) for each in (before, after))
    norms = np.sqrt((one**2).sum((1, 2)) * (other**2).sum((1, 2)))
    is_same = (one * other).sum((1, 2)) > _SAME * norms
    if is_same[detailed].mean() >= _SHARE:
        return None
    has_detail = has > max(2 * _DETAIL, _FADED * np.median(had[detailed]))
    return "turned" if has_detail.sum() > 2 * _SHARE * detailed.sum() else "covered"


def _cells(edges: Floats) -> Floats:
    """(cells, pixels, 3)."""
    split = edges.reshape(_GRID[1], _CELL, _GRID[0], _CELL, 3).swapaxes(1, 2)
    return split.reshape(-1, _CELL * _CELL, 3)
