"""Google's model of a body's 33 points, BlazePose."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.transform import Floats
from lensflow.inference.engine import Output, Tensor
from lensflow.models.landmarks import LandmarkModel, Reading, lean, sigmoid
from lensflow.vision.preprocess import Square

# After the body's points come the middle of its hips, and a point of the circle around it all.
_BODY, _KEPT, _ALL = 33, 35, 39
_WINDOW = np.arange(-3, 4)  # the cells of a heat map that refine a point
_LEAST_HEAT = 0.5


def _square(hips: Sequence[float] | Floats, rim: Sequence[float] | Floats) -> Square:
    side = max(2 * math.dist(hips[:2], rim[:2]), 1)
    return Square(x=float(hips[0]), y=float(hips[1]), side=side, angle=lean(hips, rim))


class PoseModel(LandmarkModel):
    """Gives the points of the person whose hips are in the middle of an upright crop."""

    job = "body landmarks"
    pipeline = "pose"
    margin, noise, lengths = 1.25, 0.004, (5 * _ALL, 1)
    most_surprise = 0.3

    def outputs(self) -> tuple[Output, ...]:
        """Its third is a matte, which is left out with all that only serves that."""
        heat = Output(key=self.manifest.output(3), shape=(1, None, None, _ALL))
        world = Output(key=self.manifest.output(4), shape=(1, 3 * _ALL))
        return *super().outputs(), heat, world

    def square_by_detection(self, found: Detection) -> Square:
        if "hips" in found.keypoints.names:
            return _square(found.keypoints.named("hips"), found.keypoints.named("rim"))
        left, top, right, bottom = found.box
        side = max(right - left, bottom - top, 1)
        return Square(x=(left + right) / 2, y=(top + bottom) / 2, side=1.1 * side, angle=0)

    def square_by_points(self, points: Floats) -> Square:
        return _square(points[_BODY], points[_BODY + 1])

    def decode(self, outputs: Sequence[Tensor]) -> Reading:
        values, presence, heat, world = outputs
        values = values.reshape(_ALL, 5)[:_KEPT]
        return Reading(
            points=self._refined(values[:, :3], heat[0]),
            score=presence.item(),
            visibility=sigmoid(values[:, 3]),
            world=world.reshape(_ALL, 3)[:_KEPT],
        )

    def _refined(self, points: Floats, logits: Floats) -> Floats:
        """Move each point to the centre of the heat around it, where there is any."""
        cells = np.array(logits.shape[1::-1])
        near = np.nan_to_num(points[:, :2] / self.size * cells).astype(int)[..., None] + _WINDOW
        inside = (near >= 0) & (near < cells[:, None])
        x, y = near.clip(0, cells[:, None] - 1).transpose(1, 0, 2)
        heat = sigmoid(logits[y[:, :, None], x[:, None], np.arange(len(points))[:, None, None]])
        heat *= inside[:, 1, :, None] & inside[:, 0, None]
        moments = np.column_stack([(heat.sum(1) * x).sum(1), (heat.sum(2) * y).sum(1)])
        sure = (heat.max((1, 2)) >= _LEAST_HEAT) & inside[..., len(_WINDOW) // 2].all(1)
        refined = points.copy()
        refined[sure, :2] = moments[sure] / heat[sure].sum((1, 2))[:, None] / cells * self.size
        return refined
