"""Running a pipeline on arrays, one call for each."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self, Unpack

from lensflow.api.settings import Pipelines, PipelineSettings, VideoSettings
from lensflow.config.cameras import lone_camera
from lensflow.config.implied_steps import wants_of_program
from lensflow.config.resolve import flags_layer
from lensflow.config.settings import CameraSettings
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Frame, Pixels, Timing, still_frame
from lensflow.core.result import Result
from lensflow.runtime.step_chain import BlockingChain
from lensflow.site.assembly import Assembler
from lensflow.sources.arrays import FRAME_SECONDS, checked_time, copy_as_bgr
from lensflow.sources.clock import MediaClock
from lensflow.steps.function import FunctionStep, StepFunction


class Pipeline:
    """A pipeline, loaded once, to call on BGR arrays from any thread. A list is stacked.

    With `video=True` the arrays are the frames of one video, in order: faces and objects are
    tracked, and masks and landmarks are steadied.

        camera = cv2.VideoCapture(0)
        with lensflow.Pipeline("face-parsing", video=True) as parse:
            while (frame := camera.read()[1]) is not None:
                hair = parse(frame).alpha("hair")
    """

    def __init__(
        self,
        pipeline: Pipelines = "face-parsing",
        *,
        video: bool = False,
        steps: Sequence[StepFunction] = (),
        **settings: Unpack[VideoSettings],
    ) -> None:
        _check_keys(settings, video=video)
        flags = flags_layer({"pipeline": pipeline, **settings})
        camera = lone_camera(flags, wants_of_program(steps), stills=not video)
        own = [*Assembler().assemble(camera).steps, *map(FunctionStep, steps)]
        self._chain: BlockingChain | None = BlockingChain(own, paints=camera.pipeline.paint)
        self._clock = MediaClock() if video else None
        self._indices = itertools.count()
        self._lock = threading.Lock()

    def __call__(self, bgr: Pixels, time: float | None = None) -> Result:
        """Process one (height, width, 3) uint8 array. Grey and BGRA are converted.

        `time` is a video frame's, in seconds on any clock. Without it, frames are 1/30 s apart.
        """
        if time is not None and self._clock is None:
            raise ConfigError("Still pictures have no time. Make the Pipeline with video=True.")
        stamp, pixels = None if time is None else checked_time(time), copy_as_bgr(bgr)
        with self._lock:
            if self._chain is None:
                raise ConfigError("This Pipeline is closed. Make a new one.")
            return self._chain.run(self._frame_of(pixels, stamp))

    def close(self) -> None:
        with self._lock:
            if self._chain:
                self._chain.close()
            self._chain = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _frame_of(self, pixels: Pixels, stamp: float | None) -> Frame:
        frame = still_frame(pixels, index=next(self._indices))
        if self._clock is None:
            return frame
        media_time = self._clock.tick(stamp, FRAME_SECONDS)
        return replace(
            frame, media_time=media_time, stem=None, timing=Timing(duration=FRAME_SECONDS)
        )


def _check_keys(settings: Mapping[str, object], *, video: bool) -> None:
    """A camera's other settings are about its source, its outputs or its events."""
    known = (VideoSettings if video else PipelineSettings).__optional_keys__
    for key in sorted(settings.keys() - known):
        if key not in CameraSettings.model_fields:
            raise ConfigError(f"Unknown setting '{key}'. {suggest(key, known)}")
        remedy = "video=True" if key in VideoSettings.__optional_keys__ else "lensflow.stream"
        raise ConfigError(f"'{key}' has no effect on single arrays. Leave it out, or use {remedy}.")
