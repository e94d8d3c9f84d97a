"""BlazeFace, full range: one anchor in each 4x4 cell, with a box, six key points and a logit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.faces import FaceDetector, faces_from

_STRIDE = 4


class BlazeFace(FaceDetector):
    """The BlazeFace face detector."""

    keypoint_names = ("right_eye", "left_eye", "nose", "mouth", "right_ear", "left_ear")
    needs_confirming = True

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        scores = 1 / (1 + np.exp(-np.clip(outputs[1].ravel(), -80, 80)))
        cells = np.flatnonzero(scores >= min_score)
        rows, columns = np.divmod(cells, self.size[0] // _STRIDE)
        anchors = (np.column_stack([columns, rows])[:, None] + 0.5) * _STRIDE
        raw, scores = outputs[0][0, cells].reshape(-1, 8, 2), scores[cells]
        centres, halves = raw[:, :1], raw[:, 1:2] / 2
        offsets = np.concatenate([centres - halves, centres + halves, raw[:, 2:]], axis=1)
        points = transform.to_frame(offsets + anchors)
        return faces_from(points, scores, frame, self)

    def outputs(self) -> tuple[Output, ...]:
        width, height = self.size
        anchors = (width // _STRIDE) * (height // _STRIDE)
        return (
            Output(key=self.manifest.output(0), shape=(1, anchors, 16)),
            Output(key=self.manifest.output(1), shape=(1, anchors, 1)),
        )
