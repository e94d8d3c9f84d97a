"""Oklab, in which a colour keeps its hue when it is dulled. In CIELAB, blue would turn purple."""

from __future__ import annotations

import numpy as np

from lensflow.core.transform import Floats

# Björn Ottosson's matrices, with the columns of the first in BGR order.
_CONES = np.array(
    [
        [0.0514459929, 0.5363325363, 0.4122214708],
        [0.1073969566, 0.6806995451, 0.2119034982],
        [0.6299787005, 0.2817188376, 0.0883024619],
    ]
)
_OPPONENTS = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_FROM_CONES, _FROM_OPPONENTS = np.linalg.inv(_CONES), np.linalg.inv(_OPPONENTS)
_DULLED = np.linspace(1, 0, 17)  # shares of a chroma, of which the first that fits is taken


def from_bgr(bgr: Floats) -> Floats:
    """(..., 3) levels of 255 as lightness, from 0 to 1, and the two axes of colour."""
    level = np.asarray(bgr) / 255
    linear = np.where(level > 0.04045, ((level + 0.055) / 1.055) ** 2.4, level / 12.92)
    return np.asarray(np.cbrt(linear @ _CONES.T) @ _OPPONENTS.T)


def to_bgr(lab: Floats) -> Floats:
    """(n, 3) colours as levels of 255. One that no screen has loses chroma, and keeps its hue."""
    centre, colour = lab[:, :1] @ _FROM_OPPONENTS.T[:1], lab[:, 1:] @ _FROM_OPPONENTS.T[1:]
    roots = centre + colour * _DULLED[:, None, None]
    tries = (roots * roots * roots) @ _FROM_CONES.T
    excess = np.abs(tries - 0.5) > 0.501
    first = np.argmin(excess[..., 0] | excess[..., 1] | excess[..., 2], axis=0)
    linear = tries[first, np.arange(len(lab))].clip(0, 1)
    level: Floats = np.where(
        linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear
    )
    return 255 * level
