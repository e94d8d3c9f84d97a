"""Time in a stream: a clock that never goes back, and pacing by it."""

from __future__ import annotations

import math
import threading
import time

_STALL_SECONDS = 2.0
_REORDERING_SECONDS = 0.25
_SLACK_SECONDS = 1.0  # by which a camera's stamp may differ from what its arrival suggests
_MOST_DELAY = 10.0
_MIN_STEP = 0.001


class Timeline:
    """Places time stamps on a line that never goes back or leaps.

    A stamp that does not fit is put where its frame was due. If the next one goes with it, the
    source's clock has stepped; if that goes with those before, it was a stray.
    """

    def __init__(self, *, reordering: float, longest_gap: float = math.inf) -> None:
        """Both limits are a file's. A camera's stamps are held against their times of arrival."""
        self.now: float | None = None
        self.offset: float | None = None  # from the latest stamp to the line
        self._earlier_offset: float | None = None  # while it is in doubt
        self._reordering, self._longest_gap = reordering, longest_gap
        self._delay = 0.0  # by which arrival has fallen behind the stamps

    def restart(self) -> None:
        """Mark a discontinuity: the next time stamp is unrelated to the last."""
        self.offset = self._earlier_offset = None

    def place(self, stamp: float | None, step: float, waited: float | None = None) -> float:
        """Place a stamp that is due `step` after the last, and came `waited` seconds after it."""
        before = -step if self.now is None else self.now
        back, ahead = self._reordering, self._longest_gap
        if waited is not None:
            back, ahead = _SLACK_SECONDS, step + waited + self._delay + _SLACK_SECONDS
        self.now = before + max(step, _MIN_STEP * (self.now is not None))
        if stamp is not None:
            for offset in (self._earlier_offset, self.offset):
                if offset is not None and -back < stamp + offset - before < ahead:
                    # Stamps a little out of order come right again, and must not stretch the video.
                    self.now = max(stamp + offset, before + _MIN_STEP)
                    self.offset, self._earlier_offset = offset, None
                    break
            else:
                self.offset, self._earlier_offset = self.now - stamp, self.offset
        self._delay = min(max(self._delay + (waited or 0) - (self.now - before), 0), _MOST_DELAY)
        return self.now


class MediaClock:
    """Turns a source's time stamps into seconds from its first frame, across jumps and restarts."""

    def __init__(self) -> None:
        self._timeline = Timeline(reordering=_REORDERING_SECONDS)
        self._duration = 0.0
        self._arrival = 0.0
        self._ticked_at = time.monotonic()

    def now(self, *, running_on: bool = False) -> float:
        """The media time of the latest frame or, with `running_on`, of this moment.

        Any thread may call.
        """
        since = time.monotonic() - self._ticked_at if running_on else 0
        return (self._timeline.now or 0.0) + since

    def resume(self, now: float) -> None:
        """Go on from another clock's time."""
        if now >= self.now():
            self._timeline.now, self._arrival, self._duration = now, time.monotonic(), _MIN_STEP
            self.restart()

    def restart(self) -> None:
        """Mark a discontinuity: the next time stamp is unrelated to the last."""
        self._timeline.restart()

    def tick(self, stamp: float | None, duration: float, arrival: float | None = None) -> float:
        """Advance the clock by one frame, and return that frame's media time.

        `arrival` is the monotonic time, for a camera. A file's forward gaps are believed.
        """
        waited = None if arrival is None else arrival - self._arrival
        now = self._timeline.place(stamp, max(self._duration, waited or 0), waited)
        self._duration, self._arrival, self._ticked_at = duration, arrival or 0.0, time.monotonic()
        return now


class Pacer:
    """Holds each frame back until it is due."""

    def __init__(self) -> None:
        self._zero: float | None = None

    def wait(self, media_time: float, stop: threading.Event) -> None:
        now = time.monotonic()
        if self._zero is None or now - self._zero - media_time > _STALL_SECONDS:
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
