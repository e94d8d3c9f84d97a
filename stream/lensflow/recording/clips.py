"""A clip for each object's visit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lensflow.core.events import OBJECT_EVENTS, Event, unique_id
from lensflow.media.packets import AnyPacket
from lensflow.media.playable import PlayableStream, Subscription
from lensflow.recording.library import MediaLibrary
from lensflow.recording.mp4_file import Mp4File
from lensflow.recording.recorder import CameraStreams, Recorder
from lensflow.storage.segments import Importance
from lensflow.system.tunables import tunables

_LONGEST_SECONDS = 300  # after an object's latest event
_OUTAGE_SECONDS = 60  # for which the clip of an object that is still there waits for its camera
_MOST_AT_ONCE = 32  # beyond which a newcomer shares the newest


@dataclass(frozen=True, slots=True, kw_only=True)
class ClipPlan:
    """How one camera's clips are recorded. Times are in seconds."""

    before: float
    after: float
    lag: float  # how long after its packet an event may come
    live: bool
    copy_hevc: bool


@dataclass(slots=True, eq=False)
class _Clip:
    path: Path
    until: dict[str, float]  # a media time for each object that it is of
    subscription: Subscription
    importance: Importance = "event"
    file: Mp4File | None = None


class ClipRecorder(Recorder):
    """Records a camera's clips. Events, which come on the event loop, start and extend them."""

    def __init__(self, streams: CameraStreams, library: MediaLibrary, plan: ClipPlan) -> None:
        super().__init__(streams, library, "clip")
        for stream in streams:
            stream.keep(plan.before + plan.lag)
        self._plan = plan
        self._clips: list[_Clip] = []

    def mark(self, events: Sequence[Event]) -> list[Event]:
        """Start or extend each event's clip, and return the events with their clips' paths."""
        if not self._is_on:
            return list(events)
        with self._lock:
            return [self._marked(event) for event in events]

    def step(self) -> None:
        now, plan = self._streams.media_time, self._plan
        for clip in self._clips.copy():
            self._write(clip)
        with self._lock:
            last = max((max(clip.until.values()) for clip in self._clips), default=now)
            # A camera that has gone offline sends no packet by which its clips could end.
            patience = (
                _OUTAGE_SECONDS if last > now + plan.after + plan.lag else tunables().stream_silence
            )
            is_gone = plan.live and self._streams.silent_for > patience
            over = [clip for clip in self._clips if is_gone or now > max(clip.until.values())]
            self._clips = [clip for clip in self._clips if clip not in over]
        for clip in over:
            self._write(clip)
            self._end(clip)

    def finish(self) -> None:
        for clip in self._clips.copy():
            self._write(clip)
            self._end(clip)

    def _marked(self, event: Event) -> Event:
        moment, subject = event.media_time, event.visit_id
        own = (clip for clip in self._clips if moment <= clip.until.get(subject, -math.inf))
        clip = next(own, None)
        has_video = math.isfinite(self._streams.media_time)  # arrays and pictures have no packets
        if (seconds := self._seconds_wanted(event)) is not None and has_video:
            clip = clip or self._new_clip(moment)
            is_settled = event.type in OBJECT_EVENTS  # a step's own event shortens nothing
            least = -math.inf if is_settled else clip.until.get(subject, -math.inf)
            clip.until[subject] = max(moment + seconds, least)
            clip.importance = "alert" if event.type == "alert" else clip.importance
        return replace(event, files={"clip": str(clip.path)}) if clip else event

    def _seconds_wanted(self, event: Event) -> float | None:
        """Seconds for which the clip goes on after the event. None if it changes nothing."""
        if event.type == "update" and not event.rest_changed:
            return None
        # Only an alert that `events` has raised on an object is certain to be followed by an `end`.
        is_its_own = event.type == "alert" and event.object_id and "cause" not in event.details
        goes_on = (event.type in OBJECT_EVENTS or is_its_own) and not event.at_rest
        return _LONGEST_SECONDS if goes_on else self._plan.after

    def _new_clip(self, moment: float) -> _Clip:
        if len(self._clips) < _MOST_AT_ONCE or not self._plan.live:
            subscription = self._subscribe(self._streams.best, moment - self._plan.before)
            self._clips.append(_Clip(self._new_path(), {}, subscription))
        return self._clips[-1]

    def _subscribe(self, stream: PlayableStream, since: float) -> Subscription:
        on_drop = self._note_a_drop if self._plan.live else None
        return stream.subscribe(since, hevc=self._plan.copy_hevc, on_drop=on_drop)

    def _new_path(self) -> Path:
        return self._library.clip_folder(self._streams.camera) / f"{unique_id()}.mp4"

    def _write(self, clip: _Clip) -> None:
        with self._lock:
            until = max(clip.until.values())
        with self._counting_failures():
            try:
                for packet in clip.subscription.take(until=until):
                    self._add(clip, packet)
            except Exception:
                self._end(clip)  # what was written before the failure still plays
                raise
            streams = self._streams
            if clip.subscription.stream is streams.sharper and streams.best is streams.own:
                clip.subscription.close()
                self._go_on_in_another_file(clip)
                clip.subscription = self._subscribe(
                    streams.own, streams.media_time - 2 * tunables().stream_silence
                )

    def _add(self, clip: _Clip, packet: AnyPacket) -> None:
        begins = self._may_begin_with(packet)
        if clip.file and begins:
            first = clip.file.first
            if packet.stream is not first.stream or packet.dts - first.dts > tunables().clip_file:
                self._go_on_in_another_file(clip)
        if clip.file:
            clip.file.add(packet)
        elif begins:
            self._library.prepare("clip", self._streams.camera)
            clip.file = Mp4File(clip.path, packet, rotate=self._streams.rotate)

    def _go_on_in_another_file(self, clip: _Clip) -> None:
        if clip.file:
            self._close_file(clip)
            clip.path = self._new_path()

    def _end(self, clip: _Clip) -> None:
        with self._lock:
            self._clips = [each for each in self._clips if each is not clip]
        clip.subscription.close()
        self._close_file(clip)

    def _close_file(self, clip: _Clip) -> None:
        file, clip.file = clip.file, None
        if file:
            with self._counting_failures():
                file.close()
            self._library.add("clip", clip.path, clip.importance)
