"""The step `name-faces`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.info import PipelineInfo
from lensflow.core.known import Example, Known
from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.kinds.face_embedding import FaceEmbedder
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.steps.recognition.face_features import (
    LEAST_WIDTH,
    FaceFeatures,
    head_of,
    widest_face_of,
)
from lensflow.steps.recognition.recogniser import Recogniser, Study, clear_leader
from lensflow.steps.recognition.teachable import Teachable

Likeness: TypeAlias = Mapping[str, float]  # a cosine for each name. No features are kept

ALIKE, ALIKE_IN_A_STILL = 0.58, 0.65
_UNLIKE, _SURELY_UNLIKE = 0.45, 0.25
_CLEAR_WIDTH = 40  # pixels. A smaller face is less like its own photograph
_LEAD = 0.08  # over the next name
_AGREEING = 3  # looks, for a name
_DISAGREEING = 3  # in a row, which take it away again
_LABELS = "person", "face"
# Seconds between looks: at someone who seems known, at a face that has not shown, and to be sure
# that a track has not passed to someone else.
_SOON, _NOW_AND_THEN, _TO_CHECK = 0.2, 1.0, 2.0


class NameFaces(Teachable, Recogniser[Likeness], ModelStep[FaceEmbedder]):
    """Gives a person or a face the `name` of the examples in `known/faces` that it is like."""

    model_type = FaceEmbedder
    learns, usual_model = "faces", "face-id"
    seconds_per_frame = 0.004

    def __init__(self, embedder: Runner[FaceEmbedder], detector: Runner[Detector]) -> None:
        super().__init__(embedder, detector)
        self._features = FaceFeatures(embedder, detector)
        self._others: Sequence[Detection] = ()

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ("yunet",)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        return replace(super().connect(upstream), named_labels=(*upstream.named_labels, *_LABELS))

    async def learn(self, example: Example) -> Example:
        is_a_head = example.label in _LABELS  # cut from a visit, where others may stand behind
        features = await self._features.of_photograph(example.path, is_a_head=is_a_head)
        return replace(example, features=features)

    async def process(self, result: Result) -> Result:
        self._others = result.objects
        return await super().process(result)

    def wants(self, found: Detection) -> bool:
        is_near = widest_face_of(found) * self.detail >= LEAST_WIDTH
        return found.label in _LABELS and is_near and not self._may_be_another(found)

    async def look(self, frame: Frame, found: Detection) -> Likeness | None:
        if (face := await self._features.of_person(frame, found)) is None:
            return None
        likeness = likeness_of(face[0], self.context.known())
        study = self.studies.get(found.track)
        name = study.fields.get("name") if study else None
        # Looks that say neither yes nor no must not wear a name away.
        unlike = _UNLIKE if face[1] >= _CLEAR_WIDTH else _SURELY_UNLIKE
        return None if name and unlike <= likeness.get(name, 0) < ALIKE else likeness

    def conclude(self, looks: Sequence[Likeness], *, still: bool) -> Mapping[str, Any]:
        names = self.context.known().names(["faces"])
        name = nearest(looks[0], ALIKE_IN_A_STILL) if still else agreed(looks)
        return {"name": name} if name in names else {}

    def pause_for(self, study: Study[Likeness], found: Detection) -> float:
        best = [max(look.values(), default=0) for look in study.looks]
        is_a_stranger = len(best) >= _AGREEING and max(best[-_AGREEING:]) < _SURELY_UNLIKE
        if study.fields:
            return _SOON if study.looks[-1].get(study.fields["name"], 0) < ALIKE else _TO_CHECK
        if is_a_stranger:
            return max(super().pause_for(study, found), _TO_CHECK)
        if best and best[-1] >= ALIKE and study.tries < 10 * _AGREEING:
            return _SOON
        return min(super().pause_for(study, found), _NOW_AND_THEN)

    def _may_be_another(self, found: Detection) -> bool:
        """Whether a second person's head is where this one's is, so a face could be either's."""
        left, top, right, bottom = head_of(found)
        for other in self._others:
            if other.label == found.label and other.box != found.box:
                middle = (other.box[0] + other.box[2]) / 2
                if left < middle < right and abs(other.box[1] - top) < (bottom - top) / 3:
                    return True
        return False


def likeness_of(features: Floats, known: Known) -> Likeness:
    """For each person, the cosine with their nearest picture."""
    likeness: dict[str, float] = {}
    for example in known.of("faces"):
        cosine = float(np.dot(features, np.asarray(example.features)))
        likeness[example.name] = max(cosine, likeness.get(example.name, -1))
    return likeness


def nearest(look: Likeness, least: float = ALIKE) -> str | None:
    """The name that one look speaks for, if any."""
    return clear_leader(look, least, _LEAD)


def agreed(looks: Sequence[Likeness]) -> str | None:
    """The name for which several looks speak, and half of all, since it was last contradicted."""
    for name in dict.fromkeys(filter(None, map(nearest, reversed(looks)))):
        votes = counted = against = 0
        for look in looks:
            vote = nearest(look)
            against = against + 1 if vote != name and (vote or look.get(name, 0) < _UNLIKE) else 0
            votes, counted = votes + (vote == name), counted + (against == 0)
            if against >= _DISAGREEING:
                votes = counted = 0
        if votes >= max(_AGREEING, counted / 2):
            return name
    return None
