"""Gives each pixel a class: in the whole frame, or in a crop around each face."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Annotated

import numpy as np
from pydantic import Field

from lensflow.core.frame import Frame
from lensflow.core.lazy import Lazy
from lensflow.core.result import Detection, Result
from lensflow.core.transform import Transform
from lensflow.inference.engine import Tensor
from lensflow.models.loading import Runner
from lensflow.models.segmentation import Segmenter
from lensflow.steps.model_step import ModelStep
from lensflow.vision.fitting import align_face
from lensflow.vision.masks import compose, shares

Answer = tuple[Sequence[Tensor], Transform]


class Segment(ModelStep[Segmenter]):
    name = "segment"
    needs = Segmenter

    async def process(self, result: Result) -> Result:
        runner = self.runner.for_frame(result.frame.size)
        tensors, transform = await asyncio.to_thread(lambda: runner.model.prepare(result.frame.bgr))
        answer = await runner.queue.infer(tensors), transform
        return await asyncio.to_thread(_with_mask, result, runner.model, [answer])


class ParseFaces(ModelStep[Segmenter]):
    name = "parse-faces"
    needs = Segmenter

    def __init__(
        self, runner: Runner[Segmenter], *, margin: Annotated[float, Field(ge=0.5, le=3)] = 1.2
    ) -> None:
        super().__init__(runner)
        self._margin = margin

    async def process(self, result: Result) -> Result:
        faces = [f for f in result.objects if f.label == "face" and len(f.keypoints) >= 4]
        answers = await asyncio.gather(*(self._parse(result.frame, face) for face in faces))
        return await asyncio.to_thread(_with_mask, result, self.runner.model, answers)

    async def _parse(self, frame: Frame, face: Detection) -> Answer:
        model = self.runner.model
        transform = align_face(np.array(face.keypoints), model.size, self._margin)
        tensors = await asyncio.to_thread(lambda: model.prepare_crop(frame.bgr, transform))
        return await self.runner.queue.infer(tensors), transform


def _with_mask(result: Result, model: Segmenter, answers: Sequence[Answer]) -> Result:
    size, classes = result.frame.size, model.manifest.labels
    patches = [model.decode(*answer) for answer in answers]
    return replace(
        result,
        classes=classes,
        segments=MappingProxyType(shares(patches, size, classes)),
        _mask=Lazy(lambda: compose([patch.refined() for patch in patches], size)),
    )
