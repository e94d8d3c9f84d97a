"""What the rivals do around the upscaler, which enlarges only brightness."""

from __future__ import annotations

import cv2
import numpy as np

_GREY = 128


def split(bgr: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The network's input, and the two planes of colour."""
    luma, *colours = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
    return cv2.subtract(luma, _GREY, dtype=cv2.CV_32F)[None, None], colours


def joined(output: np.ndarray, colours: list[np.ndarray]) -> np.ndarray:
    luma = cv2.add(output[0, 0], _GREY, dtype=cv2.CV_8U)
    large = (cv2.resize(c, luma.shape[::-1], interpolation=cv2.INTER_CUBIC) for c in colours)
    return cv2.cvtColor(cv2.merge([luma, *large]), cv2.COLOR_YCrCb2BGR)
