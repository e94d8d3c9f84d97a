"""What is measured from a face's mesh."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lensflow.core.frame import Size, read_only
from lensflow.core.landmarks import Gaze, HeadPose, Openness
from lensflow.core.transform import Floats
from lensflow.vision.head_transform import CanonicalFace
from lensflow.vision.mesh_points import OUTLINES

_RINGS = [np.array(OUTLINES[part]) for part in ("right_eye", "left_eye", "mouth")]
# Of each: its corners, and the three pairs of points that face each other across its middle.
_CORNERS = np.array([ring[[0, len(ring) // 2]] for ring in _RINGS])
_FACING = np.array([ring[np.outer([1, -1], len(ring) // 4 + np.arange(-1, 2))] for ring in _RINGS])
# A gap over a width: at which an eye or a mouth is shut, and at which it is wide open.
_SHUT, _WIDE = np.array([0.05, 0.05, 0.01]), np.array([0.32, 0.32, 0.5])
_HIDDEN = 15, 35  # degrees of yaw, between which the far eye goes behind the nose

# How far a blendshape of 1 turns the eyes, and how far they look up without any. With these, the
# people in portraits look at the camera.
_EYE_TURN, _EYE_REST = math.radians(28), math.radians(6)


@dataclass(frozen=True, eq=False)
class MeasuredHead:
    """A `Head` whose measures are worked out when they are read."""

    points: Floats
    blendshapes: Mapping[str, float]
    canonical: CanonicalFace
    frame: Size

    @cached_property
    def transform(self) -> Floats:
        return read_only(self.canonical.transform_to(self.points, self.frame))

    @property
    def pose(self) -> HeadPose:
        return _pose(self.transform)

    @property
    def openness(self) -> Openness:
        return _openness(self.points, self.pose.yaw)

    @property
    def gaze(self) -> Gaze | None:
        return _gaze(self.transform, self.blendshapes) if self.blendshapes else None


def main_keypoints(points: Floats) -> Floats:
    """(4, 2): the right eye, left eye, nose and mouth, as a face detector gives them."""
    groups = [33, 133], [263, 362], [1, 1], [61, 291]
    middles: Floats = points[np.array(groups), :2].mean(1)
    return middles


def _pose(transform: Floats) -> HeadPose:
    """The head's own axes, as a roll in the picture, after a yaw, after a pitch."""
    (across_x, *_), (across_y, *_), (across_z, up_z, forward_z, _), _ = transform.tolist()
    yaw = math.atan2(-across_z, math.hypot(across_x, across_y))
    angles = yaw, math.atan2(-up_z, forward_z), math.atan2(-across_y, across_x)
    return HeadPose(*map(math.degrees, angles))


def _openness(points: Floats, yaw: float) -> Openness:
    # The width is taken with its depth, so a turn leaves it alone.
    widths = np.linalg.norm(points[_CORNERS[:, 0]] - points[_CORNERS[:, 1]], axis=1)
    lids = points[_FACING, :2].mean(2)
    gaps = np.linalg.norm(lids[:, 0] - lids[:, 1], axis=1) / np.maximum(widths, 1e-6)
    # The model guesses that an eye which it can hardly see is half open.
    near, far = (0, 1) if yaw > 0 else (1, 0)
    gaps[far] += np.interp(abs(yaw), _HIDDEN, (0, 1)) * (gaps[near] - gaps[far])
    return Openness(*((gaps - _SHUT) / (_WIDE - _SHUT)).clip(0, 1).tolist())


def _gaze(transform: Floats, shapes: Mapping[str, float]) -> Gaze:
    def look(left: str, right: str) -> float:
        return (shapes[f"eyeLook{left}Left"] + shapes[f"eyeLook{right}Right"]) / 2

    turn = _EYE_TURN * (look("Out", "In") - look("In", "Out"))
    lift = _EYE_TURN * (look("Up", "Up") - look("Down", "Down")) + _EYE_REST
    in_head = math.sin(turn) * math.cos(lift), math.sin(lift), math.cos(turn) * math.cos(lift)
    x, y, z = (transform[:3, :3] @ in_head).tolist()
    return Gaze(math.degrees(math.atan2(x, z)), math.degrees(math.atan2(y, math.hypot(x, z))))
