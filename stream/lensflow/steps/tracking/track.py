"""The step `track`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from lensflow.core.detection import Detection, Track
from lensflow.core.events import Event
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.options import Patience
from lensflow.steps.tracking.tracker import Tracker
from lensflow.system.compute import ComputePool
from lensflow.vision.background import Background
from lensflow.vision.cuts import CutDetector


class TrackObjects(Step):
    """Gives each object a track number that it keeps from frame to frame."""

    requires = ("objects",)
    provides = ("tracks",)
    changes_picture = False
    stateful = True

    def __init__(
        self,
        *,
        patience: Patience = 3,
        background: Annotated[
            bool, Option("Learn a fixed camera's scene, and judge each track against it.")
        ] = False,
    ) -> None:
        self._background = Background() if background else None
        self._tracker = Tracker(patience, lambda: next(self.track_numbers), self._background)
        self._size, self._paused = (0, 0), False
        self._cuts = CutDetector()
        self._compute = ComputePool()

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        scores = (each.min_score for each in upstream.detectors)
        self._tracker.min_score = min(scores, default=self._tracker.min_score)
        return super().connect(upstream)

    async def process(self, result: Result) -> Result:
        frame, tracker, now = result.frame, self._tracker, result.frame.media_time
        if frame.is_still:  # unrelated pictures
            return result
        if frame.size != self._size:  # the tracks' pixels are not this frame's
            self._size = frame.size
            self.interrupt()
        if self._paused:
            self._paused = False
            tracker.resume(now)
        if (
            frame.is_video_file
            and not result.gated
            and (kind := self._cuts.transition(frame.picture))
        ):
            tracker.cut()
            result = replace(result, cut=kind == "cut")
        taken = {track.detection.track for track in result.tracks}  # by an earlier step
        others = tuple(each for each in result.objects if each.track in taken)
        found = [each for each in result.objects if each.track not in taken]
        if result.gated or not (found or tracker.tracks or self._background):
            objects = tracker.hold(now)
        elif tracker.is_plain(now, found):
            objects = tracker.carry_on(frame.picture, now, found[0])
        else:
            objects = await self._compute.run(self._update, result, found)
        if not (result.gated or all(each.stationary for each in objects)):
            self.context.followed_at.append(now)
        for parked in self.context.parked.values():  # an earlier run saw these come
            tracker.confirm_at(parked.detection.box)
        tracks = (
            Track(
                each.last,
                each.confirmed,
                each.seen_at == now and not each.misses,
                None,
                each.mean_score,
            )
            for each in tracker.tracks
        )
        return replace(result, objects=(*others, *objects), tracks=(*result.tracks, *tracks))

    def interrupt(self) -> Sequence[Event]:
        self._tracker.forget()
        return ()

    def pause(self) -> Sequence[Event]:
        self._tracker.pause()
        self._paused = True
        return ()

    def _update(self, result: Result, found: Sequence[Detection]) -> list[Detection]:
        frame = result.frame
        if self._background:
            self._background.show(frame)
        return self._tracker.update(
            frame.picture, frame.media_time, found, result.weak, result.ignored
        )
