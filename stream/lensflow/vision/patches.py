"""Resampling a segmenter's output for one crop to any resolution."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.masks import Patch
from lensflow.core.transform import Floats, Transform
from lensflow.vision import fovea

_CERTAIN = 12.0


def patch_from_scores(scores: Floats, transform: Transform, strength: float = 0) -> Patch:
    """Make a Patch of (classes, height, width) scores, taken through a fovea of that strength."""
    # The argmax over the first axis, which NumPy's own takes eight times as long to find.
    from_last = np.arange(len(scores), dtype=np.uint8)[::-1, None, None]
    labels = len(scores) - 1 - (~(scores < scores.max(0)) * from_last).max(0)
    return Patch(labels, transform, scores, strength)


def without_scrap(patch: Patch, part: int, whole: int, least_share: float) -> Patch:
    """Give the class `part` to the class `whole`, if it has less than that share of its cells."""
    cells = np.count_nonzero(patch.labels == part)
    if patch.scores is None or not 0 < cells < least_share * np.count_nonzero(
        patch.labels == whole
    ):
        return patch
    scores = patch.scores.copy()
    scores[whole], scores[part] = scores[[part, whole]].max(0), scores.min(0)
    return patch_from_scores(scores, patch.transform, patch.fovea)


def without_holes(patch: Patch, whole: Sequence[int], holes: Sequence[int], most: float) -> Patch:
    """Where the classes `whole` enclose cells of the classes `holes`, give those the next best.

    Holes that together have more than that share of the whole are left.
    """
    region = np.isin(patch.labels, whole).view(np.uint8)
    outlines, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    enclosed = cv2.drawContours(np.zeros_like(region), outlines, -1, (1,), cv2.FILLED) > region
    if patch.scores is None or not 0 < np.count_nonzero(enclosed) < most * np.count_nonzero(region):
        return patch
    near = cv2.dilate(enclosed.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    scores = patch.scores.copy()
    for number in holes:
        scores[number, near] = scores[:, near].min(0)
    return patch_from_scores(scores, patch.transform, patch.fovea)


def drawn_out(patch: Patch, frame: Size) -> Patch:
    """Give the cells at and beyond the frame's edge the scores of those just inside it.

    A model sees padding there, and would let hair end a few pixels short of the edge.
    """
    if patch.scores is None:
        return patch
    inset, matrix = min(1 / patch.transform.scale, min(frame) / 4), patch.transform.matrix
    places = cv2.transform(fovea.grid(*patch.size, patch.fovea), cv2.invertAffineTransform(matrix))
    axes = zip(cv2.split(places), frame, strict=True)
    inside = cv2.merge([part.clip(inset, side - inset) for part, side in axes])
    if np.array_equal(inside, places):
        return patch
    steps = 8  # for each cell, in the table that leads from the even grid to the cells
    column, row = (
        fovea.nearest(steps * cells, cells, patch.fovea).take(
            (part * steps).astype(int), mode="clip"
        )
        for part, cells in zip(cv2.split(cv2.transform(inside, matrix)), patch.size, strict=True)
    )
    sources = row * patch.size[0] + column
    scores = patch.scores.reshape(len(patch.scores), -1).take(sources, 1)
    return replace(patch, labels=patch.labels.take(sources), scores=scores)


def nearest_labels(patch: Patch, size: Size) -> Pixels:
    """Resample the labels to a uniform grid, by nearest neighbour."""
    if size == patch.size and not patch.fovea:
        return patch.labels
    columns, rows = (fovea.nearest(*p, patch.fovea) for p in zip(size, patch.size, strict=True))
    return patch.labels.take(rows, 0).take(columns, 1)


def lead_of(patch: Patch, classes: Iterable[int], size: Size) -> Floats:
    """By how many logits these classes are ahead of the others, on an even grid."""
    if patch.scores is None:
        chosen = np.isin(nearest_labels(patch, size), list(classes))
        return cv2.blur(np.where(chosen, _CERTAIN, -_CERTAIN).astype(np.float32), (3, 3))
    wanted = {*classes}
    chosen = np.array([patch.number_of(label) in wanted for label in range(len(patch.scores))])
    ours, others = (patch.scores[part].max(0, initial=-1e4) for part in (chosen, ~chosen))
    lead = (ours - others).clip(-_CERTAIN, _CERTAIN).astype(np.float32)
    if size == patch.size and not patch.fovea:
        return np.asarray(lead)
    places = fovea.places_among_cells(size, patch.size, patch.fovea)
    return cv2.remap(lead, *places, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def weight_at(patch: Patch, size: Size) -> Floats | None:
    return None if patch.weight is None else cv2.resize(patch.weight, size)
