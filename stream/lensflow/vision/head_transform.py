"""Where a head is in space, from its mesh."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lensflow.core.frame import Size
from lensflow.core.transform import Floats

_FIELD_OF_VIEW = math.radians(63)  # from top to bottom, as MediaPipe assumes
_FLIP = np.array([1, -1, -1])  # from the picture's axes to the camera's


@dataclass(frozen=True, slots=True, eq=False)
class CanonicalFace:
    """The points of an average face that an expression hardly moves."""

    numbers: Floats  # (n,), in the mesh
    points: Floats  # (n, 3), in centimetres
    weights: Floats  # (n,), which add up to 1

    def transform_to(self, mesh: Floats, frame: Size) -> Floats:
        """The (4, 4) rigid map from this face to the camera's space, in centimetres.

        The camera looks along -z, with y upwards. A mesh's size gives its distance, and that in
        turn undoes the perspective.
        """
        focal = frame[1] / 2 / math.tan(_FIELD_OF_VIEW / 2)
        seen = (mesh[self.numbers] - (frame[0] / 2, frame[1] / 2, mesh[:, 2].mean())) * _FLIP
        depths = 1 - seen[:, 2:] / focal  # as shares of the head's distance
        points = np.hstack([seen[:, :2], np.full_like(depths, -focal)]) * depths
        middle, own_middle = self.weights @ points, self.weights @ self.points
        own = self.points - own_middle
        weighted = own * self.weights[:, None]
        left, spreads, right = np.linalg.svd((points - middle).T @ weighted)
        signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
        scale = (spreads @ signs) / (own * weighted).sum() or 1
        transform = np.eye(4)
        transform[:3, :3] = rotation = (left * signs) @ right
        transform[:3, 3] = middle / scale - rotation @ own_middle
        return transform
