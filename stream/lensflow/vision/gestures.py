"""Names a hand's gesture from the bend of its fingers and the way that it points."""

from __future__ import annotations

import math

import numpy as np

from lensflow.core.transform import Floats

GESTURES = "open_palm", "fist", "pointing", "victory", "thumb_up", "thumb_down"

_KNUCKLES, _MIDDLES, _TIPS = np.s_[5::4], np.s_[6::4], np.s_[8::4]  # of the four fingers
# How far a fingertip is from the wrist, beside its middle joint. Between them it is only bent.
_STRAIGHT, _FOLDED, _CLENCHED = 1.2, 1.0, 0.9
_THUMB_OUT = 0.5  # of the palm's length: from the thumb's tip to the nearest finger
_PLUMB, _RAISED = math.cos(math.radians(40)), math.cos(math.radians(50))
_FACING = 0.5  # the cosine between the palm's normal and the way to the camera
_SPREAD = 1.5  # of the gap between two knuckles: that between the tips of a V


def gesture_of(points: Floats, *, right: bool) -> str | None:
    """One of GESTURES, or None. A hand that hangs, or lies on a desk, makes none."""
    points = points - points[0]
    reaches = np.linalg.norm(points, axis=1) + 1e-6
    stretches = (reaches[_TIPS] / reaches[_MIDDLES]).tolist()
    fingers = "".join("|" if s > _STRAIGHT else "." if s < _FOLDED else "?" for s in stretches)
    is_raised = -points[9, 1] > _RAISED * reaches[9]
    if fingers == "....":
        nearest = np.linalg.norm(points[5:] - points[4], axis=1).min()
        if nearest < _THUMB_OUT * reaches[_KNUCKLES].mean():
            return "fist" if is_raised and max(stretches) < _CLENCHED else None
        rise = _rise(points[4] - points[2])
        return "thumb_up" if rise > _PLUMB else "thumb_down" if rise < -_PLUMB else None
    if fingers == "|...":
        return "pointing" if _rise(points[8] - points[5]) > -_RAISED else None
    if not (is_raised and -points[12, 1] > _RAISED * reaches[12]):
        return None
    if fingers == "||..":
        tips, knuckles = np.linalg.norm(points[[8, 5]] - points[[12, 9]], axis=1)
        return "victory" if tips > _SPREAD * knuckles else None
    if fingers == "||||":
        normal = np.cross(points[5], points[17]) * (-1 if right else 1)
        return "open_palm" if normal[2] > _FACING * np.linalg.norm(normal) else None
    return None


def _rise(way: Floats) -> float:
    """From 1, for straight up in the picture, to -1."""
    return float(-way[1] / (math.hypot(way[0], way[1]) or 1))
