"""A face's mesh: its points, and their names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lensflow.core.errors import suggest
from lensflow.core.frame import read_only
from lensflow.core.transform import Floats

T = TypeVar("T")


class HeadPose(NamedTuple):
    """A head's angles in degrees. All are 0 for an upright face that looks at the camera."""

    yaw: float  # positive when it turns to the picture's right
    pitch: float  # positive when it looks up
    roll: float  # positive when it leans clockwise in the picture


class Openness(NamedTuple):
    """How open eyes and mouth are, from 0 to 1. Left and right are the subject's."""

    right_eye: float
    left_eye: float
    mouth: float


@dataclass(frozen=True, slots=True)
class Layout:
    """What the numbered points of one kind of mesh mean."""

    names: Mapping[str, int]
    outlines: Mapping[str, Sequence[int]]
    head_pose: Callable[[Floats], HeadPose]
    openness: Callable[[Floats], Openness]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Landmarks:
    """A face's 468 points and ten of its irises, numbered as MediaPipe numbers them.

    It reads as an array of x, y and z, in frame pixels; z grows away from the camera.

        x, y = face.landmarks.named("nose_tip")
        cv2.polylines(picture, [face.landmarks.outline("lips").astype(int)], True, (0, 0, 255))
    """

    _points: Floats
    layout: Layout

    @property
    def points(self) -> Floats:
        """(478, 3) float32, read-only; (468, 3) without irises."""
        return read_only(self._points)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of points that `named` takes."""
        return tuple(self._numbers())

    def named(self, name: str) -> tuple[float, float]:
        """The x and y of one point, such as `chin`. Raises KeyError if there is none."""
        x, y, _ = self._points[_looked_up(name, self._numbers(), "point")].tolist()
        return x, y

    def outline(self, part: str) -> Floats:
        """(n, 2) points around `face`, `lips`, `left_eye`, ... Raises KeyError for other names."""
        parts = {name: ring for name, ring in self.layout.outlines.items() if max(ring) < len(self)}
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
        return {name: number for name, number in self.layout.names.items() if number < len(self)}

    def mapped(self, scale: float, shift: tuple[float, float]) -> Landmarks:
        return Landmarks((self._points * scale + (*shift, 0)).astype(np.float32), self.layout)


def _looked_up(name: str, known: Mapping[str, T], what: str) -> T:
    if name not in known:
        raise KeyError(f"The mesh has no {what} '{name}'. {suggest(name, known)}")
    return known[name]
