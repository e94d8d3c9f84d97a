"""Decides when one camera's clips begin and end."""

from __future__ import annotations

import asyncio
import logging
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lensflow.core.events import OBJECT_EVENTS, Event, unique_id
from lensflow.core.throttled_log import ThrottledLog
from lensflow.media.packets import VideoPacket
from lensflow.recording.clip_file import ClipFile
from lensflow.recording.pre_roll import PreRollBuffer
from lensflow.recording.writer import ClipWriter
from lensflow.storage.media_store import MediaStore

_LONGEST_SECONDS = (
    60  # after an object's latest event, so that a parked car is not recorded all day
)
_FILE_SECONDS = 300  # a busy scene goes on in another file, so that the old one can be removed
_SILENT_SECONDS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class ClipPlan:
    """How one camera's clips are recorded. Times are in seconds."""

    before: float
    after: float
    lag: float  # how long after its packet an event may come
    live: bool
    copy_hevc: bool
    rotate: int = 0


@dataclass(slots=True)
class _Clip:
    """The clip that is being recorded, and the buffer of the stream that feeds it."""

    path: Path
    buffer: PreRollBuffer
    began: float


class ClipRecorder:
    """Records clips of one camera's events.

    Packets come on the sources' threads, and events on the event loop.
    """

    def __init__(self, camera: str, store: MediaStore, plan: ClipPlan) -> None:
        self._camera, self._store, self._plan = camera, store, plan
        self._own, self._record_stream = (PreRollBuffer(plan.before + plan.lag) for _ in range(2))
        begin = partial(ClipFile, copy_hevc=plan.copy_hevc, rotate=plan.rotate)
        self._writer = ClipWriter(store, begin, each_second=self._end_if_silent)
        self._problems = ThrottledLog("clips", logging.WARNING)
        self._lock = threading.Lock()
        self._clip: _Clip | None = None
        self._last_packet_at = 0.0
        self._until = -math.inf  # the media time to which the latest event is to be recorded
        self._present: dict[str, float] = {}  # objects, and how long each is worth recording

    def start(self) -> None:
        self._store.start()
        self._writer.thread.start()

    def take(self, encoded: VideoPacket) -> None:
        while not self._plan.live and self._writer.far_behind:
            time.sleep(0.02)
        self._take(self._own, encoded)

    def take_from_record_stream(self, encoded: VideoPacket) -> None:
        self._take(self._record_stream, encoded)

    def mark(self, events: Sequence[Event]) -> list[Event]:
        """Start or extend a clip for the events, and return them with that clip's path."""
        with self._lock:
            return [self._marked(event) for event in events]

    async def close(self) -> None:
        with self._lock:
            self._end()
            self._writer.stop()
        while self._writer.thread.is_alive():
            await asyncio.sleep(0.01)

    def _take(self, buffer: PreRollBuffer, encoded: VideoPacket) -> None:
        with self._lock:
            last = buffer.latest
            buffer.add(encoded)
            if self._clip is None:
                return
            if self._clip.buffer is not buffer:
                if buffer is self._own and self._best_buffer(encoded.media_time) is buffer:
                    self._begin(encoded.media_time)  # the record stream has gone
            elif encoded.media_time > max([self._until, *self._present.values()]):
                self._end()
            elif self._plan.live and self._writer.far_behind:
                self._problems.add("the disk or the encoder is too slow, so one was cut short.")
                self._store.metrics.add_drop()
                self._end()
            elif (last and last.stream is not encoded.stream) or (
                encoded.key and encoded.media_time > self._clip.began + _FILE_SECONDS
            ):
                self._begin(encoded.media_time, before=0)
            else:
                self._last_packet_at = time.monotonic()
                self._writer.add(self._clip.path, encoded)

    def _marked(self, event: Event) -> Event:
        moment = event.media_time
        if event.type != "update":
            self._until = max(self._until, moment + self._plan.after)
            if event.type == "end":
                self._present.pop(event.object_id, None)
            elif event.type in OBJECT_EVENTS:
                self._present[event.object_id] = moment + _LONGEST_SECONDS
            if self._clip is None:
                self._begin(moment)
        if self._clip is None:
            return event
        return replace(event, details={**event.details, "clip": str(self._clip.path)})

    def _best_buffer(self, moment: float) -> PreRollBuffer:
        latest = self._record_stream.latest
        return (
            self._record_stream
            if latest and latest.media_time > moment - _SILENT_SECONDS
            else self._own
        )

    def _begin(self, moment: float, *, before: float | None = None) -> None:
        self._end()
        buffer = self._best_buffer(moment)
        packets = buffer.since(moment - (self._plan.before if before is None else before))
        if packets and not (self._plan.live and self._writer.far_behind):
            path = self._store.place(self._camera, unique_id())
            self._clip, self._last_packet_at = _Clip(path, buffer, moment), time.monotonic()
            for encoded in packets:
                self._writer.add(path, encoded)

    def _end(self) -> None:
        if self._clip:
            self._writer.end(self._clip.path)
        self._clip = None

    def _end_if_silent(self) -> None:
        """End the clip of a camera that has gone offline, and so sends no packet to end it."""
        with self._lock:
            quiet = time.monotonic() - self._last_packet_at
            if self._plan.live and quiet > (_LONGEST_SECONDS if self._present else _SILENT_SECONDS):
                self._end()
