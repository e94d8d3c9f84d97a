"""What the face detectors share."""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from lensflow.core.detection import Detection, Keypoints
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import SMALL, shrunk
from lensflow.core.transform import Floats
from lensflow.models.manifest import LabelledManifest, Manifest
from lensflow.models.model import Detector
from lensflow.vision.boxes import nms

_SAME_FACE = 0.3  # intersection over union


class FaceDetectorManifest(LabelledManifest):
    """A face detector's manifest, which has one label."""

    @model_validator(mode="after")
    def _has_one_label(self) -> Self:
        if len(self.labels) > 1:
            raise ValueError(f"'kind: {self.kind}' finds one thing. Write 'labels: [face]'")
        return self


class FaceDetector(Detector):
    """A detector of one label, whose key points begin with the eyes, the nose and the mouth."""

    pipeline = "faces"
    manifest_type: ClassVar[type[Manifest]] = FaceDetectorManifest

    def _reduced(self, frame: Frame, size: Size) -> Pixels:
        """From the BGR that the faces' crops need anyway, so that arrays give what a file does."""
        is_small = frame.width * frame.height <= SMALL
        return shrunk(frame.bgr, size) if is_small else frame.resized(size)


def faces_from(points: Floats, scores: Floats, frame: Size, model: Detector) -> list[Detection]:
    """Merge overlapping candidates into faces, by weighted non-maximum suppression.

    `points` are (candidates, n, 2) in the frame: two corners, and then the key points.
    """
    faces = []
    for same in nms(points[:, :2].reshape(-1, 4), scores, _SAME_FACE):
        # Averaging the candidates that saw a face is steadier than keeping the best one.
        weights = scores[same]
        face = (weights @ points[same].reshape(len(same), -1)).reshape(-1, 2) / weights.sum()
        left, top, right, bottom = np.minimum(np.maximum(face[:2], 0), frame).ravel().tolist()
        if left < right and top < bottom:
            found = Detection(
                label=model.manifest.labels[0],
                score=float(scores[same[0]]),
                box=(left, top, right, bottom),
                keypoints=Keypoints(map(tuple, face[2:].tolist()), model.keypoint_names),
            )
            faces.append(found)
    return faces
