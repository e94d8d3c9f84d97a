"""Detectors that give scored boxes and their classes apart, as the Open Model Zoo's ATSS do."""

from __future__ import annotations

from collections.abc import Sequence

from lensflow.core.detection import Detection
from lensflow.core.frame import Size
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.boxes import detections
from lensflow.models.model import Detector
from lensflow.models.signature import Draft, Signature


class BoxesAndLabels(Detector):
    """Its first output has rows of left, top, right and bottom in the input's pixels, and score.
    The second has each row's class."""

    def decode(
        self, outputs: Sequence[Tensor], transform: Transform, frame: Size, min_score: float
    ) -> list[Detection]:
        rows, classes = outputs[0].reshape(-1, 5), outputs[1].ravel()
        sure = rows[:, 4] >= min_score
        corners = transform.to_frame(rows[sure, :4].reshape(-1, 2, 2))
        return detections(corners, rows[sure, 4], classes[sure], self.manifest.labels, frame)

    def outputs(self) -> tuple[Output, ...]:
        return (
            Output(key=self.manifest.output(0), shape=(None, 5), ones_vary=True),
            Output(key=self.manifest.output(1), shape=(None,), ones_vary=True, any_scale=True),
        )

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shapes = {port.name: port.tried for port in network.outputs}
        if shapes.keys() == {"boxes", "labels"} and shapes["boxes"][-1] == 5:
            return Draft({"colour": "BGR", "fit": "stretch"}, 80, {"outputs": "[boxes, labels]"})
        return None
