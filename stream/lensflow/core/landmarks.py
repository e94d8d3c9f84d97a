"""The landmarks of a face, a hand or a body, and what is measured from a face's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from lensflow.core.errors import suggest
from lensflow.core.frame import read_only
from lensflow.core.records import Record
from lensflow.core.transform import Floats

T = TypeVar("T")

VISIBLE = 0.5  # the least visibility of a point that is drawn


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


class Gaze(NamedTuple):
    """Where the eyes look, in degrees. Both are 0 along the camera's axis, towards the camera."""

    yaw: float  # positive to the picture's right
    pitch: float  # positive upwards


class Head(Protocol):
    """What is measured from a face's mesh. A Detection has a property for each."""

    @property
    def blendshapes(self) -> Mapping[str, float]: ...
    @property
    def transform(self) -> Floats: ...
    @property
    def pose(self) -> HeadPose: ...
    @property
    def openness(self) -> Openness: ...
    @property
    def gaze(self) -> Gaze | None: ...


@dataclass(frozen=True, slots=True)
class Layout:
    """What the numbered points of a face, a hand or a body mean."""

    names: Mapping[str, int]
    outlines: Mapping[str, Sequence[int]]
    bones: Sequence[Sequence[int]] = ()  # chains of points. A mesh has none


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Landmarks:
    """A face's 478 points, a hand's 21 or a body's 33, numbered as MediaPipe numbers them.

    It reads as an array of x, y and z, in frame pixels; z grows away from the camera.

        x, y = face.landmarks.named("nose_tip")
        cv2.polylines(picture, [face.landmarks.outline("lips").astype(int)], True, (0, 0, 255))
    """

    _points: Floats
    layout: Layout
    _visibility: Floats | None = None
    world: Floats | None = None  # (n, 3) in metres, from the middle of a hand or of the hips

    @property
    def points(self) -> Floats:
        """(n, 3) float32, read-only."""
        return read_only(self._points)

    @property
    def visibility(self) -> Floats:
        """(n,) from 0, for a body's point that is hidden or outside the frame, to 1.

        A face's and a hand's are all 1, since their models do not say.
        """
        return read_only(np.ones(len(self), "f") if self._visibility is None else self._visibility)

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
        return replace(self, _points=(self._points * scale + (*shift, 0)).astype(np.float32))

    def to_dict(self) -> Record:
        record = {"landmarks": self._points.astype(float).round(1).tolist()}
        if self._visibility is not None:
            record["visibility"] = self._visibility.astype(float).round(2).tolist()
        return record


def _looked_up(name: str, known: Mapping[str, T], what: str) -> T:
    if name not in known:
        raise KeyError(f"The landmarks have no {what} '{name}'. {suggest(name, known)}")
    return known[name]
