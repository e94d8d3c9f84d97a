"""The step `small-faces`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.steps.detection.detect import Detect
from lensflow.steps.tracking.stationary import overlap
from lensflow.vision.search_windows import tiles_for

_NEAR = 0.1  # a face's share of the frame's longer side, from which the first detector is reliable
_SAME = 0.15  # intersection over union
_REST_SECONDS = 1.0  # after a look that added nothing


class FindSmallFaces(Detect):
    """Adds the faces that `detect` is too coarse for, in frames of 1,500 pixels a side or more.

    Its model is loaded at the first such frame. It rests while a camera has a face close to it.
    """

    auxiliary = True
    least_frame_side = 1500

    __rests_until = -math.inf

    def _has_work(self, result: Result) -> bool:
        frame = result.frame
        if frame.is_still:
            return True
        at_a_webcam = not frame.is_video_file and any(_is_near(f, frame) for f in result.objects)
        return frame.media_time >= self.__rests_until and not at_a_webcam

    async def process(self, result: Result) -> Result:
        if not self._has_work(result):
            return result
        frame, weak = result.frame, result.weak
        near = tuple(face for face in result.objects if _is_near(face, frame))
        near_weak = tuple(face for face in weak if _is_near(face, frame))
        searched = await super().process(replace(result, objects=near, weak=near_weak))
        if len(searched.objects) == len(near):
            self.__rests_until = frame.media_time + _REST_SECONDS
            return result
        # Where both have found a small face, this model places it better.
        return replace(
            searched,
            objects=(*searched.objects, *_apart_from(result.objects, searched.objects)),
            weak=(*searched.weak, *_apart_from(weak, searched.objects + searched.weak)),
        )

    async def _detect(self, frame: Frame, fill: float = 1) -> list[Detection]:
        found = await super()._detect(frame, fill)
        is_a_portrait = found and all(_is_near(face, frame) for face in found)
        if frame.is_still and not is_a_portrait:
            return await self._with_tiles(frame, found, [*tiles_for(frame.size, self.model.size)])
        return found


def _is_near(face: Detection, frame: Frame) -> bool:
    left, top, right, bottom = face.box
    return max(right - left, bottom - top) >= _NEAR * max(frame.size)


def _apart_from(faces: Sequence[Detection], others: Sequence[Detection]) -> list[Detection]:
    return [face for face in faces if all(overlap(face.box, o.box) < _SAME for o in others)]
