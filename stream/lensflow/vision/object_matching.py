"""How alike two crops of objects are: by the features of their patches, and by their colours."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats

_COLOUR_VALUES = 5
_SAME_COLOUR = 13  # the greatest distance, in CIELAB


def trimmed(crop: Pixels) -> Pixels:
    """Without its edges, along which a snapshot has an outline."""
    margin = round(min(crop.shape[:2]) / 25)
    return crop[margin : len(crop) - margin, margin : crop.shape[1] - margin]


def _likeness(patches: Floats, others: Floats) -> float:
    """The mean cosine of each patch with the nearest of the other crop's, wherever that is.

    Both are a square grid's (n, width) unit vectors. The corners count least: they are scenery.
    """
    cosines = np.einsum("pw,qw->pq", patches, others)  # with @, BLAS's threads would spin
    return (_central_mean(cosines.max(0)) + _central_mean(cosines.max(1))) / 2


def _central_mean(grid: Floats) -> float:
    along = np.exp(np.linspace(-0.5, 0.5, math.isqrt(len(grid))) ** 2 / -0.15)
    return float(np.average(grid, weights=np.outer(along, along).ravel()))


def colour_of(crop: Pixels) -> Floats:
    """Of its middle, to be compared by distance. Features tell a red car from a blue one poorly.

    Three are of its lightness, which counts for less, since the light changes it.
    """
    middle = cv2.resize(crop, (20, 20), interpolation=cv2.INTER_AREA)[4:-4, 3:-3]
    lab = cv2.cvtColor(middle / np.float32(255), cv2.COLOR_BGR2Lab).reshape(-1, 3)
    lightness = np.percentile(lab[:, 0], [25, 50, 75]) / 4
    return np.concatenate([lightness, lab[:, 1:].mean(0)], dtype=np.float32)


def differ_in_colour(colour: Floats, other: Floats) -> bool:
    return bool(np.linalg.norm(colour - other) > _SAME_COLOUR)


def packed(colour: Floats, patches: Floats, side: float = 0) -> Floats:
    """One array, as an example keeps its features. A first row has its colour and shorter side."""
    first = np.zeros(patches.shape[1], np.float32)
    first[:_COLOUR_VALUES], first[-1] = colour, side
    return np.vstack([first, patches])


def compare(features: Floats, others: Floats) -> float:
    """The likeness of two crops whose features are packed. It is 0 if their colours differ."""
    if differ_in_colour(colour_in(features), colour_in(others)):
        return 0
    return _likeness(features[1:], others[1:])


def colour_in(features: Floats) -> Floats:
    return features[0, :_COLOUR_VALUES]


def side_in(features: Floats) -> float:
    return float(features[0, -1])
