"""The step `motion`, which needs no model."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from lensflow.core.detection import Detection, Track
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Pixels
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.detection.changes import LEAST_PIXELS, Changes
from lensflow.steps.options import (
    Ignore,
    MotionThreshold,
    Patience,
    Share,
)
from lensflow.system.compute import ComputePool
from lensflow.vision.frame_difference import extent
from lensflow.vision.movement import Fade, Streaks, largest_patch


class Motion(Step):
    """Reports each episode of motion as one tracked object, whose box holds all that moves."""

    provides = ("objects", "tracks")
    changes_picture = False
    seconds_per_frame = 0.002
    stateful = True
    labels = ("motion",)
    _SLOW_SECONDS = 2.0  # the reference may grow this old, so that slow movement adds up
    _RUN_SECONDS = 0.7  # sudden changes that are further apart, as key frames are, are each alone
    _CHANGES = 2  # after the first of a run
    _LEAST_PATCH = 12  # pixels of the thumbnail. Specks all over it are no one thing

    def __init__(
        self,
        *,
        motion_threshold: MotionThreshold = 10,
        min_change: Annotated[
            Share,
            Option("The share of the frame that has to change.", "every", "0..1", editable=True),
        ] = 0.001,
        patience: Patience = 3,
        ignore: Ignore = (),
    ) -> None:
        self._scene = Changes(motion_threshold, ignore)
        self._streaks, self._fade = Streaks(motion_threshold), Fade(motion_threshold)
        self._min_change = min_change
        self._patience = patience
        self._number = 0
        self._current: Track | None = None
        self._changes: deque[float] = deque(maxlen=self._CHANGES)
        self._sudden: tuple[Pixels, float] | None = None  # the picture before the latest, and when
        self._time = 0.0
        self._compute = ComputePool()

    async def process(self, result: Result) -> Result:
        frame, now = result.frame, result.frame.media_time
        if frame.is_still:
            return result
        previous, reference = self._scene.latest, self._scene.reference
        mask = await self._scene.compare(frame)
        differs = mask is not None and self._is_enough(mask)
        moved = None
        if mask is None or previous is None or reference is None:
            self._sudden = None
        elif differs:
            moved = await self._compute.run(self._movement, mask, reference, previous, now)
        if moved is not None:
            self._current = self._moving(moved, frame)
        elif self._current and now - self._changes[-1] < self._patience:
            self._current = replace(self._current, seen=False)
        else:
            self._current = None
        seen = (self._current.detection,) if self._current and self._current.seen else ()
        self._time = now
        if differs or now - self._scene.renewed_at > self._SLOW_SECONDS or mask is None:
            self._scene.renew(now)
        tracks = (self._current,) if self._current else ()
        return replace(
            result,
            objects=(*result.objects, *seen),
            tracks=(*result.tracks, *tracks),
            moving=result.moving or bool(seen),
        )

    def interrupt(self) -> Sequence[Event]:
        self._scene.reference = self._current = None
        return ()

    def _is_enough(self, mask: Pixels) -> bool:
        return bool(mask.sum() >= max(self._min_change * mask.size, LEAST_PIXELS))

    def _movement(
        self, mask: Pixels, reference: Pixels, previous: Pixels, now: float
    ) -> Pixels | None:
        """The part of a change that is something moving, if that is enough."""
        latest = self._scene.latest
        assert latest is not None
        goes_on = self._goes_on(mask, previous, now)
        mask = self._streaks.removed_from(mask, reference, latest, now)
        if not self._is_enough(mask) or largest_patch(mask) < self._LEAST_PATCH:
            return None
        has_begun = self._current is not None and self._current.confirmed
        is_under_way = has_begun and now - self._changes[-1] < self._RUN_SECONDS
        fading = not is_under_way and self._fade.explains(mask, reference, latest, now)
        return mask if goes_on and not fading else None

    def _goes_on(self, mask: Pixels, previous: Pixels, now: float) -> bool:
        """Whether a change is movement, and not one alone or the undoing of the one before."""
        scene = self._scene
        if scene.renewed_at < self._time and not self._is_enough(mask & scene.since(previous)):
            return True  # it has added up slowly
        earlier, self._sudden = self._sudden, (previous, now)
        if earlier is None or (now - earlier[1] > self._RUN_SECONDS and earlier[1] != self._time):
            return False
        return self._is_enough(mask & scene.since(earlier[0]))

    def _moving(self, mask: Pixels, frame: Frame) -> Track:
        if self._current is None:
            self._number = next(self.track_numbers)
            self._changes.clear()
        self._changes.append(frame.media_time)
        found = Detection(
            label=self.labels[0],
            score=float(mask.mean()),
            box=extent(mask, frame.size),
            track=self._number,
        )
        return Track(found, confirmed=len(self._changes) == self._CHANGES, seen=True)
