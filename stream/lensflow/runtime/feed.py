"""The thread that reads one camera."""

from __future__ import annotations

import asyncio
import math
import threading

from lensflow.core.channel import Channel
from lensflow.core.counters import CameraCounters
from lensflow.core.frame import Frame
from lensflow.sources.source import Source

# Two, so that a pair of frames which the network delivers together are both kept.
_WAITING_FRAMES = 2
_CLOSING_SECONDS = 0.5


class RateLimit:
    """Picks `fps` frames from each second of media time; 0 picks all."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps if fps else 0.0
        self._due = -math.inf

    def admits(self, frame: Frame) -> bool:
        if frame._stem is not None:  # unrelated pictures cannot stand in for each other
            return True
        late = frame.media_time - self._due
        if late < -min(frame._duration, self._period) / 4:  # stamps jitter
            return False
        self._due = (self._due if late < self._period else frame.media_time) + self._period
        return True


class Break:
    """Comes in place of a frame when the camera has gone offline."""


class Feed:
    """Fills `frames`, and closes it when the source ends."""

    def __init__(self, source: Source, fps: float, counters: CameraCounters) -> None:
        self.frames: Channel[Frame | Break] = Channel(_WAITING_FRAMES, self._dropped)
        self.error: Exception | None = None
        self._source = source
        self._limit = RateLimit(fps)
        self._counters = counters
        self._stop = threading.Event()
        # A daemon, because nothing can interrupt FFmpeg while it waits for a silent camera.
        self._thread = threading.Thread(target=self._run, name=f"read {source.name}", daemon=True)

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._counters.add("skipped", sum(isinstance(i, Frame) for i in self.frames.abandon()))

    async def close(self) -> None:
        """The thread closes its own container. One stuck in a read does so when that times out."""
        self.stop()
        deadline = asyncio.get_running_loop().time() + _CLOSING_SECONDS
        while self._thread.is_alive() and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.005)

    def _dropped(self, item: Frame | Break) -> None:
        self._counters.add("dropped", isinstance(item, Frame))

    def _run(self) -> None:
        try:
            for frame in self._source.frames(self._stop, self._counters):
                hand_over = self.frames.offer if self._source.live else self.frames.put_blocking
                if frame is None:
                    hand_over(Break())
                elif not (self._limit.admits(frame) and hand_over(frame)):
                    self._counters.add("skipped")
        except Exception as error:
            self.error = None if self.stopped else error
        finally:
            self.frames.close()


def companion_feed(source: Source, camera: CameraCounters) -> Feed:
    """Nobody takes its frames or sees its counts. It is switched off and on with the camera."""
    counters = CameraCounters()
    counters.switch = camera.switch
    return Feed(source, 0, counters)
