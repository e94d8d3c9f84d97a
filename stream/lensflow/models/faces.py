"""What the face detectors share."""

from __future__ import annotations

import numpy as np

from lensflow.core.frame import Size
from lensflow.core.result import Detection
from lensflow.core.transform import Floats
from lensflow.vision.boxes import nms

_SAME_FACE = 0.3  # intersection over union


def faces_from(points: Floats, scores: Floats, frame: Size, label: str) -> list[Detection]:
    """`points` are (candidates, n, 2) in the frame: two corners, and then the key points."""
    faces = []
    for same in nms(points[:, :2].reshape(-1, 4), scores, _SAME_FACE):
        # Averaging the candidates that saw a face is steadier than keeping the best one.
        face = np.average(points[same], axis=0, weights=scores[same])
        left, top, right, bottom = np.clip(face[:2], 0, frame).ravel().tolist()
        if left < right and top < bottom:
            found = Detection(
                label=label,
                score=float(scores[same[0]]),
                box=(left, top, right, bottom),
                keypoints=tuple((x, y) for x, y in face[2:].tolist()),
            )
            faces.append(found)
    return faces
