"""Gives each pixel around each face a class, steadily over time."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

import numpy as np

from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.result import Detection, Result
from lensflow.core.transform import Transform
from lensflow.inference.engine import Tensor
from lensflow.models.loading import Runner
from lensflow.models.segmentation import Segmenter
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Count
from lensflow.steps.segment import with_patches
from lensflow.vision.fitting import Framing
from lensflow.vision.masks import apportion, shares
from lensflow.vision.steadying import ScoreMemory, steadied

_FACES_IN_A_VIDEO = 4
_LOYALTY = 1.3  # a face must be this much larger to take the place of one that is being parsed


@dataclass(frozen=True, slots=True)
class _Face:
    found: Detection
    framing: Framing
    seconds: float = math.inf  # since the frame before
    memory: ScoreMemory = field(default_factory=ScoreMemory)


@dataclass(frozen=True, slots=True)
class _Answer:
    transform: Transform
    crop: Tensor
    outputs: Sequence[Tensor]


class ParseFaces(ModelStep[Segmenter]):
    """Frames choose their crops in order, overlap in the network, and are smoothed in order."""

    name = "parse-faces"
    needs = Segmenter
    begins_in_order = True

    def __init__(
        self, runner: Runner[Segmenter], *, max_faces: Count | None = None, steady: bool = True
    ) -> None:
        super().__init__(runner)
        self._max_faces = max_faces
        self._steady = steady
        self._known: dict[int | None, _Face] = {}  # by track, as in the frame before
        self._media_time = 0.0
        self._earlier: asyncio.Event | None = None  # is set when the frame before has finished

    async def process(self, result: Result) -> Result:
        faces, earlier = self._choose(result), self._earlier
        self._earlier = finished = asyncio.Event()
        try:
            answers = await asyncio.gather(*(self._infer(result.frame, face) for face in faces))
            if earlier:
                await earlier.wait()
            return await asyncio.to_thread(self._conclude, result, faces, answers)
        finally:
            finished.set()

    def interrupt(self) -> Sequence[Event]:
        self._known = {}
        return ()

    def _choose(self, result: Result) -> list[_Face]:
        def prominence(found: Detection) -> float:
            left, top, right, bottom = found.box
            return (right - left + bottom - top) * (_LOYALTY if found.track in self._known else 1)

        frame, faces = result.frame, []
        limit = self._max_faces or (_FACES_IN_A_VIDEO if frame._stem is None else None)
        candidates = (f for f in result.objects if f.label == "face" and len(f.keypoints) >= 4)
        seconds, self._media_time = frame.media_time - self._media_time, frame.media_time
        for found in sorted(candidates, key=prominence, reverse=True)[:limit]:
            framing, last = Framing.of(np.array(found.keypoints)), self._known.get(found.track)
            if last and self._steady:
                faces.append(
                    _Face(found, steadied(last.framing, framing, seconds), seconds, last.memory)
                )
            else:
                faces.append(_Face(found, framing))
        self._known = {face.found.track: face for face in faces if face.found.track is not None}
        return faces

    async def _infer(self, frame: Frame, face: _Face) -> _Answer:
        model = self.runner.model
        transform = model.crop_for(face.framing)
        tensors = await asyncio.to_thread(lambda: model.prepare_crop(frame.bgr, transform))
        return _Answer(transform, tensors[0][0], await self.runner.queue.infer(tensors))

    def _conclude(
        self, result: Result, faces: Sequence[_Face], answers: Sequence[_Answer]
    ) -> Result:
        model, patches = self.runner.model, []
        for face, answer in zip(faces, answers, strict=True):
            scores = model.scores_in(answer.outputs)
            if scores.ndim == 3:  # a full-size model gives only labels
                scores = face.memory.blend(scores, answer.crop, face.seconds)
            patches.append(model.decode(scores, answer.transform))
        patches, classes = apportion(patches), model.manifest.labels
        counted = [shares(patch, result.frame.size, classes) for patch in patches]
        own = {id(face.found): MappingProxyType(c) for face, c in zip(faces, counted, strict=True)}
        objects = tuple(
            replace(found, segments=own[id(found)]) if id(found) in own else found
            for found in result.objects
        )
        return with_patches(replace(result, objects=objects, classes=classes), patches, counted)
