"""Makes the parts that film a camera: for its clips, and for continuous recording."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from lensflow.config.spec import CameraSpec
from lensflow.core.events import Event
from lensflow.core.sink import Sink
from lensflow.recording.clips import ClipPlan, ClipRecorder
from lensflow.recording.continuous import ContinuousRecorder, MotionMarks
from lensflow.recording.library import MediaLibrary
from lensflow.recording.recorder import CameraStreams
from lensflow.site.readers import record_reader_for
from lensflow.sources.main_stream import MainStream
from lensflow.sources.privacy import BorrowedMask, PrivacyMask
from lensflow.sources.source import Source
from lensflow.system.monitor import SiteMonitor

log = logging.getLogger("lensflow")

_LAG_SECONDS, _LAG_FRAMES = 5, 4


@dataclass(frozen=True, slots=True)
class CameraRecorders:
    """One camera's EventMarker."""

    recorders: Sequence[ClipRecorder | ContinuousRecorder]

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


def build_record_stream(source: Source, spec: CameraSpec) -> Source | None:
    """The camera's main stream, if it has one. A camera that hides faces never reads it."""
    camera = spec.settings
    if not (camera.record_source and source.live) or spec.pipeline.provides("redaction"):
        return None
    borrowed = BorrowedMask(source.privacy, source.name) if source.privacy else None
    return Source(
        name=f"{source.name}'s clip_source",
        reader=record_reader_for(spec),
        rotate=source.rotate if source.privacy else 0,
        privacy=PrivacyMask(camera.clip_privacy) if camera.clip_privacy else borrowed,
        mute=source.mute,
        packet_clock=partial(source.clock.now, running_on=True),
    )


def build_main_stream(source: Source, record_stream: Source) -> MainStream:
    """It takes the packets that clips do, so nothing unmasked can reach it."""
    main = MainStream(
        source.name,
        record_stream.playable,
        rotate=source.rotate - record_stream.rotate,
        privacy=source.privacy.areas if source.privacy else (),
    )
    record_stream.packets.subscribe(main.tidy)
    return main


def build_recorders(
    source: Source,
    record_stream: Source | None,
    spec: CameraSpec,
    library: MediaLibrary,
    monitor: SiteMonitor,
) -> CameraRecorders | None:
    """Make recorders for the source's video, and for that of any `clip_source`."""
    camera = spec.settings
    records = camera.record and source.live
    if not (camera.wants_clips or records):
        return None
    streams = CameraStreams(
        camera=source.name,
        state=lambda: monitor.camera(source.name).state,
        own=source.playable,
        sharper=record_stream.playable if record_stream else None,
        rotate=0 if source.privacy else source.rotate,  # masked video is encoded upright
    )
    recorders: list[ClipRecorder | ContinuousRecorder] = []
    if camera.wants_clips:
        library.check("clip")
        recorders.append(ClipRecorder(streams, library, _clip_plan(spec, live=source.live)))
    if records:
        library.check("recording")
        recorders.append(ContinuousRecorder(streams, library))
    if source.live:
        _tell_of_sound(source.name, [source, *filter(None, [record_stream])])
    return CameraRecorders(recorders)


def _tell_of_sound(camera: str, sources: Sequence[Source]) -> None:
    """Many owners do not know that their camera has a microphone."""
    tell = cache(partial(log.info, "%s's sound is saved too. 'mute: true' leaves it out.", camera))
    for source in sources:
        source.packets.subscribe(lambda _: None, lambda _: tell())


def _clip_plan(spec: CameraSpec, *, live: bool) -> ClipPlan:
    camera = spec.settings
    return ClipPlan(
        before=camera.clip_before,
        after=camera.clip_after,
        lag=_LAG_SECONDS + ((_LAG_FRAMES + camera.num_requests) / spec.fps if spec.fps else 0),
        live=live,
        copy_hevc=camera.clip_hevc,
    )
