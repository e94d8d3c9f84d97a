"""Finds a face in a photograph or on a person, and turns it into features."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels
from lensflow.core.transform import Floats
from lensflow.models.kinds.face_embedding import FaceEmbedder
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.sources.files.picture_file import read_picture
from lensflow.system.compute import compute

LEAST_WIDTH = 24  # pixels. A smaller face cannot be told from another

_SURE = 0.7  # the detector's score
_FILLS = 1, 0.5, 0.25  # of the detector's input, for a photograph that is all face
_HEAD_INPUT = 160, 160
_MOST_TURNED = 0.6  # the nose's offset from between the eyes, as a share of their distance


class FaceFeatures:
    """Features are vectors of length 1, which are compared by their dot product."""

    def __init__(self, embedder: Runner[FaceEmbedder], detector: Runner[Detector]) -> None:
        self._embedder, self._detector = embedder, detector

    async def of_face(self, picture: Pixels, face: Detection) -> Floats:
        model = self._embedder.model
        tensors = await compute(model.prepare_face, picture, face.keypoints)
        return model.decode(await self._embedder.queue.infer(tensors))

    async def of_photograph(self, path: Path, *, is_a_head: bool = False) -> Floats:
        """Raises ConfigError unless it shows one face; if it `is_a_head`, the face of that head."""
        picture = read_picture(path)[0]
        for fill in _FILLS:
            faces = await _faces_in(picture, self._detector, fill)
            if is_a_head:
                whole = 0, 0, picture.shape[1], len(picture)
                faces = [f for f in faces if _is_the_head(f.box, whole) and _looks_on(f)]
            if len(faces) == 1:
                return await self.of_face(picture, faces[0])
            if faces:
                raise ConfigError(f"{path} shows {len(faces)} faces. Crop it to one person.")
        raise ConfigError(
            f"{path} shows no clear face of {LEAST_WIDTH} pixels or more. Choose another picture."
        )

    async def of_person(self, frame: Frame, found: Detection) -> tuple[Floats, float] | None:
        """Of a person or a face, with the face's width in pixels.

        None unless one face is clear, and is where the head should be.
        """
        if widest_face_of(found) < LEAST_WIDTH:
            return None
        head = head_of(found)
        margin = (head[2] - head[0]) * (0.5 if found.label == "face" else 0.1)
        left, top = (max(round(edge - margin), 0) for edge in head[:2])
        crop = await compute(frame.crop, (left, top, head[2] + margin, head[3] + margin))
        if min(crop.shape[:2]) < LEAST_WIDTH:
            return None
        faces = await _faces_in(crop, await self._detector.at_size(_HEAD_INPUT))
        own = [each for each in faces if _is_the_head(each.scaled(1, (left, top)).box, head)]
        if len(own) != 1 or not _looks_on(face := own[0]):
            return None
        return await self.of_face(crop, face), face.box[2] - face.box[0]


def head_of(found: Detection) -> Box:
    """The part of a box that has the head: a square at the top of a person, at least."""
    left, top, right, bottom = found.box
    if found.label == "face":
        return found.box
    return left, top, right, min(top + max(right - left, (bottom - top) / 3), bottom)


def widest_face_of(found: Detection) -> float:
    """In pixels, going by the shoulders."""
    return (found.box[2] - found.box[0]) * (1 if found.label == "face" else 0.45)


def can_be_told(found: Detection) -> bool:
    is_large = found.box[2] - found.box[0] >= LEAST_WIDTH
    return found.label == "face" and len(found.keypoints) >= 4 and is_large


async def _faces_in(picture: Pixels, runner: Runner[Detector], fill: float = 1) -> list[Detection]:
    tensors, transform = await compute(runner.model.prepare, picture, fill)
    outputs, size = await runner.queue.infer(tensors), (picture.shape[1], len(picture))
    return list(filter(can_be_told, runner.model.decode(outputs, transform, size, _SURE)))


def _is_the_head(face: Box, head: Box) -> bool:
    """Not someone behind a shoulder, a child in arms, or a print on a shirt."""
    middle, height = (face[0] + face[2]) / 2, face[3] - face[1]
    is_large = face[2] - face[0] > min(head[2] - head[0], head[3] - head[1]) / 8
    return head[0] < middle < head[2] and abs(face[1] - head[1]) < height and is_large


def _looks_on(face: Detection) -> bool:
    """Whether it is not in profile, where all faces are much alike."""
    right, left, nose = np.array(face.keypoints[:3])
    across = left - right
    return bool(abs((nose - (right + left) / 2) @ across) <= _MOST_TURNED * (across @ across))
