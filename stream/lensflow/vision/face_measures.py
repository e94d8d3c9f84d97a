"""What is measured from a face's mesh."""

from __future__ import annotations

import math

import numpy as np

from lensflow.core.landmarks import HeadPose, Layout, Openness
from lensflow.core.transform import Floats
from lensflow.vision.mesh_points import NAMES, OUTLINES

# Points that neither speech nor a blink moves.
_RIGHT, _LEFT = [33, 133, 234, 127, 93, 54], [263, 362, 454, 356, 323, 284]
_HIGH, _LOW = [10, 109, 338, 9], [2, 98, 327, 2]
_LEAN = -3.5  # the pitch of the line through those, in degrees, in the median portrait

# A gap over a width: at which an eye or a mouth is shut, and at which it is wide open.
_EYE_RANGE, _MOUTH_RANGE = (0.08, 0.36), (0.01, 0.5)


def head_pose(points: Floats) -> HeadPose:
    """The head's own axes, as a roll in the picture, after a yaw, after a pitch."""
    across = points[_LEFT].sum(0) - points[_RIGHT].sum(0)
    down = points[_LOW].sum(0) - points[_HIGH].sum(0)
    roll = math.atan2(across[1], across[0])
    yaw = math.atan2(across[2], math.hypot(across[0], across[1]))
    level_down = np.array([-math.sin(roll), math.cos(roll), 0])
    level_forward = np.cross(level_down, across) / (np.linalg.norm(across) or 1)
    pitch = math.atan2(down @ level_forward, down @ level_down)
    return HeadPose(math.degrees(yaw), math.degrees(pitch) - _LEAN, math.degrees(roll))


def openness(points: Floats) -> Openness:
    def opening(part: str, limits: tuple[float, float]) -> float:
        ring = points[list(OUTLINES[part])]
        half = len(ring) // 2
        middle = np.arange(half // 2 - 1, half // 2 + 2)
        gap = np.linalg.norm((ring[middle] - ring[-middle]).mean(0)[:2])
        width = np.linalg.norm(ring[0] - ring[half])  # with its depth, so a turn leaves it alone
        return float(np.interp(gap / (width or 1), limits, (0, 1)))

    eyes = (opening(eye, _EYE_RANGE) for eye in ("right_eye", "left_eye"))
    return Openness(next(eyes), next(eyes), opening("mouth", _MOUTH_RANGE))


def main_keypoints(points: Floats) -> Floats:
    """(4, 2): the right eye, left eye, nose and mouth, as a face detector gives them."""
    groups = [33, 133], [263, 362], [1, 1], [61, 291]
    middles: Floats = points[np.array(groups), :2].mean(1)
    return middles


FACE_MESH = Layout(NAMES, OUTLINES, head_pose, openness)
