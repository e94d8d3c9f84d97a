"""The step `parse-faces`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, Size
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
from lensflow.vision.patches import drawn_out
from lensflow.vision.preprocess import FaceAlignment
from lensflow.vision.smoothing import (
    ScoreSmoother,
    crop_thumbnail,
    looks_the_same,
    smooth_alignment,
)

_REST_SECONDS = 0.11  # the longest that a face which looks the same goes unparsed
_ONE_FRAME = 0.05  # seconds


@dataclass(frozen=True, slots=True)
class _Crop:
    transform: Transform
    thumbnail: Floats


@dataclass(slots=True)
class _FaceState:
    aligned: tuple[FaceAlignment, float] | None = None  # the latest, and its media time
    scores: ScoreSmoother = field(default_factory=ScoreSmoother)
    decoded: tuple[Inference[_Crop], Patch] | None = None  # the latest to be finished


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
        *,
        max_faces: MaxFaces = None,
        steady: Annotated[
            bool, Option("Smooth each face over time, and skip frames in which it looks the same.")
        ] = True,
        tolerance: Annotated[
            Threshold, Option("A change below this, in levels of 255, may wait for a frame or two.")
        ] = 24,
    ) -> None:
        super().__init__(runner)
        self.mask_classes = runner.model.manifest.labels
        self._max_faces = max_faces
        self._steady = steady
        self._tolerance = tolerance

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
        tensors = self.model.prepare_crop(frame.bgr, transform)
        crop = _Crop(transform, crop_thumbnail(tensors[0][0]))
        if (
            self._steady
            and latest
            and (age := frame.media_time - latest.media_time) < _REST_SECONDS
        ):
            tolerance = self._tolerance if age < _ONE_FRAME else self._tolerance / 2
            if looks_the_same(crop.thumbnail, latest.crop.thumbnail, tolerance):
                return crop, None
        return crop, tensors

    def decode(self, result: Result, subjects: Sequence[Subject[_FaceState, _Crop]]) -> Result:
        patches = [self._patch(face, result.frame.size) for face in subjects]
        faces = [face.detection for face in subjects]
        return add_face_masks(result, faces, patches, self.mask_classes)

    def _patch(self, face: Subject[_FaceState, _Crop], frame: Size) -> Patch:
        last, patch = face.state.decoded or (None, None)
        if patch and last is face.inference:
            return self.model.moved(patch, face.crop.transform)
        scores = self.model.scores_in(face.inference.outputs)
        if self._steady and scores.ndim == 3:  # a full-size model gives only labels
            seconds = face.inference.media_time - (last or face.inference).media_time
            scores = face.state.scores.blend(scores, face.crop.thumbnail, seconds)
        patch = self.model.decode(scores, face.crop.transform)
        patch = drawn_out(self.model.manifest.corrected(patch), frame)
        face.state.decoded = face.inference, patch
        return patch
