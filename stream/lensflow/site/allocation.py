"""Divides the processor among the cameras, where the user has not.

One inference on all the cores is the soonest done. But its threads wait for each other at every
layer, so where there is work for several, running them side by side gets more frames through.
The engine then gives each inference as many of its share of the cores as it has work for.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum

from lensflow.config.settings import CameraSettings
from lensflow.config.spec import CameraSpec
from lensflow.sources.files.pictures import Pictures
from lensflow.sources.reader import Reader
from lensflow.system.cores import usable_cores

_MOST_SAMPLED_FPS = 10


class Workload(Enum):
    """What a source can keep busy."""

    LIVE = 1, 2, 2
    # A camera of which few frames are analysed. If others keep the streams busy, a second frame
    # in flight would only grow old in the queue.
    SAMPLED = 1, 1, 2
    PICTURES = 2, 2, 3  # each may take hundreds of megabytes
    UPSCALED = 2, 2, 4  # a video; likewise
    VIDEO = 4, 2, 10

    def __init__(self, streams: int, least_frames: int, most_frames: int) -> None:
        self.streams = streams
        self._least_frames, self._most_frames = least_frames, most_frames

    def frames(self, streams: int) -> int:
        """Each stream needs a frame ready behind its own, and more are in the other steps."""
        return min(2 * streams + self._least_frames, self._most_frames)

    @classmethod
    def of(cls, reader: Reader, camera: CameraSpec, *, paced: bool) -> Workload:
        if paced or reader.live:
            return cls.SAMPLED if 0 < camera.fps <= _MOST_SAMPLED_FPS else cls.LIVE
        if isinstance(reader, Pictures):
            return cls.PICTURES
        return cls.UPSCALED if camera.pipeline.provides("enlargement") else cls.VIDEO


def allocate(
    cameras: Mapping[str, CameraSettings],
    workloads: Mapping[str, Workload],
    cores: int | None = None,
    *,
    to_come: int = 0,
) -> dict[str, CameraSettings]:
    """The cameras, with `streams` and `num_requests` chosen.

    Only cameras with equal `streams` share a compiled model, so those still `to_come` count too.
    """
    sharing = {name: camera for name, camera in cameras.items() if camera.target().is_left_to_us}
    given = {n: c.num_requests for n, c in sharing.items() if "num_requests" in c.model_fields_set}
    cores, divided = cores or usable_cores(), dict(cameras)
    wanted = sum(min(workloads[n].streams, given.get(n, math.inf)) for n in sharing)
    wanted += wanted * to_come // max(len(sharing), 1)
    for name, camera in sharing.items():
        streams = camera.streams or _even_split(min(camera.threads or cores, cores), int(wanted))
        enough = workloads[name].frames(streams // len(sharing))
        chosen = {"streams": streams, "num_requests": given.get(name, enough)}
        divided[name] = camera.model_copy(update=chosen)
    return divided


def allocate_alone(camera: CameraSpec, workload: Workload) -> CameraSpec:
    """Choose streams and threads for a camera that has the processor to itself."""
    return replace(camera, settings=allocate({"": camera.settings}, {"": workload})[""])


def _even_split(threads: int, wanted: int) -> int:
    """Streams have equal numbers of threads, so a count that leaves many idle is passed over."""
    counts = range(min(threads, wanted), 0, -1)
    return next(count for count in counts if threads % count <= threads // 6)
