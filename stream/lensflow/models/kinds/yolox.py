"""YOLOX: for each cell of three grids, a box, an objectness, and a score for each class."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.boxes import detections
from lensflow.models.model import Detector
from lensflow.models.signature import Draft, Signature

STRIDES = (8, 16, 32)


@cache
def cell_grid(size: Size) -> Floats:
    """Column, row and stride of each cell."""
    width, height = size
    cells = [(x, y, s) for s in STRIDES for y in range(height // s) for x in range(width // s)]
    return np.array(cells, np.float32)


class Yolox(Detector):
    """The YOLOX object detector."""

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        cells = np.flatnonzero(outputs[0][0, :, 4] >= min_score)  # no score is above objectness
        raw, grid = outputs[0][0, cells], cell_grid(self.size)[cells]
        classes, scores = raw[:, 5:].argmax(1), raw[:, 4] * raw[:, 5:].max(1)
        centres = (raw[:, :2] + grid[:, :2]) * grid[:, 2:]
        halves = np.exp(np.minimum(raw[:, 2:4], 10)) * grid[:, 2:] / 2
        corners = np.stack([centres - halves, centres + halves], axis=1)
        sure, labels = scores >= min_score, self.manifest.labels
        return detections(
            transform.to_frame(corners[sure]), scores[sure], classes[sure], labels, frame
        )

    def outputs(self) -> tuple[Output, ...]:
        shape = 1, len(cell_grid(self.size)), 5 + len(self.manifest.labels)
        return (Output(key=self.manifest.output(0), shape=shape),)

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape = network.shape
        if len(shape) == 3 and shape[1] == len(cell_grid((network.width, network.height))):
            return Draft({"colour": "BGR", "fit": "corner"}, shape[2] - 5, often_coco=True)
        return None
