"""Arithmetic on boxes: rows of left, top, right, bottom."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lensflow.core.detection import Detection
from lensflow.core.transform import Floats


def iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union of (n, 4) boxes with (m, 4) boxes, as (n, m)."""
    shared, own, other = _areas(first, second)
    ratio: Floats = shared / np.maximum(own + other - shared, 1e-9)
    return ratio


def shared_part(first: Floats, second: Floats) -> Floats:
    """The same, over the smaller of each pair in place of their union."""
    shared, own, other = _areas(first, second)
    ratio: Floats = shared / np.maximum(np.minimum(own, other), 1e-9)
    return ratio


def covered_part(first: Floats, second: Floats) -> Floats:
    """The same, over the area of the first."""
    shared, own, _ = _areas(first, second)
    ratio: Floats = shared / np.maximum(own, 1e-9)
    return ratio


def _areas(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    all_sides = np.maximum(sides, 0), a[..., 2:] - a[..., :2], b[..., 2:] - b[..., :2]
    shared, own, other = (each[..., 0] * each[..., 1] for each in all_sides)
    return shared, own, other


def nms(boxes: Floats, scores: Floats, overlap: float) -> Iterator[NDArray[np.intp]]:
    """Non-maximum suppression: yields the indices of each best box and of those it suppresses."""
    left = np.argsort(-scores, kind="stable")
    while len(left):
        same = iou(boxes[left[:1]], boxes[left])[0] > overlap
        same[0] = True
        yield left[same]
        left = left[~same]


def same_objects(
    first: Sequence[Detection], second: Sequence[Detection], overlap: float = 0.3
) -> NDArray[np.bool]:
    """For each pair, whether they have one label and overlap by more than that."""
    boxes = (np.array([each.box for each in side]).reshape(-1, 4) for side in (first, second))
    labels = [np.array([each.label for each in side], str) for side in (first, second)]
    same: NDArray[np.bool] = (iou(*boxes) > overlap) & (labels[0][:, None] == labels[1])
    return same


def new_among(found: Sequence[Detection], known: Sequence[Detection]) -> Sequence[Detection]:
    """The detections in `found` that match none in `known`."""
    if not (found and known):
        return found
    rows = same_objects(found, known)
    return [each for each, row in zip(found, rows, strict=True) if not row.any()]
