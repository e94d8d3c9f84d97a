"""Upscales one video file into another, going on from where an earlier run was stopped."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import chain, islice

import numpy as np

from lensflow.config.spec import CameraSpec, SiteSpec
from lensflow.core.errors import SourceError
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.runtime.background import BackgroundLoop
from lensflow.sinks.video import VideoTarget
from lensflow.site.allocation import Workload, allocate_alone
from lensflow.site.assembly import Assembler
from lensflow.site.output_checks import check_outputs
from lensflow.site.output_locks import OutputLocks
from lensflow.site.readers import reader_for
from lensflow.sources.files.video import VideoFile
from lensflow.sources.source import Source
from lensflow.steps.effects.upscale import Upscale
from lensflow.system.monitor import CameraMonitor
from lensflow.tools.batch.journal import fingerprint
from lensflow.tools.batch.meter import Meter
from lensflow.tools.batch.parts import Parts

log = logging.getLogger("lensflow")


def upscale_video(spec: SiteSpec) -> None:
    """Upscale its one source into its one output, which gets its name only when it is whole."""
    [camera] = spec.cameras.values()
    [target], reader = camera.outputs, reader_for(camera, both_fields=True)
    if not isinstance(reader, VideoFile):
        raise SourceError(f"{camera.settings.source_text} is not a video. Check its name.")
    assert isinstance(target, VideoTarget)
    check_outputs(spec, {camera.name: reader})
    length = reader.seconds()
    target.prepare()
    with ExitStack() as stack:
        (locks := OutputLocks()).take(spec)
        stack.callback(locks.release)
        upscaler = stack.enter_context(closing(_Upscaler(camera)))
        frames = _frames_of(Source(name=camera.name, reader=reader))
        first, status = next(frames), reader.path.stat()
        source = str(reader.path.resolve()), status.st_size, status.st_mtime_ns
        made_of = *source, fingerprint(camera), camera.settings.precision
        parts = Parts(target, blank := upscaler.prepare(first), made_of)
        try:
            # Decoding what is done costs little, and is exact in any file, where seeking is not.
            frames, reached = chain([first], frames), 0.0
            if parts.frames:
                log.info("Going on after frame %d.", parts.frames)
                reached = max(map(_end_of, islice(frames, parts.frames)))
            with Meter(length, done=reached) as meter:
                parts.write(_metered(upscaler.enlarged(frames), meter))
            parts.join()
        except BaseException:
            if parts.frames:
                kept = "%d frames are kept in %s. The same command goes on from there."
                log.info(kept, parts.frames, parts.folder)
            else:
                parts.remove()
            raise
    log.info("Wrote %s: %d frames at %dx%d.", target.path, parts.frames, *blank.size)


class _Upscaler:
    """Keeps the model busy with several frames, while the caller decodes and encodes."""

    def __init__(self, camera: CameraSpec) -> None:
        camera = allocate_alone(camera, Workload.UPSCALED)
        assembly = Assembler().assemble(camera)
        [step] = assembly.steps
        assert isinstance(step, Upscale)
        self._step, self._at_once = step, camera.settings.num_requests
        self._loop = BackgroundLoop()
        for model, how in assembly.info.models.items():
            where = f"{how['device']} in {how['precision']}".removesuffix(" in unknown")
            log.info("Running %s on %s.", model, where)

    def prepare(self, first: Frame) -> Frame:
        """Compile the model for this frame. Returns a black one of its result's size."""
        width, height = self._step.size_for(first.size, still=False)
        self._loop.submit(self._step.warm_up(first.size)).result()
        return first.showing(np.zeros((height, width, 3), np.uint8))

    def enlarged(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        under_way: deque[Future[Result]] = deque()
        for frame in frames:
            under_way.append(self._loop.submit(self._step.process(Result(frame=frame))))
            if len(under_way) >= self._at_once:
                yield under_way.popleft().result().frame
        while under_way:
            yield under_way.popleft().result().frame

    def close(self) -> None:
        self._loop.close()
        self._loop.wait_closed()


def _frames_of(source: Source) -> Iterator[Frame]:
    return filter(None, source.frames(threading.Event(), CameraMonitor()))


def _end_of(frame: Frame) -> float:
    return frame.media_time + frame.timing.duration


def _metered(frames: Iterable[Frame], meter: Meter) -> Iterator[Frame]:
    for frame in frames:
        meter.advance(_end_of(frame) - meter.done)
        yield frame
