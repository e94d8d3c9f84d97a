"""Gives each object a track number that it keeps from frame to frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lensflow.core.compute import ComputePool
from lensflow.core.events import Event
from lensflow.core.result import Result, Track
from lensflow.core.stages import Step
from lensflow.steps.options import Seconds
from lensflow.steps.tracker import Tracker


class TrackObjects(Step):
    """`patience` is how long an object may go unseen before it has gone."""

    name = "track"
    stateful = True

    def __init__(self, *, patience: Seconds = 3) -> None:
        self._tracker = Tracker(patience)
        self._size = (0, 0)
        self._compute = ComputePool()

    async def process(self, result: Result) -> Result:
        frame, tracker = result.frame, self._tracker
        if frame._is_still:  # unrelated pictures
            return result
        if frame.size != self._size:  # the tracks' pixels are not this frame's
            self._size, tracker.tracks = frame.size, []
        if result._gated or not (result.objects or tracker.tracks):
            objects = tracker.hold(frame.media_time)
        elif tracker.is_plain(frame.media_time, result.objects):
            objects = tracker.carry_on(frame.media_time, result.objects[0])
        else:
            objects = await self._compute.run(
                lambda: tracker.update(frame.bgr, frame.media_time, result.objects, result._weak)
            )
        present = tuple(
            Track(track.last, confirmed=track.confirmed, seen=track.seen_at == frame.media_time)
            for track in tracker.tracks
        )
        return replace(result, objects=tuple(objects), _present=present)

    def interrupt(self) -> Sequence[Event]:
        self._tracker.tracks = []
        return ()
