"""Follows one face's mesh from frame to frame."""

from __future__ import annotations

import asyncio
import math
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.transform import Floats, Transform
from lensflow.models.kinds.face_mesh import FaceMeshModel, IrisModel
from lensflow.models.loading import Runner
from lensflow.vision.mesh_points import OUTLINES
from lensflow.vision.preprocess import FaceAlignment
from lensflow.vision.smoothing import (
    crop_thumbnail,
    looks_the_same,
    smooth_alignment,
    smooth_points,
)

_EYES = "right_eye", "left_eye"
_MESH_REST, _EYE_REST = 0.11, 0.25  # seconds for which a crop that looks the same goes unread
_MESH_TOLERANCE = 20.0  # grey levels
_EYE_TOLERANCE = 1.0  # of the crop's contrast, since a small or dim eye's blink is a faint one
_ONE_FRAME = 0.05  # seconds, after which half that change is too much
_STRAYED = 0.35  # of the mesh's side, from where the detector has the face
_MESH_NOISE = 0.2  # of a detector's
_STALE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class _Reading:
    """What a model made of a crop, in that crop's pixels."""

    points: Floats
    thumbnail: Floats
    media_time: float

    def serves(self, thumbnail: Floats, now: float, seconds: float, tolerance: float) -> bool:
        age = now - self.media_time
        tolerance = tolerance if age < _ONE_FRAME else tolerance / 2
        return age < seconds and looks_the_same(thumbnail, self.thumbnail, tolerance)


class MeshTracker:
    """Follows one face. It crops around the last mesh, which is truer than the detector's box."""

    def __init__(
        self, mesh: Runner[FaceMeshModel], iris: Runner[IrisModel] | None, *, steady: bool
    ) -> None:
        self._mesh, self._iris, self._steady = mesh, iris, steady
        self._time = -math.inf
        self._square: FaceAlignment | None = None  # of the latest crop
        self._points: Floats | None = None  # as last given
        self._reading: _Reading | None = None
        self._eyes: dict[str, _Reading] = {}

    async def update(self, frame: Frame, face: Detection) -> Floats | None:
        """The face's points in this frame. None if the model sees no face there."""
        seconds, self._time = frame.media_time - self._time, frame.media_time
        guess = self._mesh.model.square_by_keypoints(np.array(face.keypoints))
        points = await self._follow(frame, guess, seconds)
        if points is None:
            self._points, self._eyes = None, {}
            points = await self._find(frame, guess)
        if points is None:
            return None
        if self._iris:
            points = await self._with_eyes(frame, points, self._iris)
        if self._steady and self._points is not None and self._square:
            points = smooth_points(self._points, points, self._square.side, seconds)
        self._points = points
        return points

    async def _follow(self, frame: Frame, guess: FaceAlignment, seconds: float) -> Floats | None:
        if self._points is None or self._square is None or not 0 < seconds < _STALE_SECONDS:
            return None
        square = self._mesh.model.square_by_mesh(self._points)
        if math.dist((square.x, square.y), (guess.x, guess.y)) > _STRAYED * square.side:
            return None
        if self._steady:
            square = smooth_alignment(self._square, square, seconds, _MESH_NOISE)
        return await self._read(frame, square, may_rest=self._steady)

    async def _find(self, frame: Frame, guess: FaceAlignment) -> Floats | None:
        """The first look only serves to frame the second."""
        rough = await self._read(frame, guess)
        if rough is None:
            return None
        return await self._read(frame, self._mesh.model.square_by_mesh(rough))

    async def _read(
        self, frame: Frame, square: FaceAlignment, *, may_rest: bool = False
    ) -> Floats | None:
        model, now, reading = self._mesh.model, frame.media_time, self._reading
        crop, transform = model.cut(frame.bgr, square)
        thumbnail = crop_thumbnail(crop)
        if not (
            may_rest and reading and reading.serves(thumbnail, now, _MESH_REST, _MESH_TOLERANCE)
        ):
            points = model.decode(await self._mesh.queue.infer([crop[None]]))
            if points is None:
                return None
            reading = _Reading(points, thumbnail, now)
        self._square, self._reading = square, reading
        return _in_frame(reading.points, transform)

    async def _with_eyes(self, frame: Frame, mesh: Floats, iris: Runner[IrisModel]) -> Floats:
        """The eye model's lids take the place of the mesh's, which do not follow a blink."""
        eyes = await asyncio.gather(*(self._eye(frame, mesh, eye, iris) for eye in _EYES))
        irises = []
        for eye, points in zip(_EYES, eyes, strict=True):
            lids = list(OUTLINES[eye])
            mesh[lids, :2] = points[: len(lids)]
            irises.append(np.column_stack([points[len(lids) :], [mesh[lids, 2].mean()] * 5]))
        return np.vstack([mesh, *irises], dtype=np.float32)

    async def _eye(self, frame: Frame, mesh: Floats, eye: str, iris: Runner[IrisModel]) -> Floats:
        now, reading = frame.media_time, self._eyes.get(eye)
        transform = iris.model.transform_for(mesh, eye)
        crop = iris.model.cut(frame.bgr, transform)
        thumbnail = crop_thumbnail(crop, least=32)
        tolerance = _EYE_TOLERANCE * float(cv2.meanStdDev(thumbnail)[1][1, 0])
        if not (self._steady and reading and reading.serves(thumbnail, now, _EYE_REST, tolerance)):
            points = iris.model.decode(await iris.queue.infer([crop[None]]), eye)
            self._eyes[eye] = reading = _Reading(points, thumbnail, now)
        return transform.to_frame(reading.points)


def _in_frame(points: Floats, transform: Transform) -> Floats:
    placed = np.empty(points.shape, np.float32)
    placed[:, :2], placed[:, 2] = transform.to_frame(points[:, :2]), points[:, 2] / transform.scale
    return placed
