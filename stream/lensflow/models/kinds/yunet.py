"""YuNet: for each cell of three grids, two scores, a box, and five key points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.faces import FaceDetector, FaceDetectorManifest, faces_from
from lensflow.models.kinds.yolox import STRIDES, cell_grid
from lensflow.models.manifest import refuse_keys

_PARTS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}


class YuNetManifest(FaceDetectorManifest):
    """YuNet's manifest, which names no outputs because their names are fixed."""

    @model_validator(mode="after")
    def _names_no_outputs(self) -> Self:
        refuse_keys(self, ["outputs"], "kind: yunet")
        return self


class YuNet(FaceDetector):
    """The YuNet face detector."""

    manifest_type = YuNetManifest
    keypoint_names = ("right_eye", "left_eye", "nose", "mouth", "mouth_right", "mouth_left")

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        def joined(part: int) -> Tensor:
            rows: Tensor = np.concatenate(outputs[part * len(STRIDES) :][: len(STRIDES)], axis=1)[0]
            return rows

        scores = np.sqrt(np.maximum(joined(0), 0) * np.maximum(joined(1), 0)).ravel()
        if not len(cells := np.flatnonzero(scores >= min_score)):
            return []
        boxes, landmarks, scores = joined(2), joined(3), np.minimum(scores, 1)
        centres, halves = boxes[cells, None, :2], np.exp(boxes[cells, None, 2:].clip(max=10)) / 2
        landmarks = landmarks[cells].reshape(-1, 5, 2)  # eyes, nose, and the mouth's corners
        mouth = landmarks[:, 3:].mean(1, keepdims=True)
        parts = [centres - halves, centres + halves, landmarks[:, :3], mouth, landmarks[:, 3:]]
        grid = cell_grid(self.size)[cells, None]
        points = transform.to_frame((np.concatenate(parts, axis=1) + grid[..., :2]) * grid[..., 2:])
        return faces_from(points, scores[cells], frame, self)

    def outputs(self) -> tuple[Output, ...]:
        width, height = self.size
        return tuple(
            Output(
                key=f"{part}_{stride}", shape=(1, (width // stride) * (height // stride), values)
            )
            for part, values in _PARTS.items()
            for stride in STRIDES
        )
