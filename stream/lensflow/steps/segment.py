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
from lensflow.models.loading import Runner
from lensflow.models.segmentation import Segmenter
from lensflow.steps.model_step import ModelStep
from lensflow.vision.fitting import align_face
from lensflow.vision.masks import Patch, compose, shares


class Segment(ModelStep[Segmenter]):
    name = "segment"
    needs = Segmenter

    async def process(self, result: Result) -> Result:
        model = self.runner.model
        tensors, transform = await asyncio.to_thread(lambda: model.prepare(result.frame.bgr))
        patch = model.decode(await self.runner.queue.infer(tensors), transform)
        return await asyncio.to_thread(_with_mask, result, [patch], model.manifest.labels)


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
        patches = await asyncio.gather(*(self._parse(result.frame, face) for face in faces))
        labels = self.runner.model.manifest.labels
        return await asyncio.to_thread(_with_mask, result, patches, labels)

    async def _parse(self, frame: Frame, face: Detection) -> Patch:
        model = self.runner.model
        transform = align_face(np.array(face.keypoints), model.manifest.input.size, self._margin)
        tensors = await asyncio.to_thread(lambda: model.prepare_crop(frame.bgr, transform))
        return model.decode(await self.runner.queue.infer(tensors), transform)


def _with_mask(result: Result, patches: Sequence[Patch], classes: tuple[str, ...]) -> Result:
    size = result.frame.size
    return replace(
        result,
        classes=classes,
        segments=MappingProxyType(shares(patches, size, classes)),
        _mask=Lazy(lambda: compose(patches, size)),
    )
