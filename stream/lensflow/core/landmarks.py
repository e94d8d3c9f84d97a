"""A face's mesh, and what is measured from it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lensflow.core.errors import suggest
from lensflow.core.frame import read_only
from lensflow.core.mesh_points import NAMES, OUTLINES
from lensflow.core.transform import Floats

T = TypeVar("T")

# Points that neither speech nor a blink moves.
_RIGHT, _LEFT = [33, 133, 234, 127, 93, 54], [263, 362, 454, 356, 323, 284]
_HIGH, _LOW = [10, 109, 338, 9], [2, 98, 327, 2]
_LEAN = -3.5  # the pitch of the line through those, in degrees, in the median portrait

# A gap over a width: at which an eye or a mouth is shut, and at which it is wide open.
_EYE_RANGE, _MOUTH_RANGE = (0.08, 0.36), (0.01, 0.5)


class HeadPose(NamedTuple):
    """Degrees. All are 0 for an upright face that looks at the camera."""

    yaw: float  # positive when it turns to the picture's right
    pitch: float  # positive when it looks up
    roll: float  # positive when it leans clockwise in the picture


class Openness(NamedTuple):
    """From 0, shut, to 1, wide open. Left and right are the subject's."""

    right_eye: float
    left_eye: float
    mouth: float


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Landmarks:
    """A face's 468 points and ten of its irises, numbered as MediaPipe numbers them.

    It reads as an array of x, y and z, in frame pixels; z grows away from the camera.

        x, y = face.landmarks.named("nose_tip")
        cv2.polylines(picture, [face.landmarks.outline("lips").astype(int)], True, (0, 0, 255))
    """

    _points: Floats

    @property
    def points(self) -> Floats:
        """(478, 3) float32, read-only; (468, 3) without irises."""
        return read_only(self._points)

    @property
    def names(self) -> tuple[str, ...]:
        """Those that `named` takes."""
        return tuple(self._numbers())

    def named(self, name: str) -> tuple[float, float]:
        """The x and y of one point, such as `chin`. Raises KeyError if there is none."""
        x, y, _ = self._points[_looked_up(name, self._numbers(), "point")].tolist()
        return x, y

    def outline(self, part: str) -> Floats:
        """(n, 2) points around `face`, `lips`, `left_eye`, ... Raises KeyError for other names."""
        parts = {name: ring for name, ring in OUTLINES.items() if max(ring) < len(self)}
        return self._points[list(_looked_up(part, parts, "outline")), :2]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.points, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._points)

    def __iter__(self) -> Iterator[Floats]:
        return iter(self.points)

    def __getitem__(self, index: Any) -> Floats:
        chosen: Floats = self.points[index]
        return chosen

    def __repr__(self) -> str:
        return f"<Landmarks: {len(self)} points>"

    def _numbers(self) -> Mapping[str, int]:
        return {name: number for name, number in NAMES.items() if number < len(self)}

    def mapped(self, scale: float, shift: tuple[float, float]) -> Landmarks:
        return Landmarks((self._points * scale + (*shift, 0)).astype(np.float32))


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


def _looked_up(name: str, known: Mapping[str, T], what: str) -> T:
    if name not in known:
        raise KeyError(f"The mesh has no {what} '{name}'. {suggest(name, known)}")
    return known[name]
