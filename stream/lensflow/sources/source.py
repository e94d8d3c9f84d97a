"""A Reader, made into one unbroken series of Frames: looped, paced or reconnected."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from lensflow.core.errors import SourceError, describe
from lensflow.core.frame import Frame, Timing
from lensflow.media.packets import PacketStream
from lensflow.media.playable import PlayableStream
from lensflow.sources.clock import MediaClock, Pacer
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.privacy import MaskedPackets, PrivacyMask
from lensflow.sources.reader import Reader
from lensflow.system.backoff import Backoff
from lensflow.system.metrics import CameraMetrics
from lensflow.system.monitor import CameraMonitor, CameraState

log = logging.getLogger("lensflow")

_STEADY_SECONDS = 5  # a connection that lasted this long is tried again at once


def _while_switched_off(stop: threading.Event, state: CameraState) -> Iterator[None]:
    if not state.enabled:
        state.set_status("offline", "switched off")
        yield None
        while not (state.enabled or stop.wait(0.1)):
            pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """One camera's series of Frames, with its reader, media clock and packet stream."""

    name: str
    reader: Reader
    paced: bool = False  # play a file as if it were a camera
    loop: bool = False
    rotate: int = 0  # degrees clockwise
    privacy: PrivacyMask | None = None
    mute: bool = False
    start_time: float | None = None  # the Unix time of a file's first frame
    patient: bool = True  # wait for a camera that is not there at the start
    clock: MediaClock = field(default_factory=MediaClock)
    packets: PacketStream = field(default_factory=PacketStream)
    # The media time for its packets, where they go with another source's frames.
    packet_clock: Callable[[], float] | None = None
    playable: PlayableStream = field(init=False)
    _masked: MaskedPackets | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "playable", PlayableStream(self.packets))
        media_time = self.packet_clock or self.clock.now
        if self.privacy:
            object.__setattr__(self, "_masked", MaskedPackets(self.packets, media_time, self.mute))
        own = PacketTap(self.packets, media_time, mute=self.mute)
        self.reader.tap = self._masked.tap if self._masked else own

    @property
    def live(self) -> bool:
        return self.paced or self.reader.live

    def frames(self, stop: threading.Event, camera: CameraMonitor) -> Iterator[Frame | None]:
        """Read frames, which blocks. Counts each as decoded, and keeps the camera's status.

        None marks a break: the camera has gone offline, or been switched off.
        """
        metrics, state = camera.metrics, camera.state
        backoff, pacer, was_online = Backoff(), Pacer(), False
        loops = count()
        while not stop.is_set():
            yield from _while_switched_off(stop, state)
            cause, first_at, began = "the stream ended.", None, time.monotonic()
            try:
                for frame in self._one_pass(stop, metrics, pacer, next(loops)):
                    if first_at is None:
                        first_at = time.monotonic()
                        if self.reader.live:
                            if was_online:
                                metrics.add("reconnects")
                            log.info("%s is online, at %dx%d.", self.name, *frame.size)
                        was_online = True
                        state.set_status("online")
                    yield frame
                    if not state.enabled:
                        if self.reader.live:  # disconnect, which saves the decoding too
                            break
                        yield from _while_switched_off(stop, state)
                        if state.enabled:
                            state.set_status("online")
            except Exception as error:
                if not self.reader.live or not (self.patient or was_online):
                    raise
                cause = describe(error)
                if not isinstance(error, SourceError):
                    log.debug("%s: unexpected fault", self.name, exc_info=True)
            if not self.reader.live:
                if not (self.loop and self.reader.repeats) or first_at is None:
                    return
            elif state.enabled and not stop.is_set():
                if cause != state.cause:
                    log.warning("%s is offline: %s Trying again.", self.name, cause)
                state.set_status("offline", cause)
                yield None
                if first_at and time.monotonic() - first_at > _STEADY_SECONDS:
                    backoff.reset()
                listened = time.monotonic() - began if self.reader.listens else 0
                stop.wait(backoff.next_wait() - listened)

    def _one_pass(
        self, stop: threading.Event, metrics: CameraMetrics, pacer: Pacer, loops: int
    ) -> Iterator[Frame]:
        self.clock.restart()
        if stop.is_set():
            return
        for decoded in self.reader.read(stop, metrics):
            arrival = time.monotonic() if self.reader.live else None
            media_time = self.clock.tick(decoded.stamp, decoded.duration, arrival)
            if self.reader.bursty or (self.paced and not self.reader.live):
                pacer.wait(media_time, stop)
            if stop.is_set():
                return
            if self.rotate:
                decoded = decoded.rotated(self.rotate)
            if self.privacy and self._masked:
                if (masked := self.privacy.applied_to(decoded)) is None:
                    continue
                self._masked.add(decoded := masked)
            index = metrics["decoded"]
            metrics.add("decoded")
            yield Frame(
                camera=self.name,
                index=index,
                picture=decoded.picture,
                media_time=media_time,
                time=time.time() if self.start_time is None else self.start_time + media_time,
                file=decoded.file,
                source_time=decoded.source_time,
                timing=Timing(
                    duration=decoded.duration,
                    file_time=decoded.stamp if decoded.file and not self.mute else None,
                    loops=loops,
                    packet_time=self.reader.tap.pts_of(decoded.stamp) if self.reader.tap else 0.0,
                ),
                is_video_file=bool(decoded.file) and decoded.stem is None and not self.live,
                redacted=bool(self.privacy),
                stem=decoded.stem,
                metadata=decoded.metadata,
            )
