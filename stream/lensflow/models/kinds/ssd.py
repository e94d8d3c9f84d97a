"""Detectors that give a finished list of boxes, as SSD does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.boxes import detections
from lensflow.models.kinds.yolox import cell_grid
from lensflow.models.manifest import LabelledManifest
from lensflow.models.model import Detector
from lensflow.models.signature import Draft, Signature, quoted


class SsdManifest(LabelledManifest):
    """An SSD detector's manifest, which names one output or three."""

    @model_validator(mode="after")
    def _has_one_output_or_three(self) -> Self:
        if len(self.outputs) not in (0, 1, 3):
            raise ValueError("'outputs' names one output, or three: boxes, classes and scores")
        return self


class Ssd(Detector):
    """An SSD-style detector, whose boxes are fractions of the input.

    It has either one output, with rows of picture, class, score, left, top, right and bottom; or
    TensorFlow's three: boxes with y first, classes, and scores.
    """

    manifest_type = SsdManifest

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

    def outputs(self) -> tuple[Output, ...]:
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

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        boxes = [p.name for p in network.outputs if len(p.tried) == 3 and p.tried[2] == 4]
        lists = [port.name for port in network.outputs if len(port.tried) == 2]
        if boxes and len(lists) > 1:
            lists.sort(key=lambda name: ("class" not in name.lower(), "score" not in name.lower()))
            names = ", ".join(map(quoted, (boxes[0], *lists[:2])))
            outputs = {"outputs": f"[{names}]  # guess: boxes, classes, scores"}
            return Draft({"mean": "127.5", "std": "127.5", "fit": "stretch"}, 91, outputs)
        shape, cells = network.shape, len(cell_grid((network.width, network.height)))
        rows_of_seven = len(network.squeezed) > 1 and shape[-1] == 7 and math.prod(shape[:-2]) == 1
        if rows_of_seven and shape[-2] != cells:
            return Draft({"colour": "BGR", "fit": "stretch"}, 91)
        return None
