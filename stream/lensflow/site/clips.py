"""Makes the parts that film a camera."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from lensflow.config.spec import CameraSpec
from lensflow.recording.recorder import ClipPlan, ClipRecorder
from lensflow.site.readers import record_reader_for
from lensflow.sources.source import Source
from lensflow.storage.media_store import MediaStore

_LAG_SECONDS, _LAG_FRAMES = 5, 4


@dataclass(frozen=True, slots=True)
class Filming:
    recorder: ClipRecorder
    record_stream: Source | None


def film(source: Source, spec: CameraSpec, store: MediaStore) -> Filming:
    """Subscribe a recorder to the source's packets, and to those of any `clip_source`."""
    camera = spec.settings
    plan = ClipPlan(
        before=camera.clip_before,
        after=camera.clip_after,
        lag=_LAG_SECONDS + ((_LAG_FRAMES + camera.num_requests) / spec.fps if spec.fps else 0),
        live=source.live,
        copy_hevc=camera.clip_hevc,
        rotate=camera.rotate,
    )
    recorder = ClipRecorder(source.name, store, plan)
    source.packets.subscribe(recorder.take)
    if not (camera.clip_source and source.live):
        return Filming(recorder, None)
    record_stream = Source(
        name=f"{source.name}'s clip_source",
        reader=record_reader_for(spec),
        packet_clock=partial(source.clock.now, running_on=True),
    )
    record_stream.packets.subscribe(recorder.take_from_record_stream)
    return Filming(recorder, record_stream)
