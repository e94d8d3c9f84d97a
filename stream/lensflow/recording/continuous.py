"""Records a camera all the time, in segments."""

from __future__ import annotations

import math
import time
import zlib
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lensflow.core.events import OBJECT_EVENTS, Event
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.media.containers import codec_of
from lensflow.media.packets import AnyPacket, VideoPacket
from lensflow.media.playable import Subscription
from lensflow.recording.library import MediaLibrary
from lensflow.recording.mp4_file import Mp4File
from lensflow.recording.recorder import CameraStreams, Recorder
from lensflow.storage.segments import (
    IMPORTANCES,
    MOTION_BITS,
    MOTION_SECONDS,
    RENAMING_SECONDS,
    Importance,
    Segment,
)
from lensflow.system.tunables import tunables

_PRE_ROLL_SECONDS = 15  # from which the camera's own stream fills in for the record stream
_SOUND_SECONDS = 15  # without a failure, since a full disk takes the start of each new file
_REMEMBERED_SEGMENTS = 180  # that an alert can still give a longer life


class _Happening(NamedTuple):
    """A visit, or a moment of motion. Its times are media times, which no clock's step moves."""

    importance: Importance
    since: float
    until: float


@dataclass(slots=True)
class _Written:
    """A segment of this run."""

    segment: Segment  # as its file is named
    since: float  # media times
    until: float
    importance: Importance = "quiet"


@dataclass(slots=True, kw_only=True)
class _Open(_Written):
    file: Mp4File
    start: float  # Unix time, going by the packet that was least delayed
    seconds: float = 0.0


