"""The step `face-mesh`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.info import PipelineInfo
from lensflow.core.landmarks import Landmarks
from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.canonical_face import canonical_face
from lensflow.models.kinds.face_mesh import BlendshapeModel, FaceMeshModel
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.landmarks.follower import Follower
from lensflow.steps.landmarks.landmark_step import LandmarkStep, Steady
from lensflow.steps.people.face_input import MaxFaces, largest_faces, require_faces
from lensflow.vision.face_measures import MeasuredHead
from lensflow.vision.mesh_points import FACE_MESH, MESH_POINTS

_STRAYED = 0.5  # of the mesh's side: from its middle to the detector's nose


class FaceMesh(LandmarkStep[FaceMeshModel]):
    """Gives each face its landmarks, blendshapes, head pose and gaze."""

    model_type = FaceMeshModel
    requires = ("objects",)
    provides = ("landmarks",)
    auxiliary = True
    seconds_per_frame = 0.005

    def __init__(
        self,
        runner: Runner[FaceMeshModel],
        blendshapes: Runner[BlendshapeModel],
        *,
        max_faces: MaxFaces = None,
        irises: Annotated[bool, Option("Put the irises' ten points after the face's 468.")] = True,
        steady: Steady = True,
        on_demand: Annotated[
            bool, Option("Run only where `landmarks` are wanted, and draw nothing.")
        ] = False,
    ) -> None:
        super().__init__(runner, blendshapes, steady=steady)
        self._blendshapes, self._max_faces = blendshapes, max_faces
        self._canonical = canonical_face(blendshapes.model.manifest)
        self._count = None if irises else MESH_POINTS
        self._drawn = not on_demand  # or else a program would get another picture than the command
        self._expressions: WeakKeyDictionary[Follower, dict[str, float]] = WeakKeyDictionary()

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["face-blendshapes"]

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        require_faces(self.name, upstream, keypoints=True)
        return replace(super().connect(upstream), landmarks=True)

    def select(self, result: Result) -> Sequence[Detection]:
        return largest_faces(result, self._max_faces, self.followers.keys())

    def explains(self, follower: Follower, found: Detection) -> bool:
        square = follower.square
        return math.dist((square.x, square.y), found.keypoints[2]) <= _STRAYED * square.side

    async def describe(self, frame: Frame, found: Detection, follower: Follower) -> Detection:
        if follower.reading is None:
            return replace(found, meshed=True)
        points = follower.reading.points
        if not (follower.rested and follower in self._expressions):
            self._expressions[follower] = await self._expression(points)
        head = MeasuredHead(points, self._expressions[follower], self._canonical, frame.size)
        mesh = Landmarks(points[: self._count], FACE_MESH)
        return replace(found, landmarks=mesh, head=head, meshed=True, shows_mesh=self._drawn)

    async def _expression(self, points: Floats) -> dict[str, float]:
        if len(points) == MESH_POINTS:  # the model reads the irises too
            return {}
        model = self._blendshapes.model
        return model.decode(await self._blendshapes.queue.infer(model.prepare(points)))
