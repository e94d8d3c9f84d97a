"""Resampling a segmenter's output for one crop to any resolution."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.masks import Patch
from lensflow.core.transform import Floats, Transform
from lensflow.vision import fovea


def patch_from_scores(scores: Floats, transform: Transform, strength: float = 0) -> Patch:
    """Make a Patch of (classes, height, width) scores, taken through a fovea of that strength."""
    # The argmax over the first axis, which NumPy's own takes eight times as long to find.
    from_last = np.arange(len(scores), dtype=np.uint8)[::-1, None, None]
    labels = len(scores) - 1 - (~(scores < scores.max(0)) * from_last).max(0)
    return Patch(labels, transform, scores, strength)


def nearest_labels(patch: Patch, size: Size) -> Pixels:
    """Resample the labels to a uniform grid, by nearest neighbour."""
    if size == patch.size and not patch.fovea:
        return patch.labels
    columns, rows = (fovea.nearest(*p, patch.fovea) for p in zip(size, patch.size, strict=True))
    return patch.labels.take(rows, 0).take(columns, 1)


def smooth_labels(patch: Patch, size: Size) -> Pixels:
    """Resample the labels to a uniform grid by upsampling the scores, for edges between cells.

    A class is enlarged only around the cells that it won, which is a tenth of the work.
    """
    if patch.scores is None:
        return nearest_labels(patch, size)
    across, down = _interpolation(patch, size)
    x, y = (fovea.cells_under(*pair, patch.fovea) for pair in zip(size, patch.size, strict=True))
    best, labels = np.full(size[::-1], -np.inf, np.float32), np.zeros(size[::-1], np.uint8)
    for number in np.flatnonzero(np.bincount(patch.labels.ravel())).tolist():
        left, top, width, height = cv2.boundingRect((patch.labels == number).view(np.uint8))
        columns = slice(*x.searchsorted([left - 1.5, left + width + 0.5]))
        rows = slice(*y.searchsorted([top - 1.5, top + height + 0.5]))
        scores = down[rows] @ patch.scores[number] @ across[columns].T
        np.copyto(labels[rows, columns], number, where=scores > best[rows, columns])
        np.maximum(best[rows, columns], scores, out=best[rows, columns])
    return labels


def probability(patch: Patch, classes: Sequence[int], size: Size) -> Floats:
    """The probability of being one of these classes, from 0 to 1, on a uniform grid."""
    if patch.scores is None:
        return cv2.blur(np.isin(nearest_labels(patch, size), classes).astype(np.float32), (5, 5))
    chosen = np.isin(np.arange(len(patch.scores)), classes)
    ours, others = (patch.scores[part].max(0, initial=-1e4) for part in (chosen, ~chosen))
    across, down = _interpolation(patch, size)
    margin = down @ (ours - others).clip(-12, 12) @ across.T
    chance: Floats = 1 / (1 + cv2.exp(-1.5 * margin))
    return chance


def weight_at(patch: Patch, size: Size) -> Floats | None:
    return None if patch.weight is None else cv2.resize(patch.weight, size)


def _interpolation(patch: Patch, size: Size) -> tuple[Floats, Floats]:
    across, down = (
        fovea.upsampling_matrix(*p, patch.fovea) for p in zip(size, patch.size, strict=True)
    )
    return across, down
