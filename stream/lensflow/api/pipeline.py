"""Running a pipeline on single arrays."""

from __future__ import annotations

import itertools
import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import cv2
import numpy as np

from lensflow.config.cameras import lone_camera
from lensflow.config.resolve import flags_layer
from lensflow.config.settings import CameraSettings
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Pixels, still_frame
from lensflow.core.result import Result
from lensflow.inference.settings import InferenceSettings
from lensflow.runtime.deferred import StepRunner
from lensflow.site.assembly import Assembler
from lensflow.sources.picture_file import MAX_MEGAPIXELS
from lensflow.sources.reader import check_size
from lensflow.steps.function import FunctionStep, StepFunction

log = logging.getLogger("lensflow")

# A camera's other settings are about its source, or about time, and an array has neither.
_SETTINGS = {
    *InferenceSettings.model_fields,
    *("model", "weights", "detector", "min_score", "labels", "min_area", "max_area", "ignore"),
    *("scale", "compare", "max_faces", "classes", "colour", "strength", "step_options"),
    *("background", "opacity", "max_zoom"),
}


def still_result(picture: Pixels, index: int) -> Result:
    """An empty Result that holds a copy of the caller's picture."""
    shape: tuple[int, ...] = getattr(picture, "shape", ())
    dtype = getattr(picture, "dtype", type(picture).__name__)
    channels = shape[2] if len(shape) == 3 else 1
    if dtype != np.uint8 or len(shape) not in (2, 3) or channels not in (1, 3, 4) or 0 in shape:
        raise ConfigError(
            f"Expected a uint8 array of (height, width, 3) in BGR order, and got {dtype} {shape}."
        )
    height, width = shape[:2]
    check_size("The array", (width, height), MAX_MEGAPIXELS)
    conversion = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}.get(channels)
    bgr = picture.copy() if conversion is None else cv2.cvtColor(picture, conversion)
    return Result(frame=still_frame(bgr, index=index))


class Pipeline:
    """A pipeline, loaded once, to call on single pictures from any thread."""

    def __init__(
        self,
        pipeline: str | os.PathLike[str] = "face-parsing",
        *,
        steps: Sequence[StepFunction] = (),
        **settings: Any,
    ) -> None:
        for key in sorted(settings.keys() - _SETTINGS):
            if key not in CameraSettings.model_fields:
                raise ConfigError(f"Unknown setting '{key}'. {suggest(key, _SETTINGS)}")
            raise ConfigError(
                f"'{key}' has no effect on single arrays. Leave it out, or use lensflow.stream."
            )
        camera = lone_camera(flags_layer({"pipeline": pipeline, **settings}))
        own = Assembler().assemble(camera).steps
        self._runner = StepRunner([*own, *map(FunctionStep, steps)])
        self._indices = itertools.count()

    def __call__(self, bgr: Pixels) -> Result:
        """`bgr` is (height, width, 3) uint8, as OpenCV gives it; grey and BGRA are converted."""
        result = self._runner.run(still_result(bgr, next(self._indices)))
        if result is None:
            raise ConfigError("This Pipeline is closed. Make a new one.")
        return replace(result, latency_ms=1000 * (time.perf_counter() - result.frame._decoded_at))

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
