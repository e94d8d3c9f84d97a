"""From a camera's settings to the parts that make its clips."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from lensflow.app.inputs import clip_reader_for
from lensflow.app.settings import CameraSettings
from lensflow.sinks.clips.recorder import ClipPlan, Recorder
from lensflow.sinks.shelf import Shelf
from lensflow.sources.source import Source
from lensflow.sources.tap import Tap

_LAG_SECONDS, _LAG_FRAMES = 5, 4


@dataclass(frozen=True, slots=True)
class Filming:
    recorder: Recorder
    sharper: Source | None


def film(source: Source, camera: CameraSettings, fps: float, shelf: Shelf) -> Filming:
    """Taps the source, and the camera's second stream if it has one."""
    plan = ClipPlan(
        before=camera.clip_before,
        after=camera.clip_after,
        lag=_LAG_SECONDS + ((_LAG_FRAMES + camera.num_requests) / fps if fps else 0),
        live=source.live,
        copy_hevc=camera.clip_hevc,
    )
    recorder = Recorder(source.name, shelf, plan)
    source.reader.tap = Tap(recorder.take, source.clock.now)
    if not (camera.clip_source and source.live):
        return Filming(recorder, None)
    reader = clip_reader_for(camera)
    reader.tap = Tap(recorder.take_sharper, partial(source.clock.now, running_on=True))
    return Filming(recorder, Source(name=f"{source.name}'s clip_source", reader=reader))
