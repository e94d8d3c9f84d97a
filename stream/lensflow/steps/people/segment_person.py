"""The step `segment-person`."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import cv2
import numpy as np

from lensflow.core.class_groups import FACE, HEAD, PERSON
from lensflow.core.errors import ConfigError
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.picture import shrunk
from lensflow.core.result import Result
from lensflow.core.transform import Floats, Transform
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.model_step import ModelStep
from lensflow.system.compute import ComputePool
from lensflow.vision import silhouette
from lensflow.vision.cuts import differ_widely
from lensflow.vision.masks import matte_from_logits
from lensflow.vision.patches import lead_of, weight_at
from lensflow.vision.silhouette import LIMIT, Window
from lensflow.vision.smoothing import ScoreSmoother, looks_the_same

_CANVAS_OF_A_VIDEO, _CANVAS_OF_A_PICTURE = 320, 512
_REST_SECONDS = 0.11  # the longest that a picture which looks the same goes without the model
# A shift within one cell is followed for a frame by refining the edge, without the model.
_TOLERANCE, _ONE_FRAME = 16.0, 0.05  # grey levels, and seconds
_SURVEY_SECONDS = 0.15  # between looks at the whole frame, while a small person is followed
_SURE_IN_A_PICTURE = 0.45  # of a shape. Its four looks have already weakened any ghost
_SURE_OF_A_FIND = 0.85  # likewise. Many things look like people, if each is looked at closely
_BENEFIT_OF_THE_DOUBT = 1.0  # logits. Where looks disagree, it is more often a thing than a person
_MOST_FACES = 8  # in a picture, for which a body is looked for
_PARSED_GRID = 128, 128
# The selfie model learnt from video calls, so there the parser only settles its doubts.
_PARSER_IN_A_PICTURE, _PARSER_IN_A_VIDEO = 1.5, 0.4
_SURE_OF_A_FACE = 3.0


@dataclass(slots=True)
class _Memory:
    """What the step remembers of a video's earlier frames."""

    canvas: Size
    smoother: ScoreSmoother = field(default_factory=ScoreSmoother)
    logits: Floats | None = None  # None with nobody in view
    thumbnail: Floats | None = None
    inside: Pixels | None = None  # the thumbnail's cells that are deep inside a person
    time: float = -np.inf
    whole: Floats | None = None  # the latest look at the whole frame
    surveyed: float = -np.inf
    window: Window | None = None
    searches: Iterator[int] = field(default_factory=itertools.count)
    searched: float = -np.inf

    def still_serves(self, thumbnail: Floats, seconds: float) -> bool:
        """Whether the outline cannot have moved. Words and blinks, far inside it, do not count."""
        if self.thumbnail is None or seconds >= _REST_SECONDS:
            return False
        if self.logits is not None:
            if self.inside is None:
                self.inside = silhouette.deep_inside(self.logits, thumbnail.shape[1::-1])
            thumbnail = cv2.copyTo(self.thumbnail, self.inside, thumbnail.copy())
        return looks_the_same(thumbnail, self.thumbnail, _TOLERANCE if seconds < _ONE_FRAME else 0)


