"""The step `turned-faces`."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from typing import Annotated

import cv2
import numpy as np

from lensflow.core.detection import Detection, Keypoints
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.result import Result
from lensflow.core.transform import Transform
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.schema.options import Option
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Score
from lensflow.system.compute import compute
from lensflow.vision.boxes import new_among
from lensflow.vision.search_windows import merged, window_starts

_ANGLES = 60, 300, 120, 240, 180  # degrees. A detector copes with half the step between them
_STILL_SIDE, _VIDEO_SIDE = 2000, 960  # pixels, to which a larger frame is reduced
_ONE_LOOK = 1.3  # of the model's side, up to which a turned frame is not cut into windows
_SWEEP_SECONDS, _SWEEP_FRAMES = 0.3, 10  # between looks at an angle: less than is looked ahead
_ACTIVE_SECONDS = 1.5  # for which an angle that found a face is tried on every frame
_ANY_WAY_UP = 1.2  # by which a box grows, so that an upright cover holds a turned head


class FindTurnedFaces(ModelStep[Detector]):
    """Adds faces that are sideways or upside down, as under a ceiling camera.

    A still image is searched at every angle. A video is searched at each three times a second, and
    in every frame at those that have lately found a face.
    """

    model_type = Detector
    requires = provides = ("objects",)
    changes_picture = False
    stateful = auxiliary = True
    seconds_per_frame = 0.04
    labels = ("face",)

    def __init__(
        self,
        runner: Runner[Detector],
        *,
        enabled: Annotated[bool, Option("Turn it off if every face is upright.")] = True,
        threshold: Annotated[Score, Option("The least score of a turned face.")] = 0.7,
    ) -> None:
        super().__init__(runner)
        self._enabled, self._threshold = enabled, threshold
        self._due = dict.fromkeys(_ANGLES, -math.inf)  # media times
        self._found_at = dict.fromkeys(_ANGLES, -math.inf)  # media times

    async def process(self, result: Result) -> Result:
        frame, faces, now = result.frame, result.objects, result.frame.media_time
        period = min(_SWEEP_SECONDS, _SWEEP_FRAMES * frame.timing.duration or math.inf)
        small: Pixels | None = None
        for number, angle in enumerate(_ANGLES if self._enabled and not result.gated else ()):
            # The looks are spread out in time, so that a camera's frames are not held up by all.
            is_due = not now < self._due[angle] <= now + period
            if frame.is_still or is_due or now - self._found_at[angle] < _ACTIVE_SECONDS:
                self._due[angle] = now + period - (now - period * number / len(_ANGLES)) % period
                small = await compute(_reduced, frame) if small is None else small
                found = await self._at_angle(frame, small, angle)
                if new := new_among(found, (*faces, *result.ignored)):
                    faces, self._found_at[angle] = (*faces, *map(_widened, new)), frame.media_time
        return replace(result, objects=faces)

    async def _at_angle(self, frame: Frame, small: Pixels, angle: float) -> list[Detection]:
        scale = max(small.shape[:2]) / max(frame.size)
        matrix = cv2.getRotationMatrix2D((0, 0), angle, 1)
        corners = np.array([*product((0, small.shape[1]), (0, len(small)))]) @ matrix[:, :2].T
        matrix[:, 2] = -corners.min(0)
        width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
        turned = await compute(lambda: cv2.warpAffine(small, matrix, (width, height)))
        side, windows = self.model.size[0], [(0, 0, width, height)]
        if max(width, height) > _ONE_LOOK * side:
            starts = (window_starts(each, min(side, each)) for each in (width, height))
            # An image may have a face that is larger than a window, too.
            windows[frame.is_still :] = [(x, y, x + side, y + side) for x, y in product(*starts)]
        looks, onto = [], Transform(matrix * (scale, scale, 1))
        for left, top, right, bottom in windows:
            tensors, transform = await compute(self.model.prepare, turned[top:bottom, left:right])
            outputs = await self.runner.queue.infer(tensors)
            from_turned = transform.from_region(-left, -top, 1, 1)
            looks.append(self.model.decode(outputs, from_turned, (width, height), self._threshold))
        faces = (_turned_back(face, onto, frame.size) for face in merged(looks))
        return [face for face in faces if face.box[0] < face.box[2] and face.box[1] < face.box[3]]


def _reduced(frame: Frame) -> Pixels:
    scale = min((_STILL_SIDE if frame.is_still else _VIDEO_SIDE) / max(frame.size), 1)
    return frame.resized((max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)))


def _turned_back(face: Detection, onto: Transform, frame: Size) -> Detection:
    """The face in the frame, with a square box."""
    corners = np.reshape(face.box, (2, 2))
    centre, half = onto.to_frame(corners.mean(0)), np.ptp(corners, axis=0).mean() / onto.scale / 2
    box = np.clip([centre - half, centre + half], 0, frame).ravel().tolist()
    points = map(tuple, onto.to_frame(np.array(face.keypoints).reshape(-1, 2)).tolist())
    return replace(face, box=tuple(box), keypoints=Keypoints(points, face.keypoints.names))


def _widened(face: Detection) -> Detection:
    corners = np.reshape(face.box, (2, 2))
    box = corners.mean(0) + (corners - corners.mean(0)) * _ANY_WAY_UP
    return replace(face, box=tuple(box.ravel().tolist()))
