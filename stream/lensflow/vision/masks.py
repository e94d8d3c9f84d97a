"""Putting the masks that models made back onto the frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats, Transform
from lensflow.vision.fitting import footprint

_FINEST = 512  # pixels across a refined patch
_NEAREST = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP  # class numbers must never be blended


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """Class numbers on a model's grid, and the map that led there from the frame."""

    labels: Pixels
    transform: Transform
    scores: Floats | None = None  # (classes, height, width), where the grid is a coarse one

    @classmethod
    def of_scores(cls, scores: Floats, transform: Transform) -> Patch:
        return cls(scores.argmax(0).astype(np.uint8), transform, scores)

    @property
    def size(self) -> Size:
        return self.labels.shape[1], self.labels.shape[0]

    def refined(self) -> Patch:
        """Enlarging the scores, and not the labels, puts each edge between the coarse cells.

        A class is enlarged only around the cells that it won, which is a tenth of the work.
        """
        if self.scores is None:
            return self
        factor = min(math.ceil(1 / self.transform.scale), max(_FINEST // max(self.size), 2))
        best = np.full(np.multiply(self.labels.shape, factor), -np.inf, np.float32)
        labels = np.zeros(best.shape, np.uint8)
        for number in np.flatnonzero(np.bincount(self.labels.ravel())).tolist():
            left, top, width, height = cv2.boundingRect((self.labels == number).view(np.uint8))
            cells = np.array([[top - 1, top + height + 1], [left - 1, left + width + 1]]).clip(0)
            coarse = tuple(slice(*span) for span in cells)
            fine = tuple(slice(*span) for span in cells * factor)
            scores = cv2.resize(self.scores[number][coarse], None, fx=factor, fy=factor)
            np.copyto(labels[fine], number, where=scores > best[fine])
            np.maximum(best[fine], scores, out=best[fine])
        return Patch(labels, self.transform.scaled(factor, factor))


def compose(patches: Sequence[Patch], frame: Size, size: Size | None = None) -> Pixels:
    """One mask of the whole frame, at `size` or the frame's own.

    A pixel that two patches claim goes to the one whose centre is nearer: a parser is reliable on
    the face in the middle of its crop, and not on a neighbour at the edge.
    """
    size = size or frame
    mask = np.zeros(size[::-1], np.uint8)
    claims = np.zeros_like(mask) if len(patches) > 1 else None
    for patch in patches:
        whole = patch.transform.from_region(0, 0, frame[0] / size[0], frame[1] / size[1])
        left, top, right, bottom = footprint(whole, patch.size, size)
        if left == right or top == bottom:
            continue
        region, extent = np.s_[top:bottom, left:right], (right - left, bottom - top)
        matrix = whole.from_region(left, top, 1, 1).between_indices()
        labels = cv2.warpAffine(patch.labels, matrix, extent, flags=_NEAREST)
        if claims is None:
            mask[region] = labels
            continue
        claim = cv2.warpAffine(_centrality(patch.size), matrix, extent, flags=_NEAREST)
        wins = (labels > 0) & (claim > claims[region])
        np.copyto(mask[region], labels, where=wins)
        np.copyto(claims[region], claim, where=wins)
    return mask


def shares(patches: Sequence[Patch], frame: Size, classes: Sequence[str]) -> dict[str, float]:
    """Each class's share of the frame, counted on the models' own grids."""
    if not patches:
        return {}
    scale = min(2 * max(patch.transform.scale for patch in patches), 1)
    mask = compose(patches, frame, (math.ceil(frame[0] * scale), math.ceil(frame[1] * scale)))
    counts = cv2.calcHist([mask], [0], None, [len(classes)], [0, len(classes)]).ravel().tolist()
    return {name: n / mask.size for name, n in zip(classes[1:], counts[1:], strict=True) if n}


@cache
def _centrality(size: Size) -> Pixels:
    """255 in the middle, falling to 1 in the corners."""
    x, y = np.linspace(-1, 1, size[0])[None], np.linspace(-1, 1, size[1])[:, None]
    return np.asarray(255 - 254 * np.hypot(x, y) / math.sqrt(2)).round().astype(np.uint8)
