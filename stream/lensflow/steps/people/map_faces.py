"""The step `map-faces`."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2

from lensflow.core.class_groups import FACE_CLASSES
from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.masks import Patch
from lensflow.core.result import Result
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Tensor
from lensflow.models.kinds.hair import HairModel
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.steps.per_object import Inference, PerObjectStep, Subject
from lensflow.steps.results import add_face_masks
from lensflow.vision import face_map
from lensflow.vision.body_parsing import CELLS_IN_A_PICTURE, CELLS_IN_A_VIDEO, BodyCrop, BodyParser
from lensflow.vision.face_map import CELLS, FOVEA
from lensflow.vision.face_measures import main_keypoints
from lensflow.vision.patches import drawn_out, patch_from_scores, without_scrap
from lensflow.vision.preprocess import FaceAlignment, warp_crop
from lensflow.vision.smoothing import (
    ScoreSmoother,
    crop_thumbnail,
    looks_the_same,
    smooth_alignment,
)

_MARGIN, _DROP, _PARSER_SIDE = 1.5, 0.08, 256  # as the built-in parser's
_MESH_NOISE = 0.5  # of a detector's
_REST_SECONDS, _TOLERANCE = 0.15, 60.0  # for hair and shoulders, which words do not move
_LEAST_HAT = 0.3  # of the hair
_HAT_AND_HAIR = FACE_CLASSES.index("hat"), FACE_CLASSES.index("hair")


@dataclass(frozen=True, slots=True)
class _Crop:
    transform: Transform  # to an even grid of as many cells
    picture: Pixels  # on the cells
    points: Floats  # as fractions of the crop
    body: BodyCrop | None = None  # if the models have run


@dataclass(slots=True)
class _FaceState:
    aligned: tuple[FaceAlignment, float] | None = None  # the latest, and its media time
    scores: ScoreSmoother = field(default_factory=ScoreSmoother)
    head: tuple[Inference[_Crop], Floats] | None = None  # the latest to be finished
    body: BodyParser = field(default_factory=BodyParser)


class MapFaces(PerObjectStep[HairModel, _FaceState, _Crop]):
    """Gives what `parse-faces` does, from the mesh and the models `hair` and `selfie`."""

    model_type = HairModel
    requires = ("landmarks",)
    provides = ("mask",)
    changes_picture = False
    mask_classes = FACE_CLASSES
    seconds_per_frame = 0.015

    def __init__(self, runner: Runner[HairModel], selfie: Runner[Segmenter]) -> None:
        super().__init__(runner, selfie)
        self._selfie = selfie

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["selfie"]

    def new_state(self) -> _FaceState:
        return _FaceState()

    def select(self, result: Result, known: Collection[int]) -> Sequence[Detection]:
        return [each for each in result.objects if each.landmarks]

    def remembered(self, result: Result, chosen: Sequence[Detection]) -> Collection[int | None]:
        return {face.track for face in chosen}

    def crop(
        self, frame: Frame, detection: Detection, state: _FaceState, latest: Inference[_Crop] | None
    ) -> tuple[_Crop, Sequence[Tensor] | None]:
        assert detection.landmarks is not None
        alignment = FaceAlignment.of(main_keypoints(detection.landmarks.points))
        if state.aligned:
            earlier, then = state.aligned
            alignment = smooth_alignment(earlier, alignment, frame.media_time - then, _MESH_NOISE)
        state.aligned = alignment, frame.media_time
        transform = alignment.crop((CELLS, CELLS), _MARGIN, _DROP)
        picture = warp_crop(frame.bgr, transform, (CELLS, CELLS), pad=None, strength=FOVEA)
        crop = _Crop(transform, picture, transform.to_model(detection.landmarks[:, :2]) / CELLS)
        if latest and frame.media_time - latest.media_time < _REST_SECONDS:
            now, then_seen = crop_thumbnail(picture), crop_thumbnail(latest.crop.picture)
            if looks_the_same(now, then_seen, _TOLERANCE):
                return crop, None
        size = self.model.size
        large = warp_crop(frame.bgr, alignment.crop(size, _MARGIN, _DROP), size, pad=None)
        cells = _PARSER_SIDE * (CELLS_IN_A_PICTURE if frame.is_still else CELLS_IN_A_VIDEO)
        small, last = self._selfie.model.size, latest.crop.body if latest else None
        body = BodyCrop.of(frame, alignment, cells, small, 1, last)
        views = large, cv2.resize(large, small), *(body.views if body else ())
        return replace(crop, body=body), [each[None] for each in views]

    async def infer_crop(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        people = (self._selfie.queue.infer([each]) for each in tensors[1:])
        outputs = await asyncio.gather(self.runner.queue.infer(tensors[:1]), *people)
        return [each[0] for each in outputs]

    def decode(self, result: Result, subjects: Sequence[Subject[_FaceState, _Crop]]) -> Result:
        patches = [self._patch(face, result.frame.size, subjects) for face in subjects]
        return add_face_masks(result, [face.detection for face in subjects], patches, FACE_CLASSES)

    def _patch(
        self,
        face: Subject[_FaceState, _Crop],
        frame: Size,
        faces: Sequence[Subject[_FaceState, _Crop]],
    ) -> Patch:
        last, head = face.state.head or (None, None)
        if head is None or last is not face.inference:
            outputs, crop = face.inference.outputs, face.inference.crop
            hair = face_map.on_cells(self.model.logits(outputs[:1]))
            person = face_map.on_cells(self._selfie.model.foreground_logits(outputs[1:2]))
            scores = face_map.head_scores(crop.points, crop.picture, hair, person)
            seconds = face.inference.media_time - (last or face.inference).media_time
            scores = face.state.scores.blend(scores, crop_thumbnail(crop.picture), seconds)
            patch = patch_from_scores(scores, crop.transform, FOVEA)
            patch = drawn_out(without_scrap(patch, *_HAT_AND_HAIR, _LEAST_HAT), frame)
            assert patch.scores is not None
            head = patch.scores
            face.state.head = face.inference, head
            if crop.body:
                bodies = [self._selfie.model.foreground_logits([each]) for each in outputs[2:]]
                others = [f.state.aligned[0] for f in faces if f is not face and f.state.aligned]
                face.state.body.learn(crop.body, bodies, patch, FACE_CLASSES, others)
        scores = face_map.with_features(head, face.crop.points)
        return face.state.body.around(patch_from_scores(scores, face.crop.transform, FOVEA))
