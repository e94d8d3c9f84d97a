"""Google's model of a hand's 21 points."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.transform import Floats
from lensflow.inference.engine import Tensor
from lensflow.models.landmarks import LandmarkModel, Reading, lean, square_around
from lensflow.vision.preprocess import Square

_PALM = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]  # without the fingertips, which move too much
_PALM_BOX, _PALM_RISE = 1.3, 0.5  # in sides of a detector's box
_DEPTH = np.array([1, 1, 2.5], "f")  # the model's z is on a smaller scale than its x and y


class HandModel(LandmarkModel):
    """Gives the points of the hand in an upright crop, whether there is one, and which it is."""

    job = "hand landmarks"
    pipeline = "hands"
    margin, noise, lengths = 2.0, 0.02, (63, 1, 1, 63)

    def square_by_detection(self, found: Detection) -> Square:
        left, top, right, bottom = found.box
        side = max(right - left, bottom - top, 1)
        if "middle_finger_mcp" not in found.keypoints.names:  # another detector's whole hand
            return Square(x=(left + right) / 2, y=(top + bottom) / 2, side=0.75 * side, angle=0)
        angle = lean(found.keypoints.named("wrist"), found.keypoints.named("middle_finger_mcp"))
        return Square(
            x=(left + right) / 2 + _PALM_RISE * side * math.sin(angle),
            y=(top + bottom) / 2 - _PALM_RISE * side * math.cos(angle),
            side=_PALM_BOX * side,
            angle=angle,
        )

    def square_by_points(self, points: Floats) -> Square:
        knuckles = (points[5] + 2 * points[9] + points[13]) / 4
        return square_around(points[_PALM], lean(points[0], knuckles), drop=-0.1)

    def decode(self, outputs: Sequence[Tensor]) -> Reading:
        points, presence, right, world = outputs
        return Reading(
            points=points.reshape(-1, 3) * _DEPTH,
            score=presence.item(),
            world=world.reshape(-1, 3),
            right=right.item(),
        )
