"""Brightening a picture of a dim room, as more light would have."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.frame import Pixels

_BRIGHTEST = 0.97  # of the pixels lie below it. A lamp or a screen may be among the others
_WELL_LIT, _MOST_GAIN = 170.0, 8.0  # a level for those; a factor
_LEAST_GAIN = 1.15  # less is not worth a pass over the picture
_GRAINY = 3.0  # a gain beyond which a sensor's noise hides the shapes from a model


def gain_for(thumbnail: Pixels) -> float:
    """By how much a BGR picture has to be brightened to be well lit. It is 1 for most."""
    samples = np.sort(thumbnail[::3, ::3], axis=None, kind="stable")
    gain = min(_WELL_LIT / max(float(samples[int(_BRIGHTEST * len(samples))]), 1), _MOST_GAIN)
    return gain if gain > _LEAST_GAIN else 1.0


def brightened(picture: Pixels, gain: float) -> Pixels:
    """A model's input with that gain, and without the worst of the noise that it would raise."""
    if gain == 1:
        return picture
    lifted = cv2.convertScaleAbs(picture, alpha=gain)
    return cv2.GaussianBlur(lifted, (3, 3), 0) if gain > _GRAINY else lifted
