"""The step `false-alarms`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lensflow.core.detection import Box, Detection, Track
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Pixels
from lensflow.core.known import Example
from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.kinds.image_embedding import ImageEmbedder
from lensflow.models.loading import Runner
from lensflow.steps.recognition.aside import Aside
from lensflow.steps.recognition.embedding_step import (
    EmbeddingStep,
    check_size,
    in_pixels,
    picture_of,
)
from lensflow.steps.tracking.stationary import overlap
from lensflow.system.compute import compute
from lensflow.vision.object_matching import colour_of, compare, packed, trimmed
from lensflow.vision.state_matching import differ, evened, glance_at

_AT_THE_PLACE = 0.4  # intersection over union
_MOVE, _JITTER = 0.2, 4.0  # of its size, and in pixels
_ALIKE, _AS_BEFORE = 0.75, 0.82  # with an example; and with the last look, as the light drifts
_GLANCE_SECONDS, _LOOK_SECONDS = 1.0, 30.0
_MISFITS = 2  # looks in a row, after which what was hidden is something else
# Pixels by which an example may lie inside its box, as one cut from a snapshot does.
_INSETS = 2, 0, 1
_LEAST_SIDE = 4  # pixels


@dataclass(slots=True)
class _Suspect:
    """What is known of one track. Its times are media times."""

    origin: Box
    examples: Sequence[Example] = ()  # at its place
    has_moved: bool = False
    is_reported: bool = False  # later steps have seen it, so it does not wait for a look
    is_false: bool | None = None  # until it is looked at
    misfits: int = 0
    inset: int = 0  # with which it fitted
    features: Floats | None = None  # of the last look that fitted
    glance: Pixels | None = None  # of the last look
    glanced_at: float = -math.inf
    looked_at: float = -math.inf

    @property
    def is_hidden(self) -> bool:
        is_false = not self.is_reported if self.is_false is None else self.is_false
        return is_false and bool(self.examples) and not self.has_moved


class FalseAlarms(EmbeddingStep):
    """Ignores what is at the place of an example in `known/nothing`, is like it, and is still."""

    learns = "nothing"
    requires = ("tracks",)
    provides = ("recognition",)
    changes_picture = False
    stateful = True
    seconds_per_frame = 0.001

    def __init__(self, runner: Runner[ImageEmbedder]) -> None:
        super().__init__(runner)
        self._suspects: dict[int | None, _Suspect] = {}
        self._aside = Aside("false-alarms")

    async def learn(self, example: Example) -> Example:
        frame = await picture_of(example)
        check_size(
            frame.bgr, _LEAST_SIDE, str(example.path), "Give the camera an ignored area instead."
        )
        view = self._view_at(frame, in_pixels(None, frame))
        return replace(example, features=await self._features_of(view))

    async def process(self, result: Result) -> Result:
        frame = result.frame
        examples = self.context.known().of("nothing", frame.camera)
        if frame.is_still:
            return _without(
                result, [e for e in result.objects if await self._is(e, examples, frame)]
            )
        tracked = [each.detection for each in result.tracks]
        self._suspects = {each.track: self._follow(each, examples, frame) for each in tracked}
        if self._aside.is_free and (due := [e for e in result.tracks if self._is_due(e, result)]):
            suspects = [self._suspects[each.detection.track] for each in due]
            await self._aside.run(self._look_at(suspects, frame), frame)
        hidden = {track for track, each in self._suspects.items() if each.is_hidden}
        for track, suspect in self._suspects.items():
            suspect.is_reported = track not in hidden
        if not hidden:
            return result
        tracks = tuple(each for each in result.tracks if each.detection.track not in hidden)
        objects = [each for each in result.objects if each.track in hidden]
        return replace(_without(result, objects), tracks=tracks)

    def interrupt(self) -> Sequence[Event]:
        self._suspects.clear()
        return ()

    def pause(self) -> Sequence[Event]:
        return ()  # a track that has stood still outlasts an outage

    async def close(self) -> None:
        await self._aside.finish()
        await super().close()

    def _follow(self, found: Detection, examples: Sequence[Example], frame: Frame) -> _Suspect:
        suspect = self._suspects.get(found.track) or _Suspect(found.box)
        suspect.has_moved = suspect.has_moved or has_moved(found.box, suspect.origin)
        if suspect.has_moved:
            return suspect
        there = [each for each in examples if _is_at(suspect.origin, each, frame)]
        if there != list(suspect.examples):
            return _Suspect(suspect.origin, there, is_reported=suspect.is_reported)
        return suspect

    def _is_due(self, track: Track, result: Result) -> bool:
        found, suspect = track.detection, self._suspects[track.detection.track]
        if suspect.is_false and not track.seen:  # as while the lamp that shows it is off
            return False
        if suspect.has_moved or not suspect.examples or suspect.is_false is False:
            return False
        if abs(result.frame.media_time - suspect.glanced_at) < _GLANCE_SECONDS - 1e-3:
            return False
        # Whoever passes before it has a track and events of their own.
        moving = (each.detection for each in result.tracks if not each.detection.stationary)
        return suspect.is_false is None or not any(
            self._suspects[each.track].has_moved and overlap(each.box, found.box) for each in moving
        )

    async def _look_at(self, suspects: Sequence[_Suspect], frame: Frame) -> None:
        for suspect in suspects:
            suspect.glanced_at = frame.media_time
            try:
                await self._judge(suspect, frame)
            except Exception:  # what cannot be looked at is reported
                suspect.is_false = False
                raise

    async def _judge(self, suspect: _Suspect, frame: Frame) -> None:
        fits = False
        for inset in _INSETS if suspect.is_false is None else (suspect.inset,):
            view = await compute(self._view_at, frame, _place_of(suspect, frame, inset))
            glance, is_recent = (
                glance_at(view),
                frame.media_time - suspect.looked_at < _LOOK_SECONDS,
            )
            if is_recent and not suspect.misfits and not differ(glance, suspect.glance):
                return
            features = await self._features_of(view)
            if fits := _fits(features, suspect):
                suspect.features, suspect.inset = features, inset
                break
        suspect.glance, suspect.looked_at = glance, frame.media_time
        suspect.misfits = 0 if fits else suspect.misfits + 1
        suspect.is_false = fits or (bool(suspect.is_false) and suspect.misfits < _MISFITS)

    async def _is(self, found: Detection, examples: Sequence[Example], frame: Frame) -> bool:
        suspect = _Suspect(found.box, [each for each in examples if _is_at(found.box, each, frame)])
        if suspect.examples:
            await self._judge(suspect, frame)
        return suspect.is_hidden

    def _view_at(self, frame: Frame, box: Box) -> Pixels:
        return evened(trimmed(frame.crop(box)), self.model.size)

    async def _features_of(self, view: Pixels) -> Floats:
        return packed(colour_of(view), await self.embed(view))


def _fits(features: Floats, suspect: _Suspect) -> bool:
    if suspect.features is not None and compare(features, suspect.features) >= _AS_BEFORE:
        return True
    return any(compare(features, np.asarray(each.features)) >= _ALIKE for each in suspect.examples)


def _is_at(box: Box, example: Example, frame: Frame) -> bool:
    return overlap(box, in_pixels(example.box, frame)) >= _AT_THE_PLACE


def _place_of(suspect: _Suspect, frame: Frame, inset: int) -> Box:
    """The nearest example's box, which is steadier than a detector's."""
    places = (in_pixels(each.box, frame) for each in suspect.examples)
    left, top, right, bottom = max(places, key=lambda place: overlap(place, suspect.origin))
    cut = min(inset * max(frame.height / 540, 1), (right - left) / 4, (bottom - top) / 4)
    return left + cut, top + cut, right - cut, bottom - cut


def has_moved(box: Box, origin: Box) -> bool:
    """Whether two opposite edges have gone the same way. One alone is a detector's wavering."""
    least = max(_MOVE * min(origin[2] - origin[0], origin[3] - origin[1]), _JITTER)
    for near, far in ((0, 2), (1, 3)):
        shifts = box[near] - origin[near], box[far] - origin[far]
        if min(shifts) > least or max(shifts) < -least:
            return True
    return overlap(box, origin) < _AT_THE_PLACE  # as when it comes straight at the camera


def _without(result: Result, false: Sequence[Detection]) -> Result:
    """They are `ignored`, so that a step which hides people still covers them."""
    objects = tuple(each for each in result.objects if each not in false)
    return replace(result, objects=objects, ignored=(*result.ignored, *false))
