"""A second look at what a face detector has found, and at pictures that may be turned.

A face scores at least as well when it is cut out upright, and in the mirror. Lettering, wheels and
furniture seldom do. In a video, a face is looked at twice when it is new, and again whenever its
colours are no longer its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lensflow.core.detection import Detection, Keypoints
from lensflow.core.frame import Frame, Pixels
from lensflow.core.transform import Floats, Transform
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.system.compute import ComputePool
from lensflow.vision.boxes import new_among, same_objects
from lensflow.vision.preprocess import FaceAlignment, part_for, warp_crop

_MARGIN = 2.0  # of the aligned square, in a second look. A closer one loses faces in profile
_LEAST_SCORE = 0.1
_SURE = 0.88  # a first score that needs no second look
_EXTRA = 0.025  # by which the mean of the looks has to pass `min_score`
_TRUST_SECONDS = 2.0  # for which a confirmed face may be hidden, and come back unchallenged
# Means of the looks: one that shows which way up a picture is, and what another way up needs.
_PLAINLY_UPRIGHT, _LEAST_IF_TURNED, _LEAD_IF_TURNED = 0.8, 0.7, 0.05
_PLACE_SECONDS = 10.0  # for which a face's place is remembered. Its track has to end sooner
_LEAST_LIKENESS = 0.6  # a face keeps that much of its colours when it turns, or a hand covers it
_PROBATION_SECONDS = 1.5  # after which new colours are a face's own, if it still passes
_LEVELS = 6  # of each colour


@dataclass(frozen=True, slots=True)
class _Occupant:
    """The face that was last seen in some place."""

    face: Detection
    colours: Floats  # as when it was last known to be a face, so that a dissolve adds up
    alike_at: float  # the media time at which it last had them
    seen_at: float


class FaceConfirmation:
    """Give it one camera's frames in their order."""

    def __init__(self, runner: Runner[Detector], min_score: float) -> None:
        self._runner, self._min_score = runner, min_score
        self._trusted: list[tuple[Detection, float]] = []  # with the media time of each
        self._occupants: list[_Occupant] = []
        self._compute = ComputePool()

    async def without_impostors(self, frame: Frame, found: Sequence[Detection]) -> list[Detection]:
        """A video frame's detections, less those that have taken a face's place and are none.

        Even a weak one would otherwise carry on that face's track, and be parsed.
        """
        now = frame.media_time
        earlier = [each for each in self._occupants if now - each.seen_at < _PLACE_SECONDS]
        places = same_objects(found, [each.face for each in earlier])
        kept, present = [], []
        for face, row in zip(found, places, strict=True):
            colours = _colours(frame, face)
            before = [each for each, same in zip(earlier, row, strict=True) if same]
            alike_at = now
            if before and face.score < _SURE:
                likest = before[np.argmax([colours @ each.colours for each in before])]
                if colours @ likest.colours >= _LEAST_LIKENESS:
                    colours = likest.colours
                elif not self._passes(await self._confidence(frame, face)):
                    continue
                elif now - likest.alike_at < _PROBATION_SECONDS:
                    colours, alike_at = likest.colours, likest.alike_at
            kept.append(face)
            if before or face.score >= self._min_score:
                present.append(_Occupant(face, colours, alike_at, now))
        faces = [each.face for each in present]
        self._occupants = present + [each for each in earlier if new_among([each.face], faces)]
        return kept

    async def doubted(self, frame: Frame, faces: Sequence[Detection]) -> list[Detection]:
        """The faces of a video's frame that are new, and fail the second look."""
        now = frame.media_time
        trusted = [(face, then) for face, then in self._trusted if now - then < _TRUST_SECONDS]
        new = new_among(faces, [face for face, _ in trusted])
        failed = [face for face in new if not self._passes(await self._confidence(frame, face))]
        passed = [face for face in faces if face not in failed]
        hidden = [(face, then) for face, then in trusted if new_among([face], passed)]
        self._trusted = [*((face, now) for face in passed), *hidden]
        return failed

    async def in_picture(self, frame: Frame, faces: Sequence[Detection]) -> list[Detection]:
        """The faces that pass, with any that are found once the picture is turned."""
        upright = [(await self._confidence(frame, face), face) for face in faces]
        kept = [face for confidence, face in upright if self._passes(confidence)]
        best = max((confidence for confidence, _ in upright), default=0.0)
        if best >= _PLAINLY_UPRIGHT:
            return kept
        needed, turned = max(best + _LEAD_IF_TURNED, _LEAST_IF_TURNED), []
        for quarters in (1, 2, 3):
            for face in await self._turned(frame, quarters * math.pi / 2):
                turned.append((await self._confidence(frame, face), face))
        better: list[Detection] = []
        for confidence, face in sorted(turned, key=lambda pair: -pair[0]):
            if confidence >= needed:
                better += new_among([face], better)
        return [*better, *new_among(kept, better)]

    def _passes(self, confidence: float) -> bool:
        return confidence >= min(self._min_score + _EXTRA, _SURE)

    async def _confidence(self, frame: Frame, face: Detection) -> float:
        """The mean of its own score and that of the second look."""
        if face.score >= _SURE:
            return face.score
        square = FaceAlignment.of(np.array(face.keypoints))
        crop = await self._cut(frame, square.crop(self._runner.model.size, _MARGIN))
        x, y = np.divide(self._runner.model.size, 2)
        scores = []
        for picture in (crop, cv2.flip(crop, 1)):
            found = await self._look(picture, _LEAST_SCORE)
            central = (f for f in found if f.box[0] < x < f.box[2] and f.box[1] < y < f.box[3])
            scores.append(max((each.score for each in central), default=0))
        return (face.score + sum(scores) / 2) / 2

    async def _turned(self, frame: Frame, angle: float) -> list[Detection]:
        width, height = frame.size
        whole = FaceAlignment(x=width / 2, y=height / 2, side=max(frame.size), angle=angle)
        transform = whole.crop(self._runner.model.size, 1)
        faces = []
        for face in await self._look(await self._cut(frame, transform), self._min_score):
            corners = transform.to_frame(np.reshape(face.box, (2, 2))).clip(0, frame.size)
            (left, top), (right, bottom) = np.sort(corners, axis=0).tolist()
            points = map(tuple, transform.to_frame(np.array(face.keypoints)).tolist())
            keypoints = Keypoints(points, face.keypoints.names)
            faces.append(replace(face, box=(left, top, right, bottom), keypoints=keypoints))
        return faces

    async def _cut(self, frame: Frame, transform: Transform) -> Pixels:
        size = self._runner.model.size
        return await self._compute.run(
            lambda: warp_crop(*part_for(frame.picture, transform, size), size, pad=0)
        )

    async def _look(self, picture: Pixels, min_score: float) -> list[Detection]:
        model = self._runner.model
        tensors, transform = model.prepare(picture)
        outputs = await self._runner.queue.infer(tensors)
        return model.decode(outputs, transform, model.size, min_score)


def _colours(frame: Frame, face: Detection) -> Floats:
    """A histogram of the box, scaled so that the dot product of two is their likeness, 0 to 1."""
    left, top, right, bottom = (max(round(edge), 0) for edge in face.box)
    step = max((right - left) // 24, 1)
    pixels = np.ascontiguousarray(frame.crop((left, top, right + 1, bottom + 1))[::step, ::step])
    counts = cv2.calcHist([pixels], [0, 1, 2], None, [_LEVELS] * 3, [0, 256] * 3).ravel()
    return np.sqrt(counts / max(counts.sum(), 1), dtype=np.float32)
