"""Steps that need no model: a gate that rests the detector, and motion as an object."""

from __future__ import annotations

import math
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
from lensflow.steps.options import (
    Areas,
    Ignore,
    MotionThreshold,
    Patience,
    Share,
)
from lensflow.system.compute import ComputePool
from lensflow.vision.frame_difference import SIDE, blank_out, changed, extent, thumbnail

_LEAST_PIXELS = 4  # of the thumbnail


class _Scene:
    """Compares frames with a reference, which the owner renews."""

    def __init__(self, threshold: float, ignore: Areas, *, fine: bool = False) -> None:
        """With `fine`, a large frame is compared in more detail, for the sake of distant things."""
        self._fine = fine
        self.reference: Pixels | None = None
        self.renewed_at = -math.inf
        self._threshold = threshold
        self._ignore = ignore
        self.latest: Pixels | None = None
        self._size = (0, 0)
        self._compared: tuple[object, Pixels | None, Pixels | None] = None, None, None
        self._compute = ComputePool()

    async def compare(self, frame: Frame) -> Pixels | None:
        """A mask of what differs from the reference. None if there is no reference."""
        picture, reference, mask = self._compared
        if frame.picture is not picture or self.reference is not reference:  # see idle_decoding.py
            mask = await self._compute.run(self._compare, frame)
            self._compared = frame.picture, self.reference, mask
        return mask

    def _compare(self, frame: Frame) -> Pixels | None:
        side = min(max(max(frame.size) // 8, SIDE), 2 * SIDE) if self._fine else SIDE
        self.latest = thumbnail(frame, side)
        if frame.size != self._size:
            self._size, self.reference = frame.size, None
        return None if self.reference is None else self.change_since(self.reference)

    def change_since(self, earlier: Pixels) -> Pixels:
        assert self.latest is not None
        mask = changed(earlier, self.latest, self._threshold)
        blank_out(mask, self._ignore)
        return mask

    def renew(self, now: float) -> None:
        self.reference, self.renewed_at = self.latest, now


class MotionGate(Step):
    """Skips the detectors after it while nothing in the frame changes.

    It looks at pictures and times only, so its choices do not depend on `num_requests`.
    """

    provides = ("gate",)
    changes_picture = False
    seconds_per_frame = 0.002
    stateful = True
    # Open for long enough after a change to confirm what came, and to miss what went.
    _LINGER_SECONDS, _LINGER_FRAMES = 1.5, 3
    _RECHECK_SECONDS = 5.0

    def __init__(
        self,
        *,
        motion_gate: Annotated[
            bool, Option("Skip the detector while nothing moves.", "every", editable=True)
        ] = True,
        motion_threshold: MotionThreshold = 10,
        ignore: Ignore = (),
    ) -> None:
        self._enabled = motion_gate
        self._scene = _Scene(motion_threshold, ignore, fine=True)
        self._changed_at, self._frames_since = 0.0, 0

    async def process(self, result: Result) -> Result:
        frame, now = result.frame, result.frame.media_time
        if not self._enabled or frame.is_still:
            return result
        mask = await self._scene.compare(frame)
        self._frames_since += 1
        if mask is None or mask.sum() >= _LEAST_PIXELS:
            self._changed_at, self._frames_since = now, 0
        if (
            now - self._changed_at > self._LINGER_SECONDS
            and self._frames_since > self._LINGER_FRAMES
            and now - self._scene.renewed_at < self._RECHECK_SECONDS
        ):
            return replace(result, gated=True)
        self._scene.renew(now)
        return (
            replace(result, moving=True) if mask is not None and not self._frames_since else result
        )

    def interrupt(self) -> Sequence[Event]:
        self._scene.reference = None
        return ()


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
        self._scene = _Scene(motion_threshold, ignore)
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
        previous = self._scene.latest
        mask = await self._scene.compare(frame)
        differs = mask is not None and self._is_enough(mask)
        if mask is None:
            self._sudden = None
        if (
            mask is not None
            and differs
            and previous is not None
            and await self._compute.run(self._goes_on, previous, now)
        ):
            self._current = self._moving(mask, frame)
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
        return bool(mask.sum() >= max(self._min_change * mask.size, _LEAST_PIXELS))

    def _goes_on(self, previous: Pixels, now: float) -> bool:
        """Whether a change is movement, and not one alone or the undoing of the one before."""
        scene = self._scene
        if previous is not scene.reference and not self._is_enough(scene.change_since(previous)):
            return True  # it has added up slowly
        earlier, self._sudden = self._sudden, (previous, now)
        if earlier is None or (now - earlier[1] > self._RUN_SECONDS and earlier[1] != self._time):
            return False
        return self._is_enough(scene.change_since(earlier[0]))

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
