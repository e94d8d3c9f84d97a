"""The step `classify`."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Annotated, Any, TypeVar

from lensflow.core.detection import Detection, TopLabels, Track
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels
from lensflow.core.info import ClassifierInfo, PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Declaration
from lensflow.inference.engine import Tensor
from lensflow.models.kinds.classifier import Classifier
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.schema.validation import Names
from lensflow.steps.options import Count, Name, Seconds
from lensflow.steps.per_object import Inference, PerObjectStep, Subject
from lensflow.system.label_suggestions import suggest_label
from lensflow.system.names import plain_label

T = TypeVar("T", Detection, Result)

_CONTEXT = 1.15  # classifiers learn from pictures with some room around their subject


class Classify(PerObjectStep[Classifier, None, None]):
    """Names what the whole frame shows, or what each object is, in `classifications`."""

    model_type = Classifier
    changes_picture = False
    seconds_per_frame = 0.1

    def __init__(
        self,
        runner: Runner[Classifier],
        *,
        name: Annotated[
            Name | None, Option("What its answer is kept as. The default is the model's name.")
        ] = None,
        top: Annotated[Count, Option("How many labels to give.")] = 3,
        objects: Annotated[bool, Option("Classify each object, and not the frame.")] = False,
        labels: Annotated[Names, Option("Classify only the objects with these labels.")] = (),
        every: Annotated[Seconds, Option("Seconds until a tracked object is looked at again.")] = 2,
    ) -> None:
        super().__init__(runner)
        self._top, self._objects, self._every = top, objects or bool(labels), every
        self._answer, self._only = name or self.model.manifest.name, labels
        self._decoded: dict[int | None, tuple[Inference[None], TopLabels]] = {}  # by track

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        return Declaration(name, ["objects"] if options["objects"] or options["labels"] else [], [])

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        found = {*upstream.labels}.union(*(each.labels for each in upstream.detectors))
        for label in self._only if upstream.detectors or not upstream.more_labels else ():
            if plain_label(label) not in map(plain_label, found):
                fault = f"'classify' is limited to '{label}', which no step before it finds."
                raise ConfigError(f"{fault} {suggest_label(label, found)}")
        names = chain([self._answer], (f"{self._answer}-{number}" for number in count(2)))
        self._answer = next(name for name in names if name not in upstream.classifiers)
        own = ClassifierInfo(
            labels=tuple(self.model.manifest.labels),
            of_objects=self._objects,
            follows_events="new" in upstream.event_types,
        )
        info = super().connect(upstream)
        return replace(info, classifiers={**upstream.classifiers, self._answer: own})

    async def process(self, result: Result) -> Result:
        if self._objects:
            return await super().process(result)
        outputs, _ = await self.infer(result.frame)
        return self._answered(result, self.model.decode(outputs, self._top))

    def new_state(self) -> None:
        return None

    def select(self, result: Result, known: Collection[int]) -> Sequence[Detection]:
        only = {*map(plain_label, self._only)}
        return [each for each in result.objects if not only or plain_label(each.label) in only]

    def crop(
        self, frame: Frame, detection: Detection, state: None, latest: Inference[None] | None
    ) -> tuple[None, Sequence[Tensor] | None]:
        if latest and frame.media_time - latest.media_time < self._every:
            return None, None
        return None, self.model.prepare(_around(frame.bgr, detection))[0]

    def decode(self, result: Result, subjects: Sequence[Subject[None, None]]) -> Result:
        answered = {}
        for subject in subjects:
            inference, labels = self._decoded.get(subject.detection.track, (None, ()))
            if inference is not subject.inference:
                labels = self.model.decode(subject.inference.outputs, self._top)
                self._decoded[subject.detection.track] = subject.inference, labels
            answered[id(subject.detection)] = self._answered(subject.detection, labels)
        # An object that is not seen just now keeps its labels, for its events.
        alive = {track.detection.track for track in result.tracks}
        self._decoded = {track: each for track, each in self._decoded.items() if track in alive}
        objects = tuple(answered.get(id(each), each) for each in result.objects)
        return replace(result, objects=objects, tracks=tuple(map(self._named, result.tracks)))

    def _named(self, track: Track) -> Track:
        _, labels = self._decoded.get(track.detection.track, (None, ()))
        return (
            replace(track, detection=self._answered(track.detection, labels)) if labels else track
        )

    def _answered(self, subject: T, labels: TopLabels) -> T:
        by_name = {**subject.classifications, self._answer: labels}
        return replace(subject, top_labels=labels, classifications=by_name)


def _around(picture: Pixels, found: Detection) -> Pixels:
    """The region around a box, as square as can be, so that a centre crop cuts nothing off."""
    left, top, right, bottom = found.box
    side = math.ceil(max(right - left, bottom - top, 1) * _CONTEXT)
    height, width = (min(side, length) for length in picture.shape[:2])
    x = min(max(round((left + right - width) / 2), 0), picture.shape[1] - width)
    y = min(max(round((top + bottom - height) / 2), 0), len(picture) - height)
    return picture[y : y + height, x : x + width]
