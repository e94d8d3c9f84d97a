"""Object detectors whose outputs are boxes: the YOLOv8 family's, and SSD's."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.frame import Size
from lensflow.core.result import Detection
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import Detector

_SAME_OBJECT = 0.5  # intersection over union


def detections(
    corners: Floats, scores: Floats, classes: Tensor, labels: Sequence[str], frame: Size
) -> list[Detection]:
    """From (n, 2, 2) corners in the frame: the best box of each object, best first."""
    boxes = np.clip(corners, 0, frame).reshape(-1, 4)
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    numbers = classes.astype(int).tolist()
    kept = cv2.dnn.NMSBoxesBatched(rectangles.tolist(), scores.tolist(), numbers, 0, _SAME_OBJECT)
    return [
        Detection(
            label=labels[n] if 0 <= (n := numbers[index]) < len(labels) else f"class_{n}",
            score=float(scores[index]),
            box=tuple(boxes[index].tolist()),
        )
        for index in kept
        if rectangles[index, 2:].min() > 0
    ]


class Yolov8(Detector):
    """A column for each cell: the box's centre and sides, and a score for each class."""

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

    def _outputs(self) -> tuple[Output, ...]:
        return (
            Output(key=self.manifest.output(0), shape=(1, 4 + len(self.manifest.labels), None)),
        )


class Ssd(Detector):
    """Boxes as fractions of the input. Either one output, with rows of picture, class, score, left,
    top, right and bottom; or TensorFlow's three: boxes with y first, classes, and scores."""

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        if len(outputs) == 1:
            rows = outputs[0].reshape(-1, 7)
            rows = rows[np.cumsum(rows[:, 0] < 0) == 0]  # a picture of -1 ends the list
            corners, classes, scores = rows[:, 3:].reshape(-1, 2, 2), rows[:, 1], rows[:, 2]
        else:
            corners = outputs[0].reshape(-1, 2, 2)[..., ::-1]
            classes, scores = outputs[1].ravel(), outputs[2].ravel()
        sure = scores >= min_score
        corners = transform.to_frame(corners[sure] * self.size)
        return detections(corners, scores[sure], classes[sure], self.manifest.labels, frame)

    def _outputs(self) -> tuple[Output, ...]:
        three = len(self.manifest.outputs) > 1
        shapes = [(1, None, 4), (1, None), (1, None)] if three else [(1, 1, None, 7)]
        return tuple(
            Output(
                key=self.manifest.output(position),
                shape=shape,
                ones_vary=True,
                any_scale=position == 1,
            )
            for position, shape in enumerate(shapes)
        )
