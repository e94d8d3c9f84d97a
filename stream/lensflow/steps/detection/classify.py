"""The step `classify`."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from lensflow.core.detection import Detection, TopLabels, Track
from lensflow.core.frame import Frame, Pixels
from lensflow.core.result import Result
from lensflow.core.step import Declaration
from lensflow.inference.engine import Tensor
from lensflow.models.kinds.classifier import Classifier
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.options import Count, Seconds
from lensflow.steps.per_object import Inference, PerObjectStep, Subject

_CONTEXT = 1.15  # classifiers learn from pictures with some room around their subject


class Classify(PerObjectStep[Classifier, None, None]):
    """Names what the whole frame shows, or what each object is, in `top_labels`."""

    model_type = Classifier
    changes_picture = False
    seconds_per_frame = 0.1

    def __init__(
        self,
        runner: Runner[Classifier],
        *,
        top: Annotated[Count, Option("How many labels to give.")] = 3,
        objects: Annotated[bool, Option("Classify each object, and not the frame.")] = False,
        every: Annotated[Seconds, Option("Seconds until a tracked object is looked at again.")] = 2,
    ) -> None:
        super().__init__(runner)
        self._top, self._objects, self._every = top, objects, every
        self._decoded: dict[int | None, tuple[Inference[None], TopLabels]] = {}  # by track

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        return Declaration(name, ["objects"] if options["objects"] else [], [])

    async def process(self, result: Result) -> Result:
        if self._objects:
            return await super().process(result)
        outputs, _ = await self.infer(result.frame)
        return replace(result, top_labels=self.model.decode(outputs, self._top))

    def new_state(self) -> None:
        return None

    def select(self, result: Result, known: Collection[int]) -> Sequence[Detection]:
        return result.objects

    def crop(
        self, frame: Frame, detection: Detection, state: None, latest: Inference[None] | None
    ) -> tuple[None, Sequence[Tensor] | None]:
        if latest and frame.media_time - latest.media_time < self._every:
            return None, None
        return None, self.model.prepare(_around(frame.bgr, detection))[0]

    def decode(self, result: Result, subjects: Sequence[Subject[None, None]]) -> Result:
        objects = []
        for subject in subjects:
            inference, labels = self._decoded.get(subject.detection.track, (None, ()))
            if inference is not subject.inference:
                labels = self.model.decode(subject.inference.outputs, self._top)
                self._decoded[subject.detection.track] = subject.inference, labels
            objects.append(replace(subject.detection, top_labels=labels))
        # An object that is not seen just now keeps its labels, for its events.
        alive = {track.detection.track for track in result.tracks}
        self._decoded = {track: each for track, each in self._decoded.items() if track in alive}
        return replace(
            result, objects=tuple(objects), tracks=tuple(map(self._named, result.tracks))
        )

    def _named(self, track: Track) -> Track:
        _, labels = self._decoded.get(track.detection.track, (None, ()))
        return replace(track, detection=replace(track.detection, top_labels=labels))


def _around(picture: Pixels, found: Detection) -> Pixels:
    """The region around a box, as square as can be, so that a centre crop cuts nothing off."""
    left, top, right, bottom = found.box
    side = math.ceil(max(right - left, bottom - top, 1) * _CONTEXT)
    height, width = (min(side, length) for length in picture.shape[:2])
    x = min(max(round((left + right - width) / 2), 0), picture.shape[1] - width)
    y = min(max(round((top + bottom - height) / 2), 0), len(picture) - height)
    return picture[y : y + height, x : x + width]
