"""What the object detectors share: from candidate boxes to detections."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Floats
from lensflow.inference.engine import Tensor
from lensflow.vision.boxes import iou

_SAME_OBJECT = 0.5  # intersection over union
_Turned = tuple[Sequence[float], Sequence[float], float]  # centre, sides and degrees


def detections(
    corners: Floats, scores: Floats, classes: Tensor, labels: Sequence[str], frame: Size
) -> list[Detection]:
    """Apply non-maximum suppression to (n, 2, 2) corners in the frame. The best come first."""
    return [each for _, each in numbered_detections(corners, scores, classes, labels, frame)]


def numbered_detections(
    corners: Floats,
    scores: Floats,
    classes: Tensor,
    labels: Sequence[str],
    frame: Size,
    *,
    merge: bool = True,
) -> list[tuple[int, Detection]]:
    """The same, each with its index among the candidates."""
    boxes = np.clip(corners, 0, frame).reshape(-1, 4)
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    numbers = classes.astype(int).tolist()
    overlap = _SAME_OBJECT if merge else 1
    kept = cv2.dnn.NMSBoxesBatched(rectangles.tolist(), scores.tolist(), numbers, 0, overlap)
    return [
        (
            index,
            Detection(
                label=labels[n] if 0 <= (n := numbers[index]) < len(labels) else f"class_{n}",
                score=float(scores[index]),
                box=tuple(boxes[index].tolist()),
            ),
        )
        for index in kept
        if rectangles[index, 2:].min() > 0
    ]


def upright_boxes(
    corners: Floats, angles: Floats, scores: Floats, classes: Tensor, *, merge: bool
) -> tuple[list[int], Floats]:
    """For boxes that are turned about their centres by radians: which to keep, and their bounds.

    They are merged while still turned, since the bounds of slanting neighbours overlap.
    """
    centres, sides = corners.mean(1), corners[:, 1] - corners[:, 0]
    cos, sin = np.abs(np.cos(angles))[:, None], np.abs(np.sin(angles))[:, None]
    halves = (sides * cos + sides[:, ::-1] * sin) / 2
    bounds = np.hstack([centres - halves, centres + halves])
    turned = list(zip(centres.tolist(), sides.tolist(), np.degrees(angles).tolist(), strict=True))
    kept = list[int]()
    # OpenCV's NMSBoxesRotated would drop a box that lies inside another, however small it is.
    for n in np.argsort(-scores, kind="stable").tolist():
        near = (classes[kept] == classes[n]) & (iou(bounds[[n]], bounds[kept])[0] > 0)
        rivals = (turned[other] for other in compress(kept, near))
        if not (merge and any(_turned_iou(turned[n], each) > _SAME_OBJECT for each in rivals)):
            kept.append(n)
    return kept, bounds[kept].reshape(-1, 2, 2)


def _turned_iou(first: _Turned, second: _Turned) -> float:
    _, outline = cv2.rotatedRectangleIntersection(first, second)
    shared = 0 if outline is None else cv2.contourArea(cv2.convexHull(outline))
    return shared / max(math.prod(first[1]) + math.prod(second[1]) - shared, 1e-9)
