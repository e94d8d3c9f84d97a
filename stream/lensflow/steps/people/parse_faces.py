"""The step `parse-faces`."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.masks import Patch
from lensflow.core.result import Result
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Tensor
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.options import Threshold
from lensflow.steps.people.face_input import MaxFaces, largest_faces, require_faces
from lensflow.steps.per_object import Inference, PerObjectStep, Subject
from lensflow.steps.results import add_face_masks
from lensflow.vision.body_parsing import (
    BODY_CLASSES,
    CELLS_IN_A_PICTURE,
    CELLS_IN_A_VIDEO,
    BodyCrop,
    BodyParser,
)
from lensflow.vision.exposure import brightened, gain_for
from lensflow.vision.patches import drawn_out
from lensflow.vision.preprocess import FaceAlignment, part_for
from lensflow.vision.smoothing import (
    ScoreSmoother,
    crop_thumbnail,
    looks_the_same,
    smooth_alignment,
)

_REST_SECONDS = 0.11  # the longest that a face which looks the same goes unparsed
_ONE_FRAME = 0.05  # seconds
_BODY_TOLERANCE = 60.0  # grey levels. Words and blinks do not move hair or shoulders
_SCENE = 80, 45


@dataclass(frozen=True, slots=True)
class _Crop:
    transform: Transform
    thumbnail: Floats
    scene: Pixels  # a thumbnail of the whole frame
    body: BodyCrop | None = None  # if that is looked at too


@dataclass(slots=True)
class _FaceState:
    aligned: tuple[FaceAlignment, float] | None = None  # the latest, and its media time
    scores: ScoreSmoother = field(default_factory=ScoreSmoother)
    decoded: tuple[Inference[_Crop], Patch] | None = None  # the latest to be finished
    body_seen: _Crop | None = None  # the latest crop with a body
    body: BodyParser = field(default_factory=BodyParser)


class ParseFaces(PerObjectStep[Segmenter, _FaceState, _Crop]):
    """Gives each pixel around each face a class, steadily over time."""

    model_type = Segmenter
    requires = ("objects",)
    provides = ("mask",)
    changes_picture = False
    seconds_per_frame = 0.015

    def __init__(
        self,
        runner: Runner[Segmenter],
        selfie: Runner[Segmenter] | None = None,
        *,
        max_faces: MaxFaces = None,
        steady: Annotated[
            bool, Option("Smooth each face over time, and skip frames in which it looks the same.")
        ] = True,
        tolerance: Annotated[
            Threshold, Option("A change below this, in levels of 255, may wait for a frame or two.")
        ] = 24,
        body: Annotated[
            bool,
            Option("Keep hair and clothes to the person, and follow them beyond the face's crop."),
        ] = True,
    ) -> None:
        super().__init__(runner, *filter(None, [selfie]))
        self.mask_classes = runner.model.manifest.labels
        self._selfie = selfie if body and {*BODY_CLASSES} <= {*self.mask_classes} else None
        self._max_faces = max_faces
        self._steady = steady
        self._tolerance = tolerance

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["selfie"] if options["body"] else []

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        require_faces(self.name, upstream, keypoints=True)
        return super().connect(upstream)

    def new_state(self) -> _FaceState:
        return _FaceState()

    def select(self, result: Result, known: Collection[int]) -> Sequence[Detection]:
        return largest_faces(result, self._max_faces, known)

    def remembered(self, result: Result, chosen: Sequence[Detection]) -> Collection[int | None]:
        return {face.track for face in chosen}  # after a gap, its old crop and scores would mislead

    def crop(
        self, frame: Frame, detection: Detection, state: _FaceState, latest: Inference[_Crop] | None
    ) -> tuple[_Crop, Sequence[Tensor] | None]:
        alignment = FaceAlignment.of(np.array(detection.keypoints))
        if self._steady and state.aligned:
            earlier, then = state.aligned
            alignment = smooth_alignment(earlier, alignment, frame.media_time - then)
        state.aligned = alignment, frame.media_time
        transform = self.model.crop_for(alignment)
        picture = self.model.prepare_crop(*part_for(frame.picture, transform, self.model.size))[0][
            0
        ]
        scene = frame.resized(_SCENE)
        gain = gain_for(scene)
        picture = brightened(picture, gain)
        crop = _Crop(transform, crop_thumbnail(picture), scene)
        seen = state.body_seen if self._steady and latest else None
        has_gestured = bool(
            seen and seen.body and seen.body.has_changed(seen.scene, scene, frame.size)
        )
        if (
            self._steady
            and latest
            and not has_gestured
            and (age := frame.media_time - latest.media_time) < _REST_SECONDS
        ):
            tolerance = self._tolerance if age < _ONE_FRAME else self._tolerance / 2
            if looks_the_same(crop.thumbnail, latest.crop.thumbnail, tolerance):
                return crop, None
        if not self._selfie or (not has_gestured and _body_serves(seen, crop, frame)):
            return crop, [picture[None]]
        last = state.body_seen.body if state.body_seen else None
        cells = self.model.size[0] * (CELLS_IN_A_PICTURE if frame.is_still else CELLS_IN_A_VIDEO)
        body = BodyCrop.of(frame, alignment, cells, self._selfie.model.size, gain, last)
        state.body_seen = replace(crop, body=body)
        return state.body_seen, [each[None] for each in (picture, *(body.views if body else ()))]

    async def infer_crop(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        runners = zip(
            filter(None, (self.runner, self._selfie, self._selfie)), tensors, strict=False
        )
        outputs = await asyncio.gather(*(each.queue.infer([tensor]) for each, tensor in runners))
        return [each[0] for each in outputs]

    def decode(self, result: Result, subjects: Sequence[Subject[_FaceState, _Crop]]) -> Result:
        patches = [self._patch(face, result) for face in subjects]
        faces = [face.detection for face in subjects]
        return add_face_masks(result, faces, patches, self.mask_classes)

    def _patch(self, face: Subject[_FaceState, _Crop], result: Result) -> Patch:
        last, patch = face.state.decoded or (None, None)
        if patch and last is face.inference:
            return face.state.body.around(self.model.moved(patch, face.crop.transform))
        scores = self.model.scores_in(face.inference.outputs)
        if self._steady and scores.ndim == 3:  # a full-size model gives only labels
            seconds = face.inference.media_time - (last or face.inference).media_time
            scores = face.state.scores.blend(scores, face.crop.thumbnail, seconds)
        patch = self.model.decode(scores, face.crop.transform)
        patch = drawn_out(self.model.manifest.corrected(patch), result.frame.size)
        face.state.decoded = face.inference, patch
        if self._selfie and (body := face.inference.crop.body) and patch.scores is not None:
            person = [
                self._selfie.model.foreground_logits([each]) for each in face.inference.outputs[1:]
            ]
            faces = largest_faces(result, len(result.objects), ())
            others = [
                FaceAlignment.of(np.array(f.keypoints)) for f in faces if f is not face.detection
            ]
            face.state.body.learn(body, person, patch, self.mask_classes, others)
        return face.state.body.around(patch)


def _body_serves(seen: _Crop | None, crop: _Crop, frame: Frame) -> bool:
    if not (seen and seen.body) or frame.media_time - seen.body.media_time >= _REST_SECONDS:
        return False
    return looks_the_same(crop.thumbnail, seen.thumbnail, _BODY_TOLERANCE)
