"""The step `face-mesh`."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from lensflow.core.detection import Detection
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.info import PipelineInfo
from lensflow.core.landmarks import Landmarks
from lensflow.core.result import Result
from lensflow.models.kinds.face_mesh import FaceMeshModel, IrisModel
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.model_step import ModelStep
from lensflow.steps.people.face_input import MaxFaces, largest_faces, require_faces
from lensflow.steps.people.mesh_tracking import MeshTracker
from lensflow.vision.face_measures import FACE_MESH


class FaceMesh(ModelStep[FaceMeshModel]):
    """Gives each face its landmarks, its head's pose, and how open its eyes and mouth are."""

    model_type = FaceMeshModel
    requires = ("objects",)
    provides = ("landmarks",)
    changes_picture = False
    stateful = True
    auxiliary = True
    seconds_per_frame = 0.005

    def __init__(
        self,
        runner: Runner[FaceMeshModel],
        iris: Runner[IrisModel] | None = None,
        *,
        max_faces: MaxFaces = None,
        irises: Annotated[
            bool, Option("Add the irises, and eyelids that follow a blink, by the model `iris`.")
        ] = True,
        steady: Annotated[
            bool, Option("Smooth each face over time, and skip frames in which it looks the same.")
        ] = True,
        on_demand: Annotated[
            bool, Option("Run only where `landmarks` are wanted, and draw nothing.")
        ] = False,
    ) -> None:
        super().__init__(runner, *filter(None, [iris]))
        self._iris, self._max_faces, self._steady = iris, max_faces, steady
        self._drawn = not on_demand  # or else a program would get another picture than the command
        self._trackers: dict[int, MeshTracker] = {}

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["iris"] if options["irises"] else []

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        require_faces(self.name, upstream, keypoints=True)
        return replace(super().connect(upstream), landmarks=True)

    async def process(self, result: Result) -> Result:
        faces = largest_faces(result, self._max_faces, self._trackers.keys())
        trackers = [
            self._trackers.get(face.track or 0)
            or MeshTracker(self.runner, self._iris, steady=self._steady)
            for face in faces
        ]
        pairs = list(zip(faces, trackers, strict=True))
        self._trackers = {face.track: tracker for face, tracker in pairs if face.track}
        meshed = await asyncio.gather(*(self._with_mesh(result.frame, *pair) for pair in pairs))
        new = dict(zip(map(id, faces), meshed, strict=True))
        return replace(result, objects=tuple(new.get(id(each), each) for each in result.objects))

    def interrupt(self) -> Sequence[Event]:
        self._trackers = {}
        return ()

    async def _with_mesh(self, frame: Frame, face: Detection, tracker: MeshTracker) -> Detection:
        points = await tracker.update(frame, face)
        mesh = None if points is None else Landmarks(points, FACE_MESH)
        return replace(face, landmarks=mesh, meshed=True, shows_mesh=self._drawn)
