"""Time in a stream: a clock that never goes back, and pacing by it."""

from __future__ import annotations

import math
import threading
import time

_JUMP_SECONDS = 2.0
_REORDERING_SECONDS = 0.25
_MIN_STEP = 0.001


class MediaClock:
    """Turns a source's time stamps into seconds from its first frame, across jumps and restarts."""

    def __init__(self) -> None:
        self._now: float | None = None
        self._offset: float | None = None  # from the stamps to this clock
        self._duration = 0.0
        self._arrival = 0.0
        self._ticked_at = time.monotonic()

    def now(self, *, running_on: bool = False) -> float:
        """The media time of the latest frame or, with `running_on`, of this moment.

        Any thread may call.
        """
        return (self._now or 0.0) + (time.monotonic() - self._ticked_at if running_on else 0)

    def resume(self, now: float) -> None:
        """Go on from another clock's time."""
        if now >= self.now():
            self._now, self._offset, self._arrival = now, None, time.monotonic()
            self._duration = _MIN_STEP

    def restart(self) -> None:
        """Mark a discontinuity: the next time stamp is unrelated to the last."""
        self._offset = None

    def tick(self, stamp: float | None, duration: float, arrival: float | None = None) -> float:
        """Advance the clock by one frame, and return that frame's media time.

        `arrival` is the monotonic time, for a camera. A file's forward gaps are believed.
        """
        waited = 0.0 if arrival is None else arrival - self._arrival
        if self._now is None:
            now = 0.0
        elif stamp is None or self._offset is None:
            now = self._now + max(self._duration, waited)
        else:
            now = stamp + self._offset
            max_gap = math.inf if arrival is None else waited + self._duration + _JUMP_SECONDS
            if not -_REORDERING_SECONDS < now - self._now < max_gap:
                now, self._offset = self._now + max(self._duration, waited), None
            # Stamps a little out of order come right again, and must not stretch the video.
            now = max(now, self._now + _MIN_STEP)
        if stamp is not None and self._offset is None:
            self._offset = now - stamp
        self._now, self._duration, self._arrival = now, duration, arrival or 0.0
        self._ticked_at = time.monotonic()
        return now


class Pacer:
    """Holds each frame back until it is due."""

    def __init__(self) -> None:
        self._zero: float | None = None

    def wait(self, media_time: float, stop: threading.Event) -> None:
        now = time.monotonic()
        if self._zero is None or now - self._zero - media_time > _JUMP_SECONDS:
            self._zero = now - media_time  # after a stall, go on from here and do not rush
        stop.wait(self._zero + media_time - now)


class Backlog:
    """Notices when decoding is slower than the camera, so that video piles up in the socket."""

    _LIMIT_SECONDS = 1.0
    _BLOCKED_READ_SECONDS = 0.015

    def __init__(self) -> None:
        self._seconds = 0.0
        self._last: tuple[float, float] | None = None
        self._skipping = False

    def should_skip(self, stamp: float, arrival: float, waited: float, *, keyframe: bool) -> bool:
        """Whether to drop this packet. Once behind, all are dropped until a recent key frame.

        Call it for every packet.
        """
        if self._last is None or waited > self._BLOCKED_READ_SECONDS or stamp < self._last[0] - 1:
            self._seconds = 0.0  # a read that had to wait found the socket empty
        else:
            self._seconds = max(self._seconds + arrival - self._last[1] - stamp + self._last[0], 0)
        self._last = stamp, arrival
        if self._seconds > self._LIMIT_SECONDS:
            self._skipping = True
        elif keyframe and self._seconds < self._LIMIT_SECONDS / 2:
            self._skipping = False
        return self._skipping
