"""The statistics of a whole run, as the summary, MQTT and the terminal show them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from itertools import accumulate
from typing import Any, get_args

from lensflow.core.metrics import LATENCY_STEP, CameraMetrics, Count, OutputMetrics, Totals
from lensflow.core.result import SCHEMA, timestamp


class Statistics:
    """The counters of every camera and output."""

    def __init__(self) -> None:
        self.cameras: dict[str, CameraMetrics] = {}
        self._removed: dict[str, CameraMetrics] = {}
        self.outputs: dict[str, OutputMetrics] = {}
        # Called, from any thread, when a camera comes, goes, or changes its status.
        self.status_watchers: list[Callable[[], None]] = []

    def camera(self, name: str) -> CameraMetrics:
        if name not in self.cameras:
            earlier = self._removed.pop(name, None)
            self.cameras[name] = earlier or CameraMetrics(self._announce)
            self._announce()
        return self.cameras[name]

    def output(self, name: str) -> OutputMetrics:
        return self.outputs.setdefault(name, OutputMetrics(name))

    def forget(self, camera: str) -> None:
        self._removed[camera] = self.cameras.pop(camera)  # if it returns, its frame count goes on
        self._announce()

    def summary(self) -> dict[str, Any]:
        """Rates and times are over the whole run."""
        cameras = {}
        for name, camera in self.cameras.copy().items():
            totals = camera.totals()
            cameras[name] = _camera_report(camera, totals, totals, camera.working_seconds())
        return self.report(cameras)

    def report(self, cameras: dict[str, Any]) -> dict[str, Any]:
        outputs = {
            name: {"failed": output.failed, "dropped": output.dropped}
            for name, output in self.outputs.copy().items()
        }
        now = timestamp(time.time())
        return {"schema": SCHEMA, "time": now, "cameras": cameras, "outputs": outputs}

    def _announce(self) -> None:
        for watcher in self.status_watchers.copy():
            watcher()


class Intervals:
    """One reader's view: counts are totals, and rates and times run from its last reading."""

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics
        self._began = Totals()
        self._last = {name: camera.totals() for name, camera in statistics.cameras.copy().items()}

    def read(self) -> dict[str, Any]:
        cameras, all_totals = {}, {}
        for name, camera in self._statistics.cameras.copy().items():
            now = all_totals[name] = camera.totals()
            before = self._last.get(name, self._began)
            cameras[name] = _camera_report(camera, now, now.since(before), now.at - before.at)
        self._last, self._began = all_totals, Totals()
        return self._statistics.report(cameras)


def _camera_report(
    camera: CameraMetrics, total: Totals, interval: Totals, seconds: float
) -> dict[str, Any]:
    return {
        "status": camera.status,
        "cause": camera.cause,
        **{count: total.counts[count] for count in get_args(Count)},
        "fps": round(interval.counts["processed"] / seconds, 2) if seconds > 0 else 0.0,
        "latency_ms": {f"p{rank}": _percentile(interval.latencies, rank) for rank in (50, 95, 99)},
        "stage_ms": {
            stage: round(interval.stage_microseconds[stage] / calls / 1000, 2)
            for stage, calls in interval.stage_calls.items()
        },
        "decoder": camera.decoder,
        "models": camera.models,
        **({"node": camera.node} if camera.node else {}),
    }


def _percentile(histogram: Counter[int], rank: int) -> float | None:
    buckets, wanted = sorted(histogram), histogram.total() * rank / 100
    for bucket, seen in zip(buckets, accumulate(histogram[b] for b in buckets), strict=True):
        if seen >= wanted:
            return round(LATENCY_STEP**bucket, 2)
    return None
