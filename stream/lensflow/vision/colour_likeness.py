"""How like the colour of some cells of a YCrCb picture each other cell is."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats

_FEWEST = 12  # cells, from which a colour can be told
_BINS, _REACH = 12, 4.0  # along each axis of a histogram; in deviations either way
_LEAST_VARIANCE = np.diag([25.0, 0.5, 0.5])
_MOST = 3.0  # logits
_AMONG_THE_REST = 0.12  # the share of the rest that may really belong with the own cells
_SKIN_SPREAD = np.diag([0.12, 0.02, 0.02]) ** 2  # arms are lit otherwise than the face is
_TOE = 16  # grey levels
_SKIN_REACH = 2.6  # deviations


def likeness(colours: Pixels, own: Pixels, rest: Pixels) -> Floats:
    """Logits that a cell belongs with the `own` cells rather than with the `rest`.

    The histograms are laid over the own colours, so they can tell black hair from a dark shirt.
    Where both have the same colour, it is 0.
    """
    if np.count_nonzero(own) < _FEWEST:
        return np.full(own.shape, -4 * _MOST, np.float32)
    deviations = _deviations(colours, own, _LEAST_VARIANCE)
    x, y, z = cv2.split(
        ((deviations + _REACH) * (_BINS / 2 / _REACH)).clip(0, _BINS - 1).astype(np.int16)
    )
    bins: Pixels = (x * _BINS + y) * _BINS + z
    ours, theirs = (_density(bins[each]) for each in (own, rest))
    theirs = np.maximum(theirs - _AMONG_THE_REST * ours, theirs / 4)
    ratios = np.log((ours + 1e-5) / (theirs + 2e-4)).clip(-2 * _MOST, _MOST)
    return cv2.GaussianBlur(ratios.take(bins), (3, 5), 0)


def skin_likeness(colours: Pixels, skin: Pixels) -> Floats:
    """From 0 to 1: whether a cell has the colour of those `skin` cells."""
    if np.count_nonzero(skin) < _FEWEST:
        return np.zeros(skin.shape, np.float32)
    luma, red, blue = cv2.split(colours.astype(np.float32) - np.array([-_TOE, 128, 128], "f"))
    # Shade scales all three alike, so that it changes only the first of these.
    deviations = _deviations(cv2.merge([np.log(luma), red / luma, blue / luma]), skin, _SKIN_SPREAD)
    distance = np.sqrt(cv2.transform(deviations * deviations, np.ones((1, 3))))
    return cv2.GaussianBlur((_SKIN_REACH + 0.5 - distance).clip(0, 1), (3, 3), 0)


def _deviations(colours: Pixels, own: Pixels, least: Floats) -> Floats:
    """The colours, on axes along which the own cells have a mean of 0 and a deviation of 1."""
    values = colours.astype(np.float32, copy=False)
    samples = values.reshape(-1, 3).take(np.flatnonzero(own)[::3], 0)
    mean = samples.mean(0)
    samples -= mean
    axes = np.linalg.inv(np.linalg.cholesky(samples.T @ samples / len(samples) + least))
    return cv2.transform(values, np.column_stack([axes, -axes @ mean]))


def _density(bins: Pixels) -> Floats:
    counts = np.bincount(bins, minlength=_BINS**3).astype(np.float32) / max(len(bins), 1)
    planes = cv2.GaussianBlur(counts.reshape(_BINS, _BINS, _BINS), (3, 3), 0.6)
    return cv2.GaussianBlur(planes.reshape(-1, _BINS), (3, 1), 0.6).ravel()
