"""Brightening a picture of a dim room, as more light would have."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats

_BRIGHTEST = 0.97  # of the pixels lie below it. A lamp or a screen may be among the others
_WELL_LIT, _MOST_GAIN = 170.0, 8.0  # a level for those; a factor
_LEAST_GAIN = 1.15  # less is not worth a pass over the picture
_GRAINY = 3.0  # a gain beyond which a sensor's noise hides the shapes from a model
_SHADOWS, _WELL_LIT_SHADOWS = 0.7, 70.0  # a share of the pixels, and a level for them
_FULLY_LIT = 1.4  # times as bright as well lit, for a picture that has to be lifted anyway
_KNEE = 0.6  # of white, above which lifted levels are squeezed instead of clipped


def gain_for(thumbnail: Pixels) -> float:
    """By how much a BGR picture has to be brightened for a model. It is 1 for most."""
    gain = _gain_to(_WELL_LIT, _BRIGHTEST, thumbnail)
    return gain if gain > _LEAST_GAIN else 1.0


def gain_for_a_viewer(thumbnail: Pixels) -> float:
    """The same for `lifted`, which does not clip. So a lamp in view need not hold it down."""
    gain = max(_gain_to(_WELL_LIT, _BRIGHTEST, thumbnail), 1)
    return max(gain * min(gain, _FULLY_LIT), _gain_to(_WELL_LIT_SHADOWS, _SHADOWS, thumbnail))


def _gain_to(level: float, share: float, thumbnail: Pixels) -> float:
    samples = np.sort(thumbnail[::3, ::3], axis=None, kind="stable")
    return min(level / max(float(samples[int(share * len(samples))]), 1), _MOST_GAIN)


def brightened(picture: Pixels, gain: float) -> Pixels:
    """A model's input with that gain, and without the worst of the noise that it would raise."""
    if gain == 1:
        return picture
    lifted = cv2.convertScaleAbs(picture, alpha=gain)
    return cv2.GaussianBlur(lifted, (3, 3), 0) if gain > _GRAINY else lifted


def lifted(arrays: Sequence[Floats], gain: float, black: Pixels, white: Pixels) -> list[Pixels]:
    """A picture's arrays as bytes, with that gain. `black` and `white` are levels in them."""
    first, *chroma = arrays
    floor, span = float(black[0]), float(white[0]) - float(black[0])
    # The curve is looked up in quarters of a level, which a gain spreads over whole ones.
    levels = ((np.arange(4 * 256, dtype=np.float32) / 4 - floor) / span).clip(1e-4, 1)
    excess, room = (gain * levels - _KNEE).clip(0, None), 1 - _KNEE
    squeeze = 1 / room - 1 / (gain - _KNEE)  # so that white stays white
    curve = np.minimum(gain * levels, _KNEE) + excess / (1 + squeeze * excess)
    places = (first * 4 + 0.5).astype(np.uint16)
    shown = [(floor + span * curve).round().astype(np.uint8).take(places, mode="clip")]
    if chroma:
        small = cv2.resize(places, chroma[0].shape[::-1], interpolation=cv2.INTER_NEAREST)
        gains = (curve / levels).take(small, mode="clip")
        shown += [((each - 128) * gains + 128.5).clip(0, 255).astype(np.uint8) for each in chroma]
    return shown
