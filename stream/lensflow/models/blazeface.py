"""BlazeFace, full range: one anchor in each 4x4 cell, with a box, six key points and a logit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lensflow.core.frame import Size
from lensflow.core.result import Detection
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import Detector
from lensflow.vision.boxes import clusters

_STRIDE = 4
_SAME_FACE = 0.3  # intersection over union


class BlazeFace(Detector):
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
        faces = []
        for same in clusters(points[:, :2].reshape(-1, 4), scores, _SAME_FACE):
            # Averaging the anchors that saw a face is steadier than keeping the best one.
            face = np.average(points[same], axis=0, weights=scores[same])
            left, top, right, bottom = np.clip(face[:2], 0, frame).ravel().tolist()
            if left < right and top < bottom:
                found = Detection(
                    label=self.manifest.labels[0],
                    score=float(scores[same[0]]),
                    box=(left, top, right, bottom),
                    keypoints=tuple((x, y) for x, y in face[2:].tolist()),
                )
                faces.append(found)
        return faces

    def _outputs(self) -> tuple[Output, ...]:
        width, height = self.size
        anchors = (width // _STRIDE) * (height // _STRIDE)
        return (
            Output(key=self.manifest.output(0), shape=(1, anchors, 16)),
            Output(key=self.manifest.output(1), shape=(1, anchors, 1)),
        )
