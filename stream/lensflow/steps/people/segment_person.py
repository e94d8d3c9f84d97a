"""The step `segment-person`."""

from __future__ import annotations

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
from lensflow.core.result import Result
from lensflow.core.transform import Floats, Transform
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.model_step import ModelStep
from lensflow.steps.people.looks import Looks
from lensflow.system.compute import ComputePool
from lensflow.vision import silhouette
from lensflow.vision.clean_plate import CleanPlate
from lensflow.vision.cuts import differ_widely
from lensflow.vision.exposure import brightened, gain_for
from lensflow.vision.flow import Carried, Carrier
from lensflow.vision.masks import matte_from_logits
from lensflow.vision.patches import lead_of, weight_at
from lensflow.vision.silhouette import LIMIT, Window

_CANVAS_OF_A_VIDEO, _CANVAS_OF_A_PICTURE = 320, 512
_REST_SECONDS = 0.12  # the longest that the outline is carried along without the model
_MISFITS = 0.008  # of the picture: with more that the motion does not explain, the model runs
_ONE_FRAME, _MISFITS_IN_ONE_FRAME = 0.05, 0.03  # seconds. An error that brief is hardly seen
_SURVEY_SECONDS, _SEARCH_SECONDS = 1.0, 0.15  # between looks for another person; for a first one
_GAIN_STEP = 1.3  # a smaller change of gain would only look like motion
_SURE_IN_A_PICTURE = 0.45  # of a shape. Its four looks have already weakened any ghost
_SURE_OF_A_FIND = 0.85  # likewise. Many things look like people, if each is looked at closely
_BENEFIT_OF_THE_DOUBT = 1.0  # logits. Where looks disagree, it is more often a thing than a person
_MOST_FACES = 8  # in a picture, for which a body is looked for
_PARSED_GRID = 128, 128
# The selfie model learnt from video calls, so there the parser only settles its doubts.
_PARSER_IN_A_PICTURE, _PARSER_IN_A_VIDEO = 1.5, 0.4
_SURE_OF_A_FACE = 3.0
_SKIN = (*FACE, "l_ear", "r_ear", "neck")


