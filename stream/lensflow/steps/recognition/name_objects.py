"""The step `name-objects`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.info import PipelineInfo
from lensflow.core.known import Example
from lensflow.core.result import Result
from lensflow.models.kinds.image_embedding import ImageEmbedder
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.recognition.embedding_step import EmbeddingStep, check_size, picture_of
from lensflow.steps.recognition.recogniser import Recogniser, Study, clear_leader, side_of
from lensflow.system.compute import compute
from lensflow.vision.object_matching import (
    colour_in,
    colour_of,
    compare,
    differ_in_colour,
    packed,
    side_in,
    trimmed,
)

# For each name, by how much its nearest picture is more alike than it has to be.
Margins: TypeAlias = Mapping[str, float]

_PEOPLE = "person", "face"
_CARS = "car", "truck", "bus", "vehicle"
_ANIMALS = "cat", "dog", "bird", "horse", "sheep", "cow", "bear"
_BIKES = "bicycle", "motorcycle", "bike"
_FAMILIES = _CARS, _ANIMALS, _BIKES  # within which a detector confuses the labels

_SIZE = 168, 168  # at which cars of one colour are told apart much better than at the usual size
_LEAST_SIDE, _OUTLINE = 48, 6  # pixels; and those that a crop from a snapshot has lost
_FURTHEST = 0.6  # of an example's size. A smaller view is too blurred to be like it
# An animal changes its shape, and differs more from the next one than a car does.
_ALIKE, _ANIMALS_ALIKE = 0.86, 0.82
_LEAD, _MORE_IN_A_STILL = 0.02, 0.02
_NEARLY, _UNLIKE = -0.05, -0.25  # margins
_AGREEING = 3  # looks, for a name
_DISAGREEING = 2  # in a row, which take it away again
_SOON, _MOST_SOON = 0.2, 12  # seconds between looks at what is nearly alike; and such looks
_SURE, _MAIN = 0.4, 1.5  # in a photograph: a score; and how many times the next object's side


class NameObjects(EmbeddingStep, Recogniser[Margins]):
    """Gives a vehicle or an animal the `name` of the examples in `known/objects` like it."""

    learns = "objects"
    eager_tries = 3

    def __init__(self, embedder: Runner[ImageEmbedder], detector: Runner[Detector]) -> None:
        super().__init__(embedder, detector)
        self._detector = detector

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ("yolox-cctv",)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        own = (label for label in upstream.labels if label not in _PEOPLE)
        return replace(super().connect(upstream), named_labels=(*upstream.named_labels, *own))

    async def warm_up(self, size: Size) -> None:
        await self.runner.at_size(_SIZE)

    async def learn(self, example: Example) -> Example:
        frame = await picture_of(example)
        crop, label = frame.bgr, example.label
        if label is None:
            found = await self._subject_of(frame, example)
            crop, label = frame.crop(found.box), found.label
        if label in _PEOPLE:
            raise ConfigError(f"{example.path} shows a person. Put it in faces/{example.name}.")
        what, remedy = f"The {label} in {example.path}", "Choose a picture in which it is nearer."
        check_size(crop, _LEAST_SIDE - _OUTLINE, what, remedy)
        view = _view_of(crop)
        features = packed(colour_of(view), await self.embed(view), min(*crop.shape[:2], *_SIZE))
        return replace(example, label=label, features=features)

    async def process(self, result: Result) -> Result:
        for each in result.tracks:  # someone who crouches may first be taken for the dog
            if each.detection.label in _PEOPLE:
                self.studies.pop(each.detection.track, None)
        return await super().process(result)

    def wants(self, found: Detection) -> bool:
        left, top, right, bottom = found.box
        is_large = min(right - left, bottom - top) * self.detail >= _LEAST_SIDE
        return is_large and bool(self._examples_for(found))

    async def look(self, frame: Frame, found: Detection) -> Margins | None:
        crop = await compute(frame.crop, found.box)
        if min(crop.shape[:2]) < _LEAST_SIDE:
            return None
        if (margins := await self._margins_of(crop, found)) is None:
            return None
        study = self.studies.get(found.track)
        if not (study and (name := study.fields.get("name"))) or _vote(margins):
            return margins
        # A name is not worn away by another side of the object, or by nightfall where it stands.
        return margins if margins.get(name, -1) < _UNLIKE and not found.stationary else None

    def conclude(self, looks: Sequence[Margins], *, still: bool) -> Mapping[str, Any]:
        name = _vote(looks[0], _MORE_IN_A_STILL) if still else agreed(looks)
        return {"name": name} if name in self.context.known().names(["objects"]) else {}

    def pause_for(self, study: Study[Margins], found: Detection) -> float:
        is_near = bool(study.looks) and max(study.looks[-1].values(), default=-1) >= _NEARLY
        if is_near and not study.fields and study.tries < _MOST_SOON:
            return _SOON
        return super().pause_for(study, found)

    async def _margins_of(self, crop: Pixels, found: Detection) -> Margins | None:
        """No model is run for an object that is too far off, or whose colour is no example's."""
        view = await compute(_view_of, crop)
        colour = colour_of(view)
        examples = [
            (each.name, each.features)
            for each in self._examples_for(found)
            if each.features is not None and not differ_in_colour(colour, colour_in(each.features))
        ]
        if not examples:
            return {}
        if all(min(crop.shape[:2]) < _FURTHEST * side_in(own) for _, own in examples):
            return None
        features = packed(colour, await self.embed(view))
        least = _ANIMALS_ALIKE if found.label in _ANIMALS else _ALIKE
        margins = await compute(
            lambda: [(compare(features, own) - least, n) for n, own in examples]
        )
        return {name: margin for margin, name in sorted(margins)}

    def _examples_for(self, found: Detection) -> list[Example]:
        family = next((each for each in _FAMILIES if found.label in each), (found.label,))
        return [each for each in self.context.known().of("objects") if each.label in family]

    async def _subject_of(self, frame: Frame, example: Example) -> Detection:
        """The one animal or vehicle that a photograph is of. Or else a person, if it has one."""
        model, found = self._detector.model, list[Detection]()
        for fill in (1, 0.5):  # a camera's detector is not used to what fills the picture
            tensors, transform = model.prepare_frame(frame, fill)
            outputs = await self._detector.queue.infer(tensors)
            found = model.decode(outputs, transform, frame.size, _SURE) or found
            things = sorted((e for e in found if e.label not in _PEOPLE), key=side_of, reverse=True)
            if things and side_of(things[0]) * 2 * _MAIN > max(map(side_of, found)):
                if things[1:] and side_of(things[0]) < _MAIN * side_of(things[1]):
                    fault = f"{example.path} shows several animals or vehicles."
                    raise ConfigError(f"{fault} Crop it to '{example.name}'.")
                return things[0]
        if not found:
            raise ConfigError(
                f"No animal or vehicle is found in {example.path}. Choose a picture that shows "
                "all of it, or name one of its visits in the page."
            )
        return max(found, key=side_of)


def agreed(looks: Sequence[Margins]) -> str | None:
    """The one name for which several looks have spoken, since the object was last another."""
    votes, against = Counter[str](), 0
    for look in looks:
        if vote := _vote(look):
            votes[vote] += 1
        is_unlike = all(look.get(name, -1) < _UNLIKE for name in votes)
        if (against := against + 1 if is_unlike else 0) >= _DISAGREEING:
            votes.clear()
    return next(
        (n for n, own in votes.items() if own >= max(_AGREEING, votes.total() * 0.75)), None
    )


def _vote(look: Margins, least: float = 0) -> str | None:
    return clear_leader(look, least, _LEAD)


def _view_of(crop: Pixels) -> Pixels:
    small = cv2.resize(trimmed(crop), _SIZE, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (0, 0), 1.5))
