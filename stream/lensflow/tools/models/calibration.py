"""Frames from a source, to calibrate on."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator

import numpy as np

from lensflow.config.spec import CameraSpec
from lensflow.core.frame import Pixels
from lensflow.site.readers import reader_for
from lensflow.sources.files.pictures import Pictures
from lensflow.system.metrics import CameraMetrics

_CAMERA_SECONDS = 0.5  # between frames, so that they differ


def sample(camera: CameraSpec, count: int) -> Iterator[Pixels]:
    """Yield up to `count` frames, spread evenly over a folder or a video."""
    reader, metrics = reader_for(camera), CameraMetrics()
    reader.check()
    if isinstance(reader, Pictures):
        chosen = np.unique(np.linspace(0, len(reader.files) - 1, count).round().astype(int))
        reader.files = [reader.files[index] for index in chosen]
    taken, last = 0, -math.inf
    for index, decoded in enumerate(reader.read(threading.Event(), metrics)):
        if reader.live:
            due = time.monotonic() - last >= _CAMERA_SECONDS
        else:
            due = index >= taken * (metrics.expected or count) / count
        if due:
            yield decoded.picture.bgr()
            taken, last = taken + 1, time.monotonic()
            if taken == count:
                return
