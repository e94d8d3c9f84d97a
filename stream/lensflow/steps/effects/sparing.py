"""Decides, frame by frame, which faces belong to the people whom `hide-faces` is to spare."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels
from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.kinds.face_embedding import FaceEmbedder
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.sources.files.picture_file import read_picture
from lensflow.steps.model_step import ModelStep
from lensflow.system.compute import compute

log = logging.getLogger("lensflow")

# Cosines with a person's first picture: for any face, and for one whose track was that person in
# the frame before, and which still looks as it did then.
_SAME_PERSON, _STILL_THE_PERSON, _LIKE_THE_FRAME_BEFORE = 0.6, 0.35, 0.7
_LEAST_SIDE = 24  # pixels. A smaller face cannot be told from another
_FILLS = 1, 0.5, 0.25  # of the detector's input, for a photograph that is all face
_SURE = 0.7  # the detector's score for a face in a photograph


class Sparing(ModelStep[FaceEmbedder]):
    """Knows people by a photograph, or by the first face of a track. Give it frames in order."""

    def __init__(
        self, embedder: Runner[FaceEmbedder], detector: Runner[Detector], who: Sequence[int | Path]
    ) -> None:
        super().__init__(embedder, detector)
        self._detector = detector
        self._unseen = {each for each in who if isinstance(each, int)}  # tracks
        self._before: dict[int | None, Floats] = {}  # by track: the last frame's spared faces
        with ThreadPoolExecutor(1) as thread:  # since this one may have an event loop already
            photographs = (self._in_photograph(each) for each in who if isinstance(each, Path))
            self._people = [thread.submit(asyncio.run, each).result() for each in photographs]

    async def process(self, result: Result) -> Result:
        """The result with only the faces that are surely those of spared people."""
        faces = [each for each in result.objects if _can_be_told(each)]
        if not self._people:
            faces = [face for face in faces if face.track in self._unseen]
        vectors = await asyncio.gather(*(self._vector(result.frame.bgr, face) for face in faces))
        for face, vector in zip(faces, vectors, strict=True):
            if face.track in self._unseen:
                self._unseen.remove(face.track)
                self._people.append(vector)
        before, spared = {} if result.cut else self._before, dict[int, Floats]()
        goes_on = np.array(
            [_is_like(before.get(f.track), v) for f, v in zip(faces, vectors, strict=True)]
        )
        for person in self._people if faces else ():
            margins = np.dot(vectors, person) - np.where(goes_on, _STILL_THE_PERSON, _SAME_PERSON)
            if margins[best := int(margins.argmax())] >= 0:  # a person has only one face
                spared[best] = vectors[best]
        self._before = {faces[n].track: vector for n, vector in spared.items() if faces[n].track}
        return Result(frame=result.frame, objects=tuple(faces[n] for n in spared))

    async def close(self) -> None:
        for track in sorted(self._unseen):
            log.warning("Track %d showed no clear face, so nobody was spared for it.", track)
        await super().close()

    async def _vector(self, picture: Pixels, face: Detection) -> Floats:
        tensors = await compute(self.model.prepare_face, picture, face.keypoints)
        return self.model.decode(await self.runner.queue.infer(tensors))

    async def _in_photograph(self, path: Path) -> Floats:
        picture, model = read_picture(path)[0], self._detector.model
        for fill in _FILLS:
            tensors, transform = model.prepare(picture, fill)
            outputs = await self._detector.queue.infer(tensors)
            found = model.decode(outputs, transform, (picture.shape[1], len(picture)), _SURE)
            if len(faces := list(filter(_can_be_told, found))) == 1:
                return await self._vector(picture, faces[0])
            if faces:
                raise ConfigError(f"{path} shows {len(faces)} faces. Crop it to the one to spare.")
        raise ConfigError(f"{path} shows no clear face to spare. Choose another photograph.")


def _can_be_told(found: Detection) -> bool:
    is_large = found.box[2] - found.box[0] >= _LEAST_SIDE
    return found.label == "face" and len(found.keypoints) >= 4 and is_large


def _is_like(earlier: Floats | None, vector: Floats) -> bool:
    return earlier is not None and bool(earlier @ vector >= _LIKE_THE_FRAME_BEFORE)
