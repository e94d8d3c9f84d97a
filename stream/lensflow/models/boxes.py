"""What the object detectors share: from candidate boxes to detections."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Floats
from lensflow.inference.engine import Tensor

_SAME_OBJECT = 0.5  # intersection over union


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
