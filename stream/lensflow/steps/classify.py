"""Names what a frame shows, or what each detected object is."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from dataclasses import replace

from lensflow.core.compute import compute
from lensflow.core.frame import Frame, Pixels
from lensflow.core.result import Detection, Result, TopLabels
from lensflow.models.kinds.classifier import Classifier
from lensflow.models.loading import Runner
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Count, Seconds

_CONTEXT = 1.15  # classifiers learn from pictures with some room around their subject


class Classify(ModelStep[Classifier]):
    """With `objects`, a tracked one is looked at again `every` so many seconds."""

    name = "classify"
    needs = Classifier

    def __init__(
        self,
        runner: Runner[Classifier],
        *,
        top: Count = 3,
        objects: bool = False,
        every: Seconds = 2,
    ) -> None:
        super().__init__(runner)
        self.stateful = objects
        self._top, self._every = top, every
        self._known: dict[int | None, tuple[TopLabels, float]] = {}  # by track, and when

    async def process(self, result: Result) -> Result:
        frame = result.frame
        if not self.stateful:
            return replace(result, top_labels=await self._name(lambda: frame.bgr))
        objects = await asyncio.gather(*(self._named(frame, found) for found in result.objects))
        tracks = {each.last.track for each in result._present}
        self._known = {track: known for track, known in self._known.items() if track in tracks}
        present = tuple(
            replace(
                each, last=replace(each.last, top_labels=self._known.get(each.last.track, ((),))[0])
            )
            for each in result._present
        )
        return replace(result, objects=tuple(objects), _present=present)

    async def _named(self, frame: Frame, found: Detection) -> Detection:
        labels, when = self._known.get(found.track, ((), -math.inf))
        if found.track is None or frame.media_time - when >= self._every:
            labels = await self._name(lambda: _around(frame.bgr, found))
            self._known[found.track] = labels, frame.media_time
        return replace(found, top_labels=labels)

    async def _name(self, picture: Callable[[], Pixels]) -> TopLabels:
        model = self.runner.model
        tensors, _ = await compute(lambda: model.prepare(picture()))
        return model.decode(await self.runner.queue.infer(tensors), self._top)


def _around(picture: Pixels, found: Detection) -> Pixels:
    """As near a square as the frame allows, so that the model's centre crop cuts nothing off."""
    left, top, right, bottom = found.box
    side = math.ceil(max(right - left, bottom - top, 1) * _CONTEXT)
    height, width = (min(side, length) for length in picture.shape[:2])
    x = min(max(round((left + right - width) / 2), 0), picture.shape[1] - width)
    y = min(max(round((top + bottom - height) / 2), 0), len(picture) - height)
    return picture[y : y + height, x : x + width]