@dataclass(slots=True)
class _Memory:
    """What the step remembers of a video's earlier frames."""

    canvas: Size
    plate: CleanPlate
    carrier: Carrier
    gain: float  # for a dim room
    time: float = -np.inf  # of the latest look
    window: Window | None = None  # around everyone; None with nobody in view
    mirrored: bool = False
    searches: Iterator[int] = field(default_factory=itertools.count)
    searched: float = -np.inf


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
        hair = await self._compute.run(_hair, result, logits) if frame.is_still else None
        matte = matte_from_logits(logits, _onto(logits, frame), frame, hair)
        return replace(result, mattes={**result.mattes, PERSON: matte})

    async def _in_picture(self, result: Result) -> Floats:
        """The mean of four looks: at it all and at the people alone, plain and mirrored."""
        frame = result.frame
        canvas = silhouette.canvas_size(frame.size, _CANVAS_OF_A_PICTURE)
        gain = gain_for(await self._compute.run(frame.resized, canvas))
        looks = Looks(self.runner, frame, canvas, gain)
        logits = await looks.both_ways(looks.whole)
        await _look_closer(looks, logits)
        logits -= _BENEFIT_OF_THE_DOUBT
        for face in [each for each in result.objects if each.label == "face"][:_MOST_FACES]:
            box = _onto(logits, frame).to_model(np.reshape(face.box, (2, 2)))
            if body := silhouette.body_of_missed(box, logits):
                part = logits[_cells(body)]
                np.maximum(part, await looks.both_ways(body), out=part)

        def tidy() -> None:
            heads = _add_heads(logits, result)
            silhouette.drop_ghosts(logits, _SURE_IN_A_PICTURE, heads)
            silhouette.settle_doubts(logits)

        await self._compute.run(tidy)
        return logits

    async def _in_video(self, result: Result) -> Floats:
        frame = result.frame
        canvas = silhouette.canvas_size(frame.size, _CANVAS_OF_A_VIDEO)

        def carry() -> tuple[_Memory, Pixels, Carried]:
            memory, thumbnail = self._recall(frame, canvas)
            return memory, thumbnail, memory.carrier.carry(thumbnail)

        memory, thumbnail, carried = await self._compute.run(carry)
        seconds = frame.media_time - memory.time
        if self._steady and _still_serves(carried, seconds):
            return carried.logits
        is_first = memory.window is None
        logits = await self._follow(Looks(self.runner, frame, canvas, memory.gain), memory, carried)

        def tidy() -> Floats:
            heads = _add_heads(logits, result)
            if self._steady:
                memory.plate.correct(logits, thumbnail, min(seconds, _REST_SECONDS))
            known = heads if is_first else (carried.logits > 0).view(np.uint8)
            anyone = silhouette.drop_ghosts(logits, silhouette.FIRST_PERSON, known)
            silhouette.fill_enclosed(logits)
            if is_first or not (anyone and self._steady):
                memory.carrier = Carrier(logits, thumbnail)
            else:
                memory.carrier.learn(carried, logits, thumbnail, seconds)
            memory.window, memory.time = memory.window if anyone else None, frame.media_time
            return memory.carrier.logits

        return await self._compute.run(tidy)

    def _recall(self, frame: Frame, canvas: Size) -> tuple[_Memory, Pixels]:
        """The memory, which is new after a cut; and the frame's thumbnail, as if well lit."""
        dim = frame.resized((max(canvas[0] // 2, 1), max(canvas[1] // 2, 1)))
        memory, gain = self._memory, gain_for(dim)
        if memory and memory.canvas == canvas and frame.media_time >= memory.time:
            if not 1 / _GAIN_STEP < gain / memory.gain < _GAIN_STEP:
                memory.gain = gain
            thumbnail = brightened(dim, memory.gain)
            if not differ_widely(thumbnail, memory.carrier.thumbnail):
                return memory, thumbnail
        thumbnail = brightened(dim, gain)
        carrier = Carrier(silhouette.nobody(canvas), thumbnail)
        self._memory = _Memory(canvas, CleanPlate(thumbnail), carrier, gain)
        return self._memory, thumbnail

    async def _follow(self, looks: Looks, memory: _Memory, carried: Carried) -> Floats:
        """Look at the people, and at whatever is new. The rest is searched now and then."""
        canvas, now = memory.canvas, looks.frame.media_time
        logits, person = silhouette.nobody(canvas), silhouette.extent(carried.logits)
        if memory.window and person:
            wanted = silhouette.joined(person, _news(carried))
            memory.window = silhouette.close_up(wanted, canvas, looks.aspect, memory.window)
            # The model errs differently in the mirror, so the average over time is better for it.
            memory.mirrored = self._steady and not memory.mirrored
            close = await looks.at(memory.window, mirror=memory.mirrored)
            if not _stands_in(memory.window, close, canvas):
                logits = await looks.at(looks.whole)
            logits[_cells(memory.window)] = close
            if now - memory.searched > _SURVEY_SECONDS:
                memory.searched, others = now, await looks.at(looks.whole, mirror=memory.mirrored)
                others[_cells(memory.window)] = -LIMIT
                if silhouette.drop_ghosts(others, silhouette.ANOTHER_SHAPE):
                    await _confirm(looks, silhouette.extent(others), logits)
            return logits
        if silhouette.extent(logits := await looks.at(looks.whole)):
            # A ghost is seldom there in the mirror too.
            logits = (logits + await looks.at(looks.whole, mirror=True)) / 2
            await _look_closer(looks, logits)
        elif now - memory.searched > _SEARCH_SECONDS:
            window = silhouette.search_window(next(memory.searches), canvas)
            await _confirm(looks, silhouette.extent(await looks.at(window), window[:2]), logits)
        else:
            return logits
        memory.window, memory.searched = looks.whole, now
        return logits


def _still_serves(carried: Carried, seconds: float) -> bool:
    """Whether the motion explains the outline. Words and blinks, far inside it, do not count."""
    if seconds >= _REST_SECONDS:
        return False
    inside = silhouette.deep_inside(carried.logits, carried.misfit.shape[::-1])
    most = _MISFITS_IN_ONE_FRAME if seconds < _ONE_FRAME else _MISFITS
    return bool(np.count_nonzero((carried.misfit == 255) > inside) < most * inside.size)


def _news(carried: Carried) -> Window | None:
    """The box around what has come into the picture, such as a raised hand."""
    solid = cv2.erode((carried.misfit == 255).view(np.uint8), np.ones((5, 5), np.uint8))
    return silhouette.extent(cv2.resize(solid, carried.logits.shape[::-1]))


async def _look_closer(looks: Looks, logits: Floats) -> None:
    """Average in, in place, what the model says of the people alone."""
    person = silhouette.extent(logits)
    if person and (window := silhouette.window_around(person, looks.canvas)) != looks.whole:
        part = logits[_cells(window)]
        part[:] = (part + await looks.both_ways(window)) / 2


async def _confirm(looks: Looks, seen: Window | None, logits: Floats) -> None:
    """Look closely at what may be someone. If it is, they are added in place."""
    if seen:
        window = silhouette.window_around(seen, looks.canvas)
        close, part = await looks.both_ways(window), logits[_cells(window)]
        if silhouette.drop_ghosts(close, _SURE_OF_A_FIND):
            np.maximum(part, close, out=part)


def _stands_in(window: Window, close: Floats, canvas: Size) -> bool:
    """Whether the logits of that window show someone, and all of them."""
    person = silhouette.extent(close, window[:2])
    return person is not None and silhouette.holds(window, person, canvas)


def _add_heads(logits: Floats, result: Result) -> Pixels | None:
    """Add, in place, what a face parser has found. Returns where that is sure of a face."""
    anyone, face = _parsed(result, logits, None), _parsed(result, logits, FACE)
    if anyone is None or face is None:
        return None
    # Far from the outline it has no say: to a parser a hand is background, and a chair may be hair.
    say = silhouette.near_outline(logits)
    logits += say * anyone * (_PARSER_IN_A_PICTURE if result.frame.is_still else _PARSER_IN_A_VIDEO)
    faces = face > _SURE_OF_A_FACE
    logits[faces] = LIMIT
    logits.clip(-LIMIT, LIMIT, out=logits)
    return faces.view(np.uint8)


def _hair(result: Result, logits: Floats) -> Floats | None:
    """Above 0 where a face parser has found hair, and below where it has found skin."""
    hair, skin = (_parsed(result, logits, each) for each in (["hair"], _SKIN))
    return None if hair is None or skin is None else hair - skin


def _parsed(result: Result, logits: Floats, names: Sequence[str] | None) -> Floats | None:
    """On the same canvas, a face parser's logits for those classes, or for all but the background.

    They are 0 where it has not looked.
    """
    mask = next((each for each in reversed(result.masks) if {*HEAD} <= {*each.classes}), None)
    if mask is None or not mask.patches:
        return None
    canvas, onto = (logits.shape[1], len(logits)), _onto(logits, result.frame)
    numbers = [mask.classes.index(name) for name in names or mask.classes[1:]]
    found = np.zeros_like(logits)
    for patch in mask.patches:
        to_canvas = patch.transform_to(_PARSED_GRID).then_back(onto)
        lead = lead_of(replace(patch, numbers=()), numbers, _PARSED_GRID).clip(
            0 if names else -LIMIT, LIMIT
        )
        if (weight := weight_at(patch, _PARSED_GRID)) is not None:
            lead *= weight
        if (
            not names
        ):  # it learnt from portraits: the more the picture is like one, the more it counts
            lead *= min(to_canvas.scale * _PARSED_GRID[0] / max(canvas), 1.3)
        found += cv2.warpAffine(lead, to_canvas.between_indices(), canvas)
    return found


def _onto(canvas: Floats, frame: Frame) -> Transform:
    scales = np.divide(canvas.shape[::-1], frame.size)
    return Transform(np.column_stack([np.diag(scales), [0, 0]]))


def _cells(window: Window) -> tuple[slice, slice]:
    return np.s_[window[1] : window[3], window[0] : window[2]]
