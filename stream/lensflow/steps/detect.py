"""Finds objects in the whole frame."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from lensflow.core.result import Result
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep

Score = Annotated[float, Field(gt=0, le=1)]


class Detect(ModelStep[Detector]):
    name = "detect"
    needs = Detector

    def __init__(self, runner: Runner[Detector], *, min_score: Score = 0.5) -> None:
        super().__init__(runner)
        self._min_score = min_score

    async def process(self, result: Result) -> Result:
        runner = self.runner.for_frame(result.frame.size)
        model, frame = runner.model, result.frame
        tensors, transform = await asyncio.to_thread(lambda: model.prepare(frame.bgr))
        raw = await runner.queue.infer(tensors)
        found = await asyncio.to_thread(model.decode, raw, transform, frame.size, self._min_score)
        return replace(result, objects=(*result.objects, *found))
