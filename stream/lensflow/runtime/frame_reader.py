"""The thread that reads one camera."""

from __future__ import annotations

import math
import threading
from typing import NamedTuple

from lensflow.core.frame import Frame
from lensflow.sources.source import Source
from lensflow.system.channel import Channel
from lensflow.system.monitor import CameraMonitor, CameraState, Status
from lensflow.system.threads import DaemonThread
from lensflow.system.tunables import tunables

# Two, so that a pair of frames which the network delivers together are both kept.
_WAITING_FRAMES = 2
_WAITING_FOR_ONE_REQUEST = 1  # which is chosen for its latency
_BURST_PIXELS = 4_000_000  # in all the frames that wait at one place


def room_in_a_file(frame: Frame, burst: int) -> int:
    """How many frames of this size may wait. Those that overlap end in bursts, which need room."""
    return max(min(burst, _BURST_PIXELS // max(frame.width * frame.height, 1)), _WAITING_FRAMES)


class RateLimit:
    """Picks `fps` frames from each second of media time; 0 picks all."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps if fps else 0.0
        self._due = -math.inf

    def admits(self, frame: Frame) -> bool:
        if frame.is_still:  # unrelated pictures cannot stand in for each other
            return True
        late = frame.media_time - self._due
        if late < -min(frame.timing.duration, self._period) / 4:  # stamps jitter
            return False
        self._due = (self._due if late < self._period else frame.media_time) + self._period
        return True


class Arrival(NamedTuple):
    frame: Frame | None  # None when the camera has just gone offline
    # Each arrival counts them, so that an outage is noticed even if its own was dropped.
    outages: int


class FrameReader:
    """Fills `arrivals`, and closes it when the source ends."""

    def __init__(
        self, source: Source, fps: float, camera: CameraMonitor, num_requests: int = 2
    ) -> None:
        if source.live:
            room = _WAITING_FRAMES if num_requests > 1 else _WAITING_FOR_ONE_REQUEST
            room = max(room, int(tunables().backlog))
        else:
            room = _WAITING_FRAMES
        self.burst = 0 if source.live else num_requests - 2
        self.arrivals: Channel[Arrival] = Channel(room, self._dropped)
        self.error: Exception | None = None
        self._source = source
        self._limit = RateLimit(fps)
        self._camera, self._metrics = camera, camera.metrics
        self._stop = threading.Event()
        # A daemon, because nothing can interrupt FFmpeg while it waits for a silent camera.
        self._thread = DaemonThread(self._run, f"read {source.name}")

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._metrics.add("skipped", sum(bool(left.frame) for left in self.arrivals.abandon()))

    async def close(self) -> None:
        """The thread closes its own container. One stuck in a read does so when that times out."""
        self.stop()
        await self._thread.wait(tunables().reader_exit)

    def _dropped(self, arrival: Arrival) -> None:
        self._metrics.add("dropped", bool(arrival.frame))

    def _run(self) -> None:
        arrivals, outages = self.arrivals, 0
        try:
            for frame in self._source.frames(self._stop, self._camera):
                hand_over = arrivals.offer if self._source.live else arrivals.put_blocking
                if frame and self.burst:
                    arrivals.capacity = room_in_a_file(frame, self.burst)
                if frame is None:
                    outages += 1
                    hand_over(Arrival(None, outages))
                elif not (self._limit.admits(frame) and hand_over(Arrival(frame, outages))):
                    self._metrics.add("skipped")
        except Exception as error:
            self.error = None if self.stopped else error
        finally:
            arrivals.close()


class _FollowerState(CameraState):
    def __init__(self, leader: CameraState) -> None:
        super().__init__()
        self._leader = leader

    @property
    def enabled(self) -> bool:
        return self._leader.enabled

    def set_status(self, status: Status, cause: str | None = None) -> None:
        super().set_status(status, cause)
        self._leader.clip_source_fault = cause if status == "offline" and self.enabled else None


def record_stream_reader(source: Source, camera: CameraState) -> FrameReader:
    """Reads a camera's second stream for its packets, while the camera is switched on."""
    return FrameReader(source, 0, CameraMonitor(_FollowerState(camera)))
