"""Detectors of the YOLOv8 family."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.boxes import detections
from lensflow.models.kinds.yolox import cell_grid
from lensflow.models.model import Detector
from lensflow.models.signature import ZERO_TO_ONE, Draft, Signature


class Yolov8(Detector):
    """A YOLOv8 detector. Each cell has a column: the box's centre and sides, and class scores."""

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        columns = outputs[0][0]
        scores = columns[4:].max(0)
        rows = columns[:, scores >= min_score].T
        unit = self.size if columns[:2].max() < 2 else 1  # TFLite exports give fractions
        centres, halves = rows[:, :2] * unit, rows[:, 2:4] * unit / 2
        corners = transform.to_frame(np.stack([centres - halves, centres + halves], axis=1))
        classes = rows[:, 4:].argmax(1)
        return detections(corners, rows[:, 4:].max(1), classes, self.manifest.labels, frame)

    def outputs(self) -> tuple[Output, ...]:
        return (
            Output(key=self.manifest.output(0), shape=(1, 4 + len(self.manifest.labels), None)),
        )

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, cells = network.shape, len(cell_grid((network.width, network.height)))
        if len(shape) == 3 and 4 < shape[1] < shape[2] and shape[2] >= cells:
            return Draft(ZERO_TO_ONE, shape[1] - 4, often_coco=True)
        return None
