"""Which of its taught states an area is in, from the features of each of its patches.

A change of light moves every patch's features a little. A thing that has come or gone moves a few
of them far. So no patch may stand out from the examples, and where two states differ, the area
has to be much nearer to one of them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats

_BRIGHTNESS, _MOST_GAIN = 120, 6
_CELLS, _CHANGE = (16, 16), 10  # of a glance; and levels
# Limits on the parts of a Match. With one state there is no `doubt` to go by, so they are tighter.
_DOUBT, _MISFIT, _ODDITY = 0.55, 0.55, 0.35
_ALONE, _MOST_WARY = 0.7, 0.6
_TO_STAY = 0.72  # for the first two
_DRIFT = 0.25  # the misfit between two looks, if only the light has changed, and by little


@dataclass(frozen=True, slots=True, kw_only=True)
class Match:
    """The nearest state. Distances are 1 less a cosine."""

    state: str
    doubt: float  # its distance over another state's, where the two differ
    misfit: float  # the distance of the worst place
    oddity: float  # by how much that is worse than the usual place

    @property
    def strain(self) -> float:
        """From 0 for one of the examples, to 1 for the least that fits, and beyond."""
        return max(self.doubt / _DOUBT, self.misfit / _MISFIT, self.oddity / _ODDITY)

    @property
    def is_likely(self) -> bool:
        """Whether it is enough to stay in that state, while the light drifts."""
        return max(self.doubt, self.misfit) <= _TO_STAY and self.oddity <= _ODDITY


def evened(area: Pixels, size: Size) -> Pixels:
    """The area at one size and brightness, and without the grain that differs between cameras."""
    small = cv2.resize(area, size, interpolation=cv2.INTER_AREA)
    gain = min(_BRIGHTNESS / max(small.mean(), 1), _MOST_GAIN)
    return cv2.GaussianBlur(cv2.convertScaleAbs(small, alpha=gain), (0, 0), 1)


def glance_at(view: Pixels) -> Pixels:
    """A thumbnail, which says at next to no cost whether the model has to look again."""
    return cv2.resize(view, _CELLS, interpolation=cv2.INTER_AREA)


def differ(glance: Pixels, other: Pixels | None) -> bool:
    return other is None or bool(np.max(cv2.absdiff(glance, other)) > _CHANGE)


def match_state(patches: Floats, examples: Floats, states: Sequence[str]) -> Match:
    """`patches` is a square grid's (n, width) unit vectors. Each example has those, and a state."""
    distances = (1 - np.einsum("epw,pw->ep", examples, patches)).clip(1e-4)
    nearest = int(np.square(distances).mean(1).argmin())
    is_own = np.array(states) == states[nearest]
    own = distances[is_own].min(0)
    worst = _worst_place(own)
    apart = (1 - np.einsum("epw,pw->ep", examples, examples[nearest])).clip(1e-4)[~is_own]
    weights = apart**4
    doubts = weights @ distances[nearest] / (weights * distances[~is_own]).sum(1)
    leeway = _ALONE if is_own.all() else 1
    # States that differ all over may just have been taught in different light.
    wariness = 1 + min(2 * np.median(apart, axis=1).min(initial=1), _MOST_WARY) * bool(apart.size)
    return Match(
        state=states[nearest],
        doubt=float(doubts.max(initial=0)),
        misfit=worst / leeway,
        oddity=(worst - float(np.median(own))) * float(wariness) / leeway,
    )


def has_only_drifted(patches: Floats, earlier: Floats) -> bool:
    return _worst_place(1 - (patches * earlier).sum(1)) <= _DRIFT


def _worst_place(distances: Floats) -> float:
    """The greatest mean of two by two patches."""
    grid = distances.reshape(math.isqrt(len(distances)), -1)
    return float(cv2.blur(grid, (2, 2))[1:, 1:].max())
