"""From a camera's settings to the parts that make its clips."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lensflow.config.settings import CameraSettings, RunSettings
from lensflow.core.errors import ConfigError
from lensflow.core.stages import Step
from lensflow.core.statistics import Statistics
from lensflow.recording.recorder import ClipPlan, ClipRecorder
from lensflow.site.readers import clip_reader_for
from lensflow.site.services import state_dir_of
from lensflow.sources.packet_tap import PacketTap
from lensflow.sources.source import Source
from lensflow.steps.events import EventStep
from lensflow.steps.hide_faces import HideFaces
from lensflow.storage.media_store import MediaStore

log = logging.getLogger("lensflow")

_LAG_SECONDS, _LAG_FRAMES = 5, 4


@dataclass(frozen=True, slots=True)
class Filming:
    recorder: ClipRecorder
    record_stream: Source | None


def check_clips(camera: str, steps: Sequence[Step]) -> None:
    if any(isinstance(step, HideFaces) for step in steps):
        raise ConfigError(f"Clips of {camera} would show the faces that it hides. Turn them off.")
    if not any(isinstance(step, EventStep) for step in steps):
        log.warning("The pipeline of %s makes no events, so it will have no clips.", camera)


def shelf_for_clips(settings: RunSettings, statistics: Statistics) -> MediaStore:
    limits = {"megabytes": settings.clip_megabytes, "days": settings.clip_days}
    return MediaStore(state_dir_of(settings), "clip", statistics.output("clips"), **limits)


def film(source: Source, camera: CameraSettings, fps: float, shelf: MediaStore) -> Filming:
    """Taps the source, and the camera's second stream if it has one."""
    plan = ClipPlan(
        before=camera.clip_before,
        after=camera.clip_after,
        lag=_LAG_SECONDS + ((_LAG_FRAMES + camera.num_requests) / fps if fps else 0),
        live=source.live,
        copy_hevc=camera.clip_hevc,
        rotate=camera.rotate,
    )
    recorder = ClipRecorder(source.name, shelf, plan)
    source.reader.tap = PacketTap(recorder.take, source.clock.now)
    if not (camera.clip_source and source.live):
        return Filming(recorder, None)
    reader = clip_reader_for(camera)
    reader.tap = PacketTap(
        recorder.take_from_record_stream, partial(source.clock.now, running_on=True)
    )
    return Filming(recorder, Source(name=f"{source.name}'s clip_source", reader=reader))
