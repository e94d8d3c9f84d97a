"""Decides, frame by frame, which faces belong to the people whom `hide-faces` is to spare."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.kinds.face_embedding import FaceEmbedder
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.steps.recognition.face_features import FaceFeatures, can_be_told

log = logging.getLogger("lensflow")

# Cosines with a person's first picture: for any face, and for one whose track was that person in
# the frame before, and which still looks as it did then.
_SAME_PERSON, _STILL_THE_PERSON, _LIKE_THE_FRAME_BEFORE = 0.6, 0.35, 0.7


class Sparing(ModelStep[FaceEmbedder]):
    """Knows people by a photograph, or by the first face of a track. Give it frames in order."""

    def __init__(
        self, embedder: Runner[FaceEmbedder], detector: Runner[Detector], who: Sequence[int | Path]
    ) -> None:
        super().__init__(embedder, detector)
        self._features = FaceFeatures(embedder, detector)
        self._unseen = {each for each in who if isinstance(each, int)}  # tracks
        self._before: dict[int | None, Floats] = {}  # by track: the last frame's spared faces
        with ThreadPoolExecutor(1) as thread:  # since this one may have an event loop already
            photographs = (
                self._features.of_photograph(each) for each in who if isinstance(each, Path)
            )
            self._people = [thread.submit(asyncio.run, each).result() for each in photographs]

    async def process(self, result: Result) -> Result:
        """The result with only the faces that are surely those of spared people."""
        faces = [each for each in result.objects if can_be_told(each)]
        if not self._people:
            faces = [face for face in faces if face.track in self._unseen]
        vectors = await asyncio.gather(
            *(self._features.of_face(result.frame.bgr, face) for face in faces)
        )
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


def _is_like(earlier: Floats | None, vector: Floats) -> bool:
    return earlier is not None and bool(earlier @ vector >= _LIKE_THE_FRAME_BEFORE)