class SegmentPerson(ModelStep[Segmenter]):
    """Gives the matte `person`: everyone near the camera, with arms, hands and clothes."""

    model_type = Segmenter
    provides = ("person",)
    changes_picture = False
    matte_names = (PERSON,)
    stateful = True
    auxiliary = True
    seconds_per_frame = 0.01

    def __init__(
        self,
        runner: Runner[Segmenter],
        *,
        steady: Annotated[
            bool, Option("Smooth the outline over time, and skip frames that look the same.")
        ] = True,
    ) -> None:
        super().__init__(runner)
        manifest = runner.model.manifest
        if manifest.mask_format != "foreground" or manifest.input.fit != "stretch":
            raise ConfigError(
                f"'segment-person' cannot use '{manifest.name}'. Choose selfie, or a model whose "
                "manifest has 'mask_format: foreground' and 'fit: stretch'."
            )
        self._steady = steady
        self._compute = ComputePool()
        self._memory: _Memory | None = None

    def interrupt(self) -> Sequence[Event]:
        self._memory = None
        return ()

    async def process(self, result: Result) -> Result:
        frame = result.frame
        logits = await (self._in_picture(result) if frame.is_still else self._in_video(result))
        matte = matte_from_logits(logits, _onto(logits, frame), frame)
        return replace(result, mattes={**result.mattes, PERSON: matte})

    async def _in_picture(self, result: Result) -> Floats:
        """The mean of four looks: at it all and at the people alone, plain and mirrored."""
        frame = result.frame
        canvas = silhouette.canvas_size(frame.size, _CANVAS_OF_A_PICTURE)
        whole = 0, 0, *canvas
        logits = await self._both_ways(frame, whole, canvas)
        person = silhouette.extent(logits)
        if person and (window := silhouette.window_around(person, canvas)) != whole:
            part = logits[_cells(window)]
            part[:] = (part + await self._both_ways(frame, window, canvas)) / 2
        logits -= _BENEFIT_OF_THE_DOUBT
        for face in [each for each in result.objects if each.label == "face"][:_MOST_FACES]:
            box = _onto(logits, frame).to_model(np.reshape(face.box, (2, 2)))
            if body := silhouette.body_of_missed(box, logits):
                part = logits[_cells(body)]
                np.maximum(part, await self._both_ways(frame, body, canvas), out=part)

        def tidy() -> None:
            heads = _add_heads(logits, result)
            silhouette.drop_ghosts(logits, _SURE_IN_A_PICTURE, heads)
            silhouette.settle_doubts(logits)

        await self._compute.run(tidy)
        return logits

    async def _in_video(self, result: Result) -> Floats:
        frame = result.frame
        canvas = silhouette.canvas_size(frame.size, _CANVAS_OF_A_VIDEO)
        if (
            not self._memory
            or self._memory.canvas != canvas
            or frame.media_time < self._memory.time
        ):
            self._memory = _Memory(canvas)
        memory, seconds = self._memory, frame.media_time - self._memory.time
        thumbnail = await self._compute.run(_thumbnail, frame, canvas)
        if self._steady and memory.still_serves(thumbnail, seconds):
            return _nobody(canvas) if memory.logits is None else memory.logits
        if memory.thumbnail is not None and differ_widely(thumbnail, memory.thumbnail):
            memory = self._memory = _Memory(canvas)  # whoever was there vouches for nothing here
        logits = await self._follow(frame, memory)

        def tidy() -> Floats:
            heads = _add_heads(logits, result)
            known = heads if memory.logits is None else (memory.logits > 0).view(np.uint8)
            if not silhouette.drop_ghosts(logits, silhouette.FIRST_PERSON, known):
                memory.smoother, memory.logits, memory.window = ScoreSmoother(), None, None
                return logits
            silhouette.settle_doubts(logits)
            memory.window = silhouette.close_up(silhouette.extent(logits), canvas, memory.window)
            if self._steady:
                memory.logits = memory.smoother.blend(logits[None], thumbnail, seconds)[0]
            else:
                memory.logits = logits
            return memory.logits

        tidied = await self._compute.run(tidy)
        memory.thumbnail, memory.time, memory.inside = thumbnail, frame.media_time, None
        return tidied

    async def _follow(self, frame: Frame, memory: _Memory) -> Floats:
        """A small person is looked at closely, and the rest of the frame only now and then."""
        canvas, window = memory.canvas, memory.window
        close = await self._look(frame, window, canvas) if window else None
        seen = window and close is not None and silhouette.extent(close)
        held = window and close is not None and _stands_in(window, close, canvas)
        if memory.whole is None or not held or frame.media_time - memory.surveyed > _SURVEY_SECONDS:
            memory.whole = await self._look(frame, (0, 0, *canvas), canvas)
            memory.surveyed = frame.media_time
        logits = memory.whole.copy()
        if window and close is not None and seen:
            logits[_cells(window)] = close
        elif memory.logits is None and silhouette.extent(logits):
            # A ghost is seldom there in the mirror too.
            mirrored = await self._look(frame, (0, 0, *canvas), canvas, mirror=True)
            logits = (logits + mirrored) / 2
        elif memory.logits is None and frame.media_time - memory.searched > _SURVEY_SECONDS:
            await self._search(frame, memory, logits)
        return logits

    async def _search(self, frame: Frame, memory: _Memory, logits: Floats) -> None:
        """With nobody in view, look closely at one part. Whoever is found is added in place."""
        canvas = memory.canvas
        window = silhouette.search_window(next(memory.searches), canvas)
        memory.searched = frame.media_time
        if seen := silhouette.extent(await self._look(frame, window, canvas), window[:2]):
            window = silhouette.window_around(seen, canvas)
            close = await self._both_ways(frame, window, canvas)
            if silhouette.drop_ghosts(close, _SURE_OF_A_FIND) and _stands_in(window, close, canvas):
                logits[_cells(window)] = close

    async def _both_ways(self, frame: Frame, window: Window, canvas: Size) -> Floats:
        plain, mirrored = await asyncio.gather(
            self._look(frame, window, canvas), self._look(frame, window, canvas, mirror=True)
        )
        mean: Floats = (plain + mirrored) / 2
        return mean

    async def _look(
        self, frame: Frame, window: Window, canvas: Size, *, mirror: bool = False
    ) -> Floats:
        """The model's logits for that window of the canvas."""

        def cut() -> Pixels:
            scales = np.divide(frame.size, canvas).tolist() * 2
            left, top, right, bottom = (round(n * k) for n, k in zip(window, scales, strict=True))
            part = frame.bgr[top:bottom, left:right]
            small = (
                shrunk(part, self.model.size)
                if frame.is_still
                else cv2.resize(part, self.model.size)
            )
            return cv2.flip(small, 1) if mirror else small

        def read() -> Floats:
            logits = self.model.foreground_logits(outputs)
            size = window[2] - window[0], window[3] - window[1]
            return silhouette.on_canvas(cv2.flip(logits, 1) if mirror else logits, size)

        outputs = await self.runner.queue.infer([(await self._compute.run(cut))[None]])
        return await self._compute.run(read)


