"""The map between a frame and a model's input."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Always floating-point. OpenCV's type stubs do not keep a dtype, so none is declared here.
Floats: TypeAlias = NDArray[Any]


@dataclass(frozen=True, slots=True, eq=False)
class Transform:
    """An affine map from frame to model coordinates.

    Both sides measure from the picture's outer corner, so the first pixel's centre is (0.5, 0.5).
    """

    matrix: Floats  # (2, 3)

    @property
    def scale(self) -> float:
        """Model pixels for each frame pixel."""
        (a, b, _), (c, d, _) = self.matrix.tolist()
        return float(abs(a * d - b * c) ** 0.5)

    def to_model(self, points: Floats) -> Floats:
        """Map (..., 2) x, y points from the frame, into a new array."""
        mapped: Floats = points @ self.matrix[:, :2].T + self.matrix[:, 2]
        return mapped

    def to_frame(self, points: Floats) -> Floats:
        """Map (..., 2) x, y points back to the frame, into a new array."""
        (a, b, _), (c, d, _) = self.matrix.tolist()
        inverse = np.array([[d, -c], [-b, a]]) / (a * d - b * c)
        mapped: Floats = (points - self.matrix[:, 2]) @ inverse
        return mapped

    def scaled(self, x: float, y: float) -> Transform:
        """The map to a grid that is this many times as fine as the model's."""
        return Transform(self.matrix * [[x], [y]])

    def from_region(self, left: float, top: float, step_x: float, step_y: float) -> Transform:
        """The same map for a part of the frame, each of whose pixels spans `step` frame pixels."""
        region = np.array([[step_x, 0, left], [0, step_y, top], [0, 0, 1]])
        return Transform(self.matrix @ region)

    def then_back(self, other: Transform) -> Transform:
        """The map from this one's model coordinates to the other's."""
        return Transform(other.matrix @ np.linalg.inv(np.vstack([self.matrix, [0, 0, 1]])))

    def between_indices(self) -> Floats:
        """The matrix as OpenCV wants it, with the first pixel's centre at (0, 0)."""
        return np.array([(a, b, c + (a + b - 1) / 2) for a, b, c in self.matrix.tolist()])
