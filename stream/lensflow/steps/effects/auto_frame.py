"""The step `auto-frame`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from lensflow.core.frame import Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.core.transform import Transform
from lensflow.schema.options import Option
from lensflow.steps.people.face_input import require_faces
from lensflow.steps.results import moved_to
from lensflow.system.compute import compute
from lensflow.vision.framing import Framing


class AutoFrame(Step):
    """Pans and zooms to keep the faces framed. The picture keeps its size."""

    requires = ("objects",)
    provides = ("reframing",)
    stateful = True

    def __init__(
        self,
        *,
        max_zoom: Annotated[
            float,
            Field(ge=1, le=8),
            Option("The most that auto-framing enlarges.", "every", "N", editable=True, live=True),
        ] = 1.8,
    ) -> None:
        self._max_zoom = max_zoom
        self._framing = Framing(max_zoom)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        require_faces(self.name, upstream, keypoints=False)
        return super().connect(upstream)

    async def process(self, result: Result) -> Result:
        frame = result.frame
        framing = Framing(self._max_zoom) if frame.is_still else self._framing
        faces = [each.box for each in result.objects if each.label == "face"]
        left, top, right, _ = framing.view(faces, frame.size, frame.media_time)
        zoom = frame.width / (right - left)
        if (zoom - 1) * frame.width < 0.2:
            return result
        shift = -left * zoom, -top * zoom
        matrix = Transform(np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])).between_indices()

        def zoomed(pixels: Pixels) -> Pixels:
            return cv2.warpAffine(pixels, matrix, frame.size, borderMode=cv2.BORDER_REPLICATE)

        def reframe() -> Result:
            alpha = frame.metadata.alpha
            metadata = replace(frame.metadata, alpha=None if alpha is None else zoomed(alpha))
            return moved_to(frame.showing(zoomed(frame.bgr), metadata), result, zoom, shift)

        return await compute(reframe)
