"""Gives each pixel around each face a class, steadily over time."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lensflow.core.compute import ComputePool
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.result import Detection, Result
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Tensor
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Count
from lensflow.steps.segment import with_patches
from lensflow.vision.masks import resolve_overlaps, shares
from lensflow.vision.patches import Patch
from lensflow.vision.preprocess import FaceAlignment
from lensflow.vision.smoothing import ScoreSmoother, glimpse, looks_the_same, smooth_alignment

_FACES_IN_A_VIDEO = 4
_REST_SECONDS = 0.11  # the longest that a face which looks the same goes unparsed
_LOYALTY = 1.3  # a face must be this much larger to take the place of one that is being parsed


@dataclass(frozen=True, slots=True, eq=False)
class _Parse:
    """One run of the network, which later frames may share."""

    outputs: asyncio.Future[list[Tensor]]
    glimpse: Floats
    media_time: float

    def serves(self, glimpse: Floats, media_time: float) -> bool:
        failed = self.outputs.done() and (self.outputs.cancelled() or self.outputs.exception())
        recent = media_time - self.media_time < _REST_SECONDS
        return recent and not failed and looks_the_same(glimpse, self.glimpse)


@dataclass(slots=True)
class _History:
    """What one track's frames share."""

    scores: ScoreSmoother = field(default_factory=ScoreSmoother)
    latest: _Parse | None = None  # to be started
    decoded: tuple[_Parse, Patch] | None = None  # the latest to be finished


@dataclass(frozen=True, slots=True)
class _Face:
    found: Detection
    framing: FaceAlignment
    history: _History = field(default_factory=_History)


@dataclass(frozen=True, slots=True)
class _Crop:
    transform: Transform
    tensors: Sequence[Tensor]
    glimpse: Floats


@dataclass(frozen=True, slots=True)
class _Progress:
    """Of one frame, for the next to keep behind."""

    started: asyncio.Event = field(default_factory=asyncio.Event)
    finished: asyncio.Event = field(default_factory=asyncio.Event)


class ParseFaces(ModelStep[Segmenter]):
    """Frames choose their crops in order, overlap in the network, and are smoothed in order."""

    name = "parse-faces"
    needs = Segmenter
    begins_in_order = True

    def __init__(
        self, runner: Runner[Segmenter], *, max_faces: Count | None = None, steady: bool = True
    ) -> None:
        super().__init__(runner)
        self._max_faces = max_faces
        self._steady = steady
        self._compute = ComputePool()
        self._known: dict[int | None, _Face] = {}  # by track, as in the frame before
        self._media_time = 0.0
        self._earlier: _Progress | None = None

    async def process(self, result: Result) -> Result:
        faces, earlier = self._choose(result), self._earlier
        self._earlier = own = _Progress()
        try:
            crops = await self._compute.run(self._crop, result.frame, faces) if faces else []
            if earlier:
                await earlier.started.wait()
            parses = [self._parse(result.frame, *pair) for pair in zip(faces, crops, strict=True)]
            own.started.set()
            await asyncio.gather(*(parse.outputs for parse in parses))
            if earlier:
                await earlier.finished.wait()
            return await self._compute.run(self._conclude, result, faces, crops, parses)
        except Exception:
            if earlier:  # or the next frame would overtake it
                await earlier.finished.wait()
            raise
        finally:
            own.started.set()
            own.finished.set()

    def interrupt(self) -> Sequence[Event]:
        self._known = {}
        return ()

    def _choose(self, result: Result) -> list[_Face]:
        def prominence(found: Detection) -> float:
            left, top, right, bottom = found.box
            return (right - left + bottom - top) * (_LOYALTY if found.track in self._known else 1)

        frame, faces = result.frame, []
        limit = self._max_faces or (None if frame._is_still else _FACES_IN_A_VIDEO)
        candidates = (f for f in result.objects if f.label == "face" and len(f.keypoints) >= 4)
        seconds, self._media_time = frame.media_time - self._media_time, frame.media_time
        for found in sorted(candidates, key=prominence, reverse=True)[:limit]:
            framing, last = (
                FaceAlignment.of(np.array(found.keypoints)),
                self._known.get(found.track),
            )
            if last and self._steady:
                faces.append(
                    _Face(found, smooth_alignment(last.framing, framing, seconds), last.history)
                )
            else:
                faces.append(_Face(found, framing))
        self._known = {face.found.track: face for face in faces if face.found.track is not None}
        return faces

    def _crop(self, frame: Frame, faces: Sequence[_Face]) -> list[_Crop]:
        model, crops = self.runner.model, []
        for face in faces:
            transform = model.crop_for(face.framing)
            tensors = model.prepare_crop(frame.bgr, transform)
            crops.append(_Crop(transform, tensors, glimpse(tensors[0][0])))
        return crops

    def _parse(self, frame: Frame, face: _Face, crop: _Crop) -> _Parse:
        parse = face.history.latest
        if not (parse and parse.serves(crop.glimpse, frame.media_time)):
            outputs = asyncio.ensure_future(self.runner.queue.infer(crop.tensors))
            parse = face.history.latest = _Parse(outputs, crop.glimpse, frame.media_time)
        return parse

    def _patch(self, history: _History, crop: _Crop, parse: _Parse) -> Patch:
        model, (last, patch) = self.runner.model, history.decoded or (None, None)
        if patch and last is parse:
            return model.moved(patch, crop.transform)
        scores = model.scores_in(parse.outputs.result())
        if scores.ndim == 3:  # a full-size model gives only labels
            seconds = parse.media_time - (last or parse).media_time
            scores = history.scores.blend(scores, crop.glimpse, seconds)
        history.decoded = parse, model.decode(scores, crop.transform)
        return history.decoded[1]

    def _conclude(
        self,
        result: Result,
        faces: Sequence[_Face],
        crops: Sequence[_Crop],
        parses: Sequence[_Parse],
    ) -> Result:
        patches = resolve_overlaps(
            [*map(self._patch, (face.history for face in faces), crops, parses)]
        )
        classes = self.runner.model.manifest.labels
        counted = [shares(patch, result.frame.size, classes) for patch in patches]
        own = {id(face.found): c for face, c in zip(faces, counted, strict=True)}
        objects = tuple(
            replace(found, segments=own[id(found)]) if id(found) in own else found
            for found in result.objects
        )
        return with_patches(replace(result, objects=objects, classes=classes), patches, counted)
