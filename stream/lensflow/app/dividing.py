"""Divides the processor among the cameras, where the user has not.

One inference on all the cores is the soonest done. But its threads wait for each other at every
layer, so where there is work for several, running them side by side gets more frames through.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

from lensflow.app.settings import CameraSettings
from lensflow.core.machine import usable_cores

_STREAMS_FOR_A_FILE = 4  # one reader keeps no more than this busy, and each takes memory
_SPARE_REQUESTS = 2  # for the frames that are being prepared and finished


def divide(
    cameras: Mapping[str, CameraSettings], live: Collection[str], cores: int | None = None
) -> dict[str, CameraSettings]:
    """The cameras with `streams` and `num_requests` chosen. Those not `live` can read ahead."""

    def appetite(name: str) -> int:
        if name in live:
            return 1
        camera = cameras[name]
        given = "num_requests" in camera.model_fields_set
        return min(camera.num_requests, _STREAMS_FOR_A_FILE) if given else _STREAMS_FOR_A_FILE

    sharing = [name for name, camera in cameras.items() if _left_to_us(camera)]
    wanted, files = sum(map(appetite, sharing)), sum(name not in live for name in sharing)
    divided = dict(cameras)
    for name in sharing:
        camera = cameras[name]
        threads = min(camera.threads or math.inf, cores or usable_cores())
        chosen = {"streams": camera.streams or _even_split(int(threads), wanted)}
        if name not in live and "num_requests" not in camera.model_fields_set:
            own = min(chosen["streams"] // files, 2 * _STREAMS_FOR_A_FILE)
            chosen["num_requests"] = _SPARE_REQUESTS + (own if chosen["streams"] > 1 else 0)
        divided[name] = camera.model_copy(update=chosen)
    return divided


def as_a_file(camera: CameraSettings) -> CameraSettings:
    """For a lone source that can read ahead."""
    return divide({"": camera}, live=())[""]


def _left_to_us(camera: CameraSettings) -> bool:
    own = {"NUM_STREAMS", "INFERENCE_NUM_THREADS", "PERFORMANCE_HINT"}
    overruled = own.intersection(camera.engine_options)
    return camera.device == "CPU" and camera.performance == "LATENCY" and not overruled


def _even_split(threads: int, wanted: int) -> int:
    """Streams have equal numbers of threads, so a count that leaves many over is passed over."""
    counts = range(min(threads, wanted), 0, -1)
    return next(count for count in counts if threads % count <= threads // 6)
