"""The step `gate`, which rests the detector."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from lensflow.core.events import Event
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.schema.options import Option
from lensflow.steps.detection.changes import LEAST_PIXELS, Changes
from lensflow.steps.options import (
    Ignore,
    MotionThreshold,
)


class MotionGate(Step):
    """Skips the detectors after it while nothing in the frame changes.

    While the tracker follows something, no change is taken for scenery, or learnt as such: people
    who mill about in the distance look just like leaves.
    """

    provides = ("gate",)
    changes_picture = False
    seconds_per_frame = 0.002
    stateful = True
    # Open for long enough after a change to confirm what came, and to miss what went.
    _LINGER_SECONDS, _LINGER_FRAMES = 1.5, 3
    _RECHECK_SECONDS = 5.0
    _BUSY_SECONDS = 0.7  # after a change, for which it does not look while something is followed
    _LAG = 4  # frames, which the tracker has finished with unless `num_requests` is larger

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
        self._scene = Changes(motion_threshold, ignore, fine=True)
        self._changed_at, self._frames_since = 0.0, 0
        self._times: deque[float] = deque(maxlen=self._LAG + 1)

    async def process(self, result: Result) -> Result:
        frame, now = result.frame, result.frame.media_time
        if not self._enabled or frame.is_still:
            return result
        self._times.append(now)
        is_following = self._is_following()
        if is_following and 0 <= now - self._changed_at < self._BUSY_SECONDS:
            return replace(result, moving=True)
        mask = await self._scene.compare(frame, with_scenery=is_following)
        self._frames_since += 1
        if mask is None or mask.sum() >= LEAST_PIXELS:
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

    def _is_following(self) -> bool:
        """It asks about an earlier frame, so that a file gives the same result in every run."""
        then = self._times[0]
        return len(self._times) > self._LAG and any(
            0 <= then - each <= self._LINGER_SECONDS for each in reversed(self.context.followed_at)
        )
