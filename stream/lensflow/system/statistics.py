"""The statistics of a whole run, as the summary, MQTT and the terminal show them."""

from __future__ import annotations

import time
from collections import Counter
from itertools import accumulate
from typing import get_args

from lensflow.core.records import SCHEMA, Record, timestamp
from lensflow.system.metrics import LATENCY_STEP, Count, Totals, by_name
from lensflow.system.monitor import CameraMonitor, SiteMonitor


def summarise(monitor: SiteMonitor) -> Record:
    """The statistics, with rates and times over the whole run."""
    cameras = {}
    for name, camera in monitor.cameras.items():
        totals = camera.metrics.totals()
        cameras[name] = _camera_report(camera, totals, totals, camera.metrics.working_seconds())
    return _report(monitor, cameras)


class Intervals:
    """One reader's view: counts are totals, and rates and times run from its last reading."""

    def __init__(self, monitor: SiteMonitor) -> None:
        self._monitor = monitor
        self._began = Totals()
        self._last = {name: camera.metrics.totals() for name, camera in monitor.cameras.items()}

    def read(self) -> Record:
        cameras, latest = {}, {}
        for name, camera in self._monitor.cameras.items():
            now = latest[name] = camera.metrics.totals()
            before = self._last.get(name, self._began)
            cameras[name] = _camera_report(camera, now, now.since(before), now.at - before.at)
        self._last, self._began = latest, Totals()
        return _report(self._monitor, cameras)


def _report(monitor: SiteMonitor, cameras: Record) -> Record:
    outputs: Record = {
        name: {"failed": output.failed, "dropped": output.dropped}
        for name, output in monitor.outputs.copy().items()
    }
    for name, each in monitor.destinations.items():
        outputs[name] |= {
            "backlog": each.backlog(),
            "set_aside": each.set_aside(),
            "failing": each.failing,
            "last_error": each.last_error,
            "last_error_time": each.last_error_at and timestamp(each.last_error_at),
        }
    now = timestamp(time.time())
    report = {"schema": SCHEMA, "time": now, "cameras": cameras, "outputs": outputs}
    return report | ({"storage": storage_report(monitor)} if monitor.storage else {})


def storage_report(monitor: SiteMonitor) -> dict[str, list[str]]:
    nodes = {f"{node}: " if node else "": state for node, state in monitor.storage.copy().items()}
    return {
        "faults": [node + text for node, state in nodes.items() for text in state.faults],
        "outlooks": [node + text for node, state in nodes.items() for text in state.outlooks],
    }


def _camera_report(
    camera: CameraMonitor, total: Totals, interval: Totals, seconds: float
) -> Record:
    by_output = by_name(interval.output_latencies)
    return {
        "status": camera.state.status,
        "cause": camera.state.cause,
        **{count: total.counts[count] for count in get_args(Count)},
        "fps": round(interval.counts["processed"] / seconds, 2) if seconds > 0 else 0.0,
        "latency_ms": _percentiles(interval.latencies),
        "output_latency_ms": {name: _percentiles(each) for name, each in by_output.items()},
        "stage_ms": {
            stage: round(interval.stage_microseconds[stage] / calls / 1000, 2)
            for stage, calls in interval.stage_calls.items()
        },
        "stages": _rates_and_times(interval.stage_times, seconds),
        "inferences": _rates_and_times(interval.inference_times, seconds),
        "decoder": camera.metrics.decoder,
        "models": dict(camera.info.pipeline.models) if camera.info else {},
        **({"node": camera.node} if camera.node else {}),
    }


def _rates_and_times(times: Counter[tuple[str, int]], seconds: float) -> Record:
    return {
        name: {
            "per_second": round(each.total() / seconds, 2) if seconds > 0 else 0.0,
            "ms": _percentiles(each),
        }
        for name, each in by_name(times).items()
    }


def _percentiles(histogram: Counter[int]) -> Record:
    return {f"p{rank}": _percentile(histogram, rank) for rank in (50, 95, 99)}


def _percentile(histogram: Counter[int], rank: int) -> float | None:
    buckets, wanted = sorted(histogram), histogram.total() * rank / 100
    for bucket, seen in zip(buckets, accumulate(histogram[b] for b in buckets), strict=True):
        if seen >= wanted:
            return round(LATENCY_STEP**bucket, 2)
    return None