def _stands_in(window: Window, close: Floats, canvas: Size) -> bool:
    """Whether the logits of that window show someone, and all of them."""
    person = silhouette.extent(close, window[:2])
    return person is not None and silhouette.holds(window, person, canvas)


def _add_heads(logits: Floats, result: Result) -> Pixels | None:
    """Add, in place, what a face parser has found. Returns where that is sure of a face."""
    mask = next((each for each in reversed(result.masks) if {*HEAD} <= {*each.classes}), None)
    if mask is None or not mask.patches:
        return None
    canvas, onto = (logits.shape[1], len(logits)), _onto(logits, result.frame)
    groups = range(1, len(mask.classes)), [mask.classes.index(name) for name in FACE]
    faces = np.zeros(logits.shape, bool)
    # Far from the outline it has no say: to a parser a hand is background, and a chair may be hair.
    say = silhouette.near_outline(logits)
    say *= _PARSER_IN_A_PICTURE if result.frame.is_still else _PARSER_IN_A_VIDEO
    for patch in mask.patches:
        to_canvas = patch.transform_to(_PARSED_GRID).then_back(onto)
        weight = weight_at(patch, _PARSED_GRID)
        leads = (lead_of(patch, group, _PARSED_GRID).clip(-LIMIT, LIMIT) for group in groups)
        anyone, face = (
            cv2.warpAffine(
                lead if weight is None else lead * weight, to_canvas.between_indices(), canvas
            )
            for lead in leads
        )
        # The parser learnt from portraits. The more the picture is like one, the more it counts.
        closeness = min(to_canvas.scale * _PARSED_GRID[0] / max(canvas), 1.3)
        logits += say * closeness * anyone
        faces |= face > _SURE_OF_A_FACE
    logits[faces] = LIMIT
    logits.clip(-LIMIT, LIMIT, out=logits)
    return faces.view(np.uint8)


def _thumbnail(frame: Frame, canvas: Size) -> Floats:
    size = max(canvas[0] // 4, 1), max(canvas[1] // 4, 1)
    sampled = cv2.resize(frame.bgr, (4 * size[0], 4 * size[1]))
    return cv2.resize(sampled, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _onto(canvas: Floats, frame: Frame) -> Transform:
    scales = np.divide(canvas.shape[::-1], frame.size)
    return Transform(np.column_stack([np.diag(scales), [0, 0]]))


def _cells(window: Window) -> tuple[slice, slice]:
    return np.s_[window[1] : window[3], window[0] : window[2]]


def _nobody(canvas: Size) -> Floats:
    return np.full(canvas[::-1], -LIMIT, np.float32)
