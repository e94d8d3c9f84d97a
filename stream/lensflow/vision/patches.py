"""What a segmenter said of one crop, at any resolution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats, Transform
from lensflow.vision import fovea

_SIDE_STEP = 64  # so that few sizes of grid are ever made


def _winners(scores: Floats) -> Pixels:
    """The argmax over the first axis, which NumPy's own takes eight times as long to find."""
    from_last = np.arange(len(scores), dtype=np.uint8)[::-1, None, None]
    winners: Pixels = len(scores) - 1 - (~(scores < scores.max(0)) * from_last).max(0)
    return winners


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """Class numbers on a model's grid. `transform` leads from the frame to an even grid of the
    same size and extent."""

    labels: Pixels
    transform: Transform
    scores: Floats | None = None  # (classes, height, width), where the grid is a coarse one
    fovea: float = 0
    # On an even grid of any size: how far each place is this patch's to speak for, from 0 to 1.
    weight: Floats | None = None

    @classmethod
    def of_scores(cls, scores: Floats, transform: Transform, strength: float = 0) -> Patch:
        return cls(_winners(scores), transform, scores, strength)

    @property
    def size(self) -> Size:
        return self.labels.shape[1], self.labels.shape[0]

    def transform_to(self, size: Size) -> Transform:
        return self.transform.scaled(size[0] / self.size[0], size[1] / self.size[1])

    def size_in_frame(self, most: int) -> Size:
        """A grid as fine as the frame's own pixels, but with at most `most` of them a side."""
        factor = min(1 / self.transform.scale, most / max(self.size))
        if self.scores is None and not self.fovea:
            return self.size
        width, height = (math.ceil(side * factor / _SIDE_STEP) * _SIDE_STEP for side in self.size)
        return width, height

    def rough(self, size: Size) -> Pixels:
        """The nearest cell's label, on an even grid."""
        if size == self.size and not self.fovea:
            return self.labels
        columns, rows = (fovea.nearest(*p, self.fovea) for p in zip(size, self.size, strict=True))
        return self.labels.take(rows, 0).take(columns, 1)

    def fine(self, size: Size) -> Pixels:
        """Enlarging the scores, and not the labels, puts each edge between the coarse cells.

        A class is enlarged only around the cells that it won, which is a tenth of the work.
        """
        if self.scores is None:
            return self.rough(size)
        across, down = self._spreading(size)
        x, y = (fovea.cells_under(*pair, self.fovea) for pair in zip(size, self.size, strict=True))
        best, labels = np.full(size[::-1], -np.inf, np.float32), np.zeros(size[::-1], np.uint8)
        for number in np.flatnonzero(np.bincount(self.labels.ravel())).tolist():
            left, top, width, height = cv2.boundingRect((self.labels == number).view(np.uint8))
            columns = slice(*x.searchsorted([left - 1.5, left + width + 0.5]))
            rows = slice(*y.searchsorted([top - 1.5, top + height + 0.5]))
            scores = down[rows] @ self.scores[number] @ across[columns].T
            np.copyto(labels[rows, columns], number, where=scores > best[rows, columns])
            np.maximum(best[rows, columns], scores, out=best[rows, columns])
        return labels

    def chance(self, classes: Sequence[int], size: Size) -> Floats:
        """Of being one of these classes, from 0 to 1, on an even grid."""
        if self.scores is None:
            return cv2.blur(np.isin(self.rough(size), classes).astype(np.float32), (5, 5))
        chosen = np.isin(np.arange(len(self.scores)), classes)
        ours, others = (self.scores[part].max(0, initial=-1e4) for part in (chosen, ~chosen))
        across, down = self._spreading(size)
        lead = down @ (ours - others).clip(-12, 12) @ across.T
        chance: Floats = 1 / (1 + cv2.exp(-1.5 * lead))
        return chance

    def weight_at(self, size: Size) -> Floats | None:
        return None if self.weight is None else cv2.resize(self.weight, size)

    def _spreading(self, size: Size) -> tuple[Floats, Floats]:
        across, down = (fovea.spreading(*p, self.fovea) for p in zip(size, self.size, strict=True))
        return across, down
