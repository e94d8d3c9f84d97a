"""A grid whose cells are small in the middle and large at the rim.

One input of a parser then gives eyes and lips many pixels, and still takes in hair and shoulders.
With a strength of `k`, the middle is magnified 1 + k times; 0 is an even grid.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lensflow.core.frame import Size
from lensflow.core.transform import Floats


def places(cells: int, strength: float) -> Floats:
    """Where each cell's centre lies, from 0 to 1."""
    centred = (np.arange(cells) + 0.5) / cells * 2 - 1
    bent: Floats = (centred * (1 + strength * centred**4) / (1 + strength) + 1) / 2
    return bent


@lru_cache(16)
def grid(width: int, height: int, strength: float) -> Floats:
    """A (height, width, 2) map of each pixel's x and y on an even grid over the same area."""
    across, down = places(width, strength) * width, places(height, strength) * height
    return np.dstack(np.meshgrid(across, down)).astype(np.float32)


@lru_cache(64)
def cells_under(pixels: int, cells: int, strength: float) -> Floats:
    """For each pixel of an even row, its place among the cells; 0 is the first one's centre."""
    found: Floats = np.interp(places(pixels, 0), places(cells, strength), np.arange(cells))
    return found


@lru_cache(64)
def nearest(pixels: int, cells: int, strength: float) -> NDArray[np.intp]:
    """For each pixel of an even row, the cell that it lies in."""
    return cells_under(pixels, cells, strength).round().astype(np.intp)


@lru_cache(16)
def places_among_cells(size: Size, cells: Size, strength: float) -> tuple[Floats, Floats]:
    """The maps with which `cv2.remap` resamples the cells to an even grid of that size."""
    x, y = (cells_under(*pair, strength).astype("f") for pair in zip(size, cells, strict=True))
    across, down = np.meshgrid(x, y)
    return across, down


def on_even_grid(points: Floats, cells: Size, strength: float) -> Floats:
    """Map (n, 2) places among the cells to an even grid. Both measure from the outer corner."""
    if not strength:
        return points
    half = np.divide(cells, 2)
    centred = points / half - 1
    square = centred * centred
    even: Floats = (centred * (1 + strength * square * square) / (1 + strength) + 1) * half
    return even


def among_cells(points: Floats, cells: Size, strength: float) -> Floats:
    """The reverse, for a map of (height, width, 2) points. 0 is the first cell's centre."""
    steps = 32  # for each cell, in a table
    axes = (
        cells_under(steps * n, n, strength).take((points[..., i] * steps).astype(int), mode="clip")
        for i, n in enumerate(cells)
    )
    return np.dstack(list(axes)).astype(np.float32)
