"""What clips and continuous recording share: a camera's streams, and a thread that writes."""

from __future__ import annotations

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lensflow.media.packets import AnyPacket
from lensflow.media.playable import PlayableStream
from lensflow.recording.library import MediaLibrary
from lensflow.storage.folders import Kind
from lensflow.system.allocator import release_free_memory
from lensflow.system.files import writing
from lensflow.system.monitor import CameraState
from lensflow.system.threads import DaemonThread
from lensflow.system.throttled_log import ThrottledLog
from lensflow.system.tunables import tunables

_TRIM_SECONDS = 60
_STEP_SECONDS = 0.3  # waking for each packet would cost more than writing it


@dataclass(frozen=True, slots=True, kw_only=True)
class CameraStreams:
    camera: str
    own: PlayableStream
    sharper: PlayableStream | None = None  # its `clip_source`
    rotate: int = 0  # clockwise degrees, by which players are to turn the picture
    state: Callable[[], CameraState] = CameraState  # which has its switch

    def __iter__(self) -> Iterator[PlayableStream]:
        return filter(None, (self.own, self.sharper))

    @property
    def media_time(self) -> float:
        """The media time of the latest packet."""
        return max((each.latest.media_time for each in self if each.latest), default=-math.inf)

    @property
    def silent_for(self) -> float:
        return time.monotonic() - max(each.heard_at for each in self)

    @property
    def best(self) -> PlayableStream:
        latest = self.sharper.latest if self.sharper else None
        flows = latest and latest.media_time > self.media_time - tunables().stream_silence
        return self.sharper if self.sharper and flows else self.own


class Recorder(ABC):
    """A subscriber to a camera's packets. `step` and `finish` are called on its own thread."""

    def __init__(self, streams: CameraStreams, library: MediaLibrary, kind: Kind) -> None:
        self._streams, self._library, self._kind = streams, library, kind
        self._metrics = metrics = library.metrics_of(kind)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._drops = ThrottledLog(metrics.name, logging.WARNING)
        self._thread = DaemonThread(self._run, metrics.name)
        self._off_until = -math.inf  # the media time at which it was last switched off
        self._failed_at = -math.inf

    def start(self) -> None:
        self._thread.start()

    async def close(self) -> None:
        self._closing.set()
        await self._thread.wait()

    @abstractmethod
    def step(self) -> None:
        """Write what has come."""

    @abstractmethod
    def finish(self) -> None:
        """Write the rest, and close every file. If it is switched on again, `step` follows."""

    @property
    def _is_on(self) -> bool:
        return self._streams.state().controls.record

    def _may_begin_with(self, packet: AnyPacket) -> bool:
        """What the stream still holds from while it was switched off is never written."""
        return packet.is_video and packet.key and packet.media_time > self._off_until

    @contextmanager
    def _counting_failures(self) -> Iterator[None]:
        try:
            with writing(self._library.roots[self._kind]):
                yield
        except Exception as error:
            self._failed_at = time.monotonic()
            self._metrics.add_failure(error)

    def _note_a_drop(self) -> None:
        self._drops.add("the disk or the encoder is too slow, so video was left out.")
        self._metrics.add_drop()

    def _run(self) -> None:
        trimmed_at, was_on = time.monotonic(), self._is_on
        while not self._closing.wait(_STEP_SECONDS):
            is_on = self._is_on
            with self._counting_failures():
                if is_on:
                    self.step()
                elif was_on:
                    self.finish()
            if not (was_on := is_on):
                self._off_until = self._streams.media_time
            if time.monotonic() - trimmed_at >= _TRIM_SECONDS:
                trimmed_at = time.monotonic()
                release_free_memory()
        with self._counting_failures():
            if was_on:
                self.finish()
