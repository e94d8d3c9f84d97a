"""The step `hide-faces`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import numpy as np

from lensflow.core.compute import compute
from lensflow.core.detection import Box
from lensflow.core.frame import Frame, Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.face_input import require_faces
from lensflow.steps.options import (
    EFFECT_COLOUR,
    Colour,
    Seconds,
)
from lensflow.vision.boxes import iou
from lensflow.vision.redaction import hide

_SPREAD = 0.5  # of its size, each way and each second, for as long as a face is not seen
_LONGEST_SPREAD = 1.0
_SAME_FACE = 0.25  # intersection over union


class HideFaces(Step):
    """Covers every face, doubtful ones too. Without a `colour` it pixelates them."""

    requires = ("objects",)
    provides = ("redaction",)
    stateful = True

    def __init__(
        self,
        *,
        colour: Annotated[Colour | None, EFFECT_COLOUR] = None,
        hold: Annotated[Seconds, Option("How long a face that is lost stays covered.")] = 1.5,
    ) -> None:
        self._colour, self._hold = colour, hold
        self._seen: list[tuple[Box, float]] = []  # each face where it last was, and when

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        require_faces(self.name, upstream, keypoints=False)
        return super().connect(upstream)

    async def process(self, result: Result) -> Result:
        frame, now = result.frame, result.frame.media_time
        found = [
            f.box for f in (*result.objects, *result._weak, *result._ignored) if f.label == "face"
        ]
        lost = [
            (box, at) for box, at in self._seen if now - at <= self._hold and not frame._is_still
        ]
        if found and lost:
            closest = iou(np.array([box for box, _ in lost]), np.array(found)).max(1)
            lost = [each for each, fit in zip(lost, closest, strict=True) if fit < _SAME_FACE]
        self._seen = [*lost, *((box, now) for box in found)]
        # EXIF may say where it was taken and by whom, and may hold an uncovered preview.
        metadata = replace(frame._metadata, exif=None)
        if not self._seen:
            return replace(result, frame=replace(frame, _metadata=metadata))
        metadata = metadata.in_colour() if self._colour else metadata
        return replace(result, frame=frame._showing(await compute(self._cover, frame), metadata))

    def _cover(self, frame: Frame) -> Pixels:
        picture = frame.bgr.copy()
        for (left, top, right, bottom), at in self._seen:
            more = _SPREAD * min(frame.media_time - at, _LONGEST_SPREAD) * (right - left)
            hide(picture, (left - more, top - more, right + more, bottom + more), self._colour)
        return picture
