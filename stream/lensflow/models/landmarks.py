"""What the landmark models share: each reads numbered points from an upright crop."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import ImageModel
from lensflow.vision.preprocess import Square, warp_crop

# Landmarks bear more aliasing than hair does, and averaging costs as much as the model.
_MAX_STEP = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """What a model made of one crop."""

    points: Floats  # (n, 3), in pixels
    score: float  # that the crop shows what the model is for
    visibility: Floats | None = None  # (n,), from 0 to 1
    world: Floats | None = None  # (n, 3), in metres from the subject's middle
    right: float = 0.5  # of a hand: the probability that it is a right one

    def in_frame(self, transform: Transform) -> Reading:
        """The same in the frame from which the crop was cut."""
        scale, turn = transform.scale, np.eye(3, dtype=np.float32)
        turn[:2, :2] = transform.matrix[:, :2] / scale
        points = (self.points - np.array([*transform.matrix[:, 2], 0], "f")) @ (turn / scale)
        return replace(self, points=points, world=None if self.world is None else self.world @ turn)


class LandmarkModel(ImageModel):
    """Gives the points of what an upright crop shows, and says where to cut the next crop."""

    margin: ClassVar[float]  # the crop's side, in sides of the subject's square, as it was trained
    noise: ClassVar[float]  # of a point from frame to frame, as a share of that square's side
    # A larger jump of that square, in sides or in radians, means that it has slid off its subject.
    most_surprise: ClassVar[float] = math.inf
    lengths: ClassVar[tuple[int | None, ...]]  # of its outputs

    def outputs(self) -> tuple[Output, ...]:
        return tuple(
            Output(key=self.manifest.output(n), shape=(1, length), ones_vary=True)
            for n, length in enumerate(self.lengths)
        )

    def cut(self, picture: Pixels, square: Square) -> tuple[Pixels, Transform]:
        transform = square.crop(self.size, self.margin)
        return warp_crop(picture, transform, self.size, pad=None, max_step=_MAX_STEP), transform

    @abstractmethod
    def square_by_detection(self, found: Detection) -> Square:
        """A first guess at where the points lie."""

    @abstractmethod
    def square_by_points(self, points: Floats) -> Square:
        """Where to look for a subject that has just had these points."""

    @abstractmethod
    def decode(self, outputs: Sequence[Tensor]) -> Reading:
        """The reading, in the crop's pixels."""


def square_around(points: Floats, angle: float, drop: float = 0) -> Square:
    """The least square at that angle around the points, lowered by `drop` of their height."""
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    level = turn @ points[:, :2].T
    least, most = level.min(1), level.max(1)
    x, y = (((least + most) / 2 + (0, drop * (most[1] - least[1]))) @ turn).tolist()
    return Square(x=x, y=y, side=max(float((most - least).max()), 1), angle=angle)


def lean(foot: Sequence[float] | Floats, head: Sequence[float] | Floats) -> float:
    """The clockwise angle, in radians, between straight up and the way from `foot` to `head`."""
    return math.atan2(head[0] - foot[0], foot[1] - head[1])


def sigmoid(logits: Floats) -> Floats:
    shares: Floats = 1 / (1 + np.exp(-np.clip(logits, -80, 80)))
    return shares