class ContinuousRecorder(Recorder):
    """Events and motion come on the event loop, and say which segments to keep for longer."""

    def __init__(self, streams: CameraStreams, library: MediaLibrary) -> None:
        super().__init__(streams, library, "recording")
        for stream in streams:
            stream.keep(_PRE_ROLL_SECONDS)
        self._root = library.roots["recording"]
        self._subscription: Subscription | None = None
        self._first_seen: float | None = None  # media times: of its first look at the camera,
        self._reached = -math.inf  # and of the latest packet that it has taken
        self._current: _Open | None = None
        self._ending: _Open | None = None  # whose last sound is still to come
        self._finished: deque[_Written] = deque(maxlen=_REMEMBERED_SEGMENTS)
        self._motion: deque[float] = deque(maxlen=4 * MOTION_BITS)
        self._visits: dict[str, _Happening] = {}  # by object

    def note_motion(self, media_time: float) -> None:
        with self._lock:
            if not self._motion or media_time - self._motion[-1] >= MOTION_SECONDS / 4:
                self._motion.append(media_time)

    def mark(self, events: Sequence[Event]) -> Sequence[Event]:
        with self._lock:
            if not self._is_on:  # and so no step lets go of the visits that are over
                self._visits = {k: v for k, v in self._visits.items() if v.until == math.inf}
            for event in events:
                now = event.media_time
                importance, since, until = self._visits.get(event.visit_id) or _Happening(
                    "event", now, now
                )
                if event.type in OBJECT_EVENTS:
                    until = now if event.at_rest else math.inf
                importance = "alert" if event.type == "alert" else importance
                self._visits[event.visit_id] = _Happening(importance, since, max(until, now))
        return events

    def step(self) -> None:
        if not self._awaits_a_stream():
            self._write()
        if self._streams.silent_for > tunables().segment_stall or self._library.fault_of(
            "recording"
        ):
            self._close_files()
        self._note_importance()

    def finish(self) -> None:
        self._write()
        self._leave_the_stream()

    def _awaits_a_stream(self) -> bool:
        """Whether to wait: at the start, the sharper stream is given a moment to connect."""
        streams, now = self._streams, self._streams.media_time
        if self._subscription or not math.isfinite(now):
            return self._subscription is None
        self._first_seen = now if self._first_seen is None else self._first_seen
        is_late = streams.sharper is not None and streams.best is streams.own
        return is_late and now - self._first_seen < 2 * tunables().stream_silence

    def _write(self) -> None:
        self._drain()
        best = self._streams.best
        if self._subscription is None or self._subscription.stream is not best:
            self._leave_the_stream()
            self._subscription = best.subscribe(self._reached, hevc=True, on_drop=self._note_a_drop)
            self._drain()

    def _drain(self) -> None:
        for packet in self._subscription.take() if self._subscription else ():
            self._reached = packet.media_time
            try:
                self._add(packet)
            except Exception:
                self._close_files()  # and the next key frame begins another
                raise

    def _leave_the_stream(self) -> None:
        self._close_files()
        if self._subscription:
            self._subscription.close()
        self._subscription = None

    def _add(self, packet: AnyPacket) -> None:
        if packet.is_video and self._may_begin_with(packet) and self._needs_a_new_segment(packet):
            ended, self._ending, self._current = self._ending, self._current, None
            self._close(ended)
            self._current = self._open(packet)
        if (current := self._current) is None:
            return
        first = current.file.first
        if self._ending and not packet.is_video and packet.pts < first.pts:
            self._ending.file.add(packet)
            return
        if self._ending and (not packet.is_video or packet.dts - first.dts > 1):
            ended, self._ending = self._ending, None
            self._close(ended)
        if packet is not first:
            current.file.add(packet)
        if packet.is_video:
            current.seconds = packet.dts - first.dts + packet.duration
            current.until = packet.media_time
            if time.monotonic() - self._failed_at > _SOUND_SECONDS:
                self._streams.state().note_recording()
            # A clock that is set back must not take what was recorded before along with it.
            earlier = current.segment.start - (packet.time - (packet.dts - first.dts))
            if earlier < RENAMING_SECONDS:
                current.start = min(current.start, current.segment.start - earlier)

    def _needs_a_new_segment(self, key_frame: VideoPacket) -> bool:
        if (current := self._current) is None or key_frame.stream is not current.file.first.stream:
            return True
        is_astray = (
            abs(key_frame.time - (current.start + current.seconds)) > tunables().segment_break
        )
        return is_astray or current.seconds >= tunables().segment - key_frame.duration

    def _open(self, first: VideoPacket) -> _Open:
        context = first.stream.codec_context
        setup = repr((context.width, context.height, context.extradata))
        segment = Segment(
            folder=self._library.prepare("recording", self._streams.camera).name,
            start=first.time,
            seconds=0,
            codec=codec_of(first.stream),
            setup=f"{zlib.crc32(setup.encode()) & 0xFFFF:04x}",
            importance="open",
        )
        file = Mp4File(self._path_for(segment), first, rotate=self._streams.rotate)
        return _Open(segment, first.media_time, first.media_time, file=file, start=first.time)

    def _path_for(self, segment: Segment) -> Path:
        """A segment's path. Only the day's folder is made, since its disk may be unmounted."""
        path = segment.path_in(self._root)
        path.parent.mkdir(exist_ok=True)
        return path

    def _close_files(self) -> None:
        both, self._ending, self._current = (self._ending, self._current), None, None
        for each in both:
            self._close(each)

    def _close(self, ended: _Open | None) -> None:
        if ended is None:
            return
        with self._counting_failures():
            ended.file.close()
        with self._lock:
            offsets = [moment - ended.since for moment in self._motion]
        end = min(ended.seconds, MOTION_SECONDS * MOTION_BITS)
        motion = sum({1 << int(each / MOTION_SECONDS) for each in offsets if 0 <= each < end})
        written = _Written(ended.segment, ended.since, ended.until, ended.importance)
        written.importance = _importance_of(written, self._happenings())
        timed = replace(ended.segment, start=ended.start, seconds=ended.seconds)
        self._rename(written, replace(timed, sound=ended.file.sound, motion=motion))
        self._finished.append(written)

    def _happenings(self) -> list[_Happening]:
        """The spans that mark segments. Those that are long over are dropped after this call."""
        horizon = min(
            (each.since for each in (self._ending, self._current) if each), default=self._reached
        )
        with self._lock:
            visits = list(self._visits.values())
            self._visits = {
                key: visit
                for key, visit in self._visits.items()
                if visit.until > horizon - tunables().segment_margin
            }
            recent = (
                moment for moment in self._motion if moment > horizon - 3 * tunables().segment
            )
            return [*visits, *(_Happening("event", moment, moment) for moment in recent)]

    def _note_importance(self) -> None:
        happenings = self._happenings()
        for each in filter(None, (self._ending, self._current)):
            each.importance = _importance_of(each, happenings)
        earliest = (
            min((each.since for each in happenings), default=math.inf) - tunables().segment_margin
        )
        for written in (each for each in self._finished if each.until > earliest):
            if (importance := _importance_of(written, happenings)) != written.importance:
                written.importance = importance
                self._rename(written, written.segment)

    def _rename(self, written: _Written, segment: Segment) -> None:
        """Rename a segment's file, which may be unwritten, deleted, or gone with its disk."""
        old, new = (
            written.segment.path_in(self._root),
            replace(segment, importance=written.importance),
        )
        with self._counting_failures(), suppress(FileNotFoundError):
            path = old.rename(self._path_for(new))
            written.segment = new
            self._library.add("recording", path, new.importance, replaces=old)


def _importance_of(segment: _Written, happenings: Sequence[_Happening]) -> Importance:
    earliest, latest = (
        segment.since - tunables().segment_margin,
        segment.until + tunables().segment_margin,
    )
    during = (kind for kind, since, until in happenings if since < latest and until > earliest)
    return max([segment.importance, *during], key=IMPORTANCES.index)


class MotionMarks(Sink):
    """Tells a recorder when something moved."""

    name = "recording"
    lossless = False

    def __init__(self, recorder: ContinuousRecorder) -> None:
        self._recorder = recorder

    async def send(self, result: Result) -> None:
        if result.moving:
            self._recorder.note_motion(result.frame.media_time)
