"""Makes the parts that film a camera: for its clips, and for continuous recording."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lensflow.config.settings import ConfigFile
from lensflow.config.spec import CameraSpec
from lensflow.core.events import Event
from lensflow.core.monitor import SiteMonitor
from lensflow.core.sink import Sink
from lensflow.recording.clips import ClipPlan, ClipRecorder
from lensflow.recording.continuous import ContinuousRecorder, MotionMarks
from lensflow.site.readers import record_reader_for
from lensflow.sources.source import Source
from lensflow.storage.media_store import MediaStore
from lensflow.storage.segment_retention import SegmentRetention

_LAG_SECONDS, _LAG_FRAMES = 5, 4


@dataclass(frozen=True, slots=True)
class Filming:
    """One camera's EventMarker."""

    recorders: Sequence[ClipRecorder | ContinuousRecorder]
    record_stream: Source | None

    @property
    def sinks(self) -> list[Sink]:
        return [
            MotionMarks(each) for each in self.recorders if isinstance(each, ContinuousRecorder)
        ]

    def start(self) -> None:
        for recorder in self.recorders:
            recorder.start()

    def mark(self, events: Sequence[Event]) -> Sequence[Event]:
        for recorder in self.recorders:
            events = recorder.mark(events)
        return events

    async def close(self) -> None:
        await asyncio.gather(*(recorder.close() for recorder in self.recorders))


class FilmingFactory:
    """Holds what a process's cameras share: the retention of clips, and of recordings."""

    def __init__(self, settings: ConfigFile, monitor: SiteMonitor) -> None:
        self._settings, self._monitor = settings, monitor
        self._clips: MediaStore | None = None
        self._segments: SegmentRetention | None = None

    def film(self, source: Source, spec: CameraSpec) -> Filming | None:
        """Subscribe recorders to the source's packets, and to those of any `clip_source`."""
        camera, record_stream = spec.settings, None
        records = camera.record and source.live
        if not (camera.wants_clips or records):
            return None
        if camera.record_source and source.live:
            record_stream = Source(
                name=f"{source.name}'s clip_source",
                reader=record_reader_for(spec),
                rotate=source.rotate if source.privacy else 0,
                privacy=source.privacy,
                mute=source.mute,
                packet_clock=partial(source.clock.now, running_on=True),
            )
        rotate = 0 if source.privacy else source.rotate  # masked video is encoded upright
        recorders: list[ClipRecorder | ContinuousRecorder] = []
        if camera.wants_clips:
            plan = _clip_plan(spec, live=source.live, rotate=rotate)
            recorders.append(ClipRecorder(source.name, self._clip_store(), plan))
        if records:
            recorders.append(
                ContinuousRecorder(
                    source.name,
                    self._retention(),
                    rotate=rotate,
                    has_record_stream=bool(record_stream),
                )
            )
        for each in recorders:
            source.packets.subscribe(each.take, each.take)
            if record_stream:
                take = each.take_from_record_stream
                record_stream.packets.subscribe(take, take)
        return Filming(recorders, record_stream)

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in (self._clips, self._segments) if each))

    def _clip_store(self) -> MediaStore:
        settings = self._settings
        self._clips = self._clips or MediaStore(
            settings.state_folder,
            "clip",
            self._monitor.output("clips"),
            megabytes=settings.clip_megabytes,
            days=settings.clip_days,
        )
        return self._clips

    def _retention(self) -> SegmentRetention:
        settings = self._settings
        event = max(settings.record_days, settings.record_event_days)
        alert = max(event, settings.record_alert_days)
        self._segments = self._segments or SegmentRetention(
            settings.recordings_folder,
            self._monitor.output("recording"),
            megabytes=settings.record_megabytes,
            days={"quiet": settings.record_days, "event": event, "alert": alert, "open": alert},
        )
        return self._segments


def _clip_plan(spec: CameraSpec, *, live: bool, rotate: int) -> ClipPlan:
    camera = spec.settings
    return ClipPlan(
        before=camera.clip_before,
        after=camera.clip_after,
        lag=_LAG_SECONDS + ((_LAG_FRAMES + camera.num_requests) / spec.fps if spec.fps else 0),
        live=live,
        copy_hevc=camera.clip_hevc,
        rotate=rotate,
    )
