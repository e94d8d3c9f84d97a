"""Finds objects in the whole frame."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from lensflow.core.frame import Frame
from lensflow.core.result import Detection, Result
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.vision.following import Follower

Score = Annotated[float, Field(gt=0, le=1)]


class Detect(ModelStep[Detector]):
    """The model rests for `follow` seconds, for as long as all that it found can be followed."""

    name = "detect"
    needs = Detector

    def __init__(
        self,
        runner: Runner[Detector],
        *,
        min_score: Score = 0.5,
        follow: Annotated[float, Field(ge=0, le=1)] = 0,
    ) -> None:
        super().__init__(runner)
        self.stateful = follow > 0
        self._min_score = min_score
        self._follow = follow
        self._followers: list[Follower] = []
        self._last_seen = (0.0, (0, 0))  # the media time and size of the frame last inferred

    async def process(self, result: Result) -> Result:
        frame, found = result.frame, None
        seen_at, size = self._last_seen
        soon = frame.media_time - seen_at + frame._duration / 2 < self._follow
        if self._followers and soon and size == frame.size:
            found = await asyncio.to_thread(self._find_again, frame)
        if found is None:
            found = await self._detect(frame)
        return replace(result, objects=(*result.objects, *found))

    def _find_again(self, frame: Frame) -> Sequence[Detection] | None:
        found = [each for follower in self._followers if (each := follower.find(frame.bgr))]
        return found if len(found) == len(self._followers) else None

    async def _detect(self, frame: Frame) -> Sequence[Detection]:
        runner = self.runner.for_frame(frame.size)
        tensors, transform = await asyncio.to_thread(lambda: runner.model.prepare(frame.bgr))
        outputs = await runner.queue.infer(tensors)

        def decode() -> Sequence[Detection]:
            found = runner.model.decode(outputs, transform, frame.size, self._min_score)
            if self._follow > 1.5 * frame._duration and frame._stem is None:
                self._followers = [Follower(frame.bgr, each) for each in found]
                self._last_seen = frame.media_time, frame.size
            return found

        return await asyncio.to_thread(decode)
