"""A grid whose cells are small in the middle and large at the rim.

One input of a parser then gives eyes and lips many pixels, and still takes in hair and shoulders.
With a strength of `k`, the middle is magnified 1 + k times; 0 is an even grid.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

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


@lru_cache(64)
def upsampling_matrix(pixels: int, cells: int, strength: float) -> Floats:
    """The (pixels, cells) matrix that enlarges a row to an even one, by a Catmull-Rom spline."""
    at = cells_under(pixels, cells, strength)
    matrix, rows = np.zeros((pixels, cells), np.float32), np.arange(pixels)
    for offset in (-1, 0, 1, 2):
        cell = np.floor(at).astype(int) + offset
        gap = np.abs(at - cell)
        near, far = (1.5 * gap - 2.5) * gap**2 + 1, ((2.5 - 0.5 * gap) * gap - 4) * gap + 2
        matrix[rows, cell.clip(0, cells - 1)] += np.where(gap <= 1, near, far)
    return matrix
