"""The statistics, in Prometheus's format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from lensflow.storage.store import SiteStore
from lensflow.system.metrics import LATENCY_STEP, Count, Destination, Totals, by_name
from lensflow.system.monitor import SiteMonitor

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_COUNTS: dict[Count, tuple[str, str]] = {
    "decoded": ("frames_decoded", "Frames that the source gave."),
    "processed": ("frames_processed", "Frames that got a result."),
    "skipped": ("frames_skipped", "Frames left out on purpose."),
    "dropped": ("frames_dropped", "Frames left out for lack of time."),
    "failed": ("frames_failed", "Frames lost to an error."),
    "gated": ("frames_gated", "Processed frames for which the detector rested."),
    "reconnects": ("reconnects", "Times that the camera came back."),
    "damaged_packets": ("damaged_packets", "Packets that did not decode cleanly."),
}
_OF_ZONE = ("zone", "label")
_TOTALS = {
    "crossings": ("line_crossings", "Crossings of a line.", ("line", "direction", "label")),
    "visits": ("zone_visits", "Entries into a zone.", _OF_ZONE),
    "dwell": ("zone_dwell_seconds", "The length of the stays that have ended.", _OF_ZONE),
}
_OF_DESTINATION: dict[str, tuple[str, Callable[[Destination], float]]] = {
    "backlog": ("Events that wait.", lambda each: each.backlog()),
    "set_aside": ("Events that it refused.", lambda each: each.set_aside()),
    "failing": ("1 if the latest attempt failed.", lambda each: each.failing),
}
_BUCKETS_MS = (5, 10, 20, 35, 50, 100, 200, 500, 1000, 2500)


class Metrics:
    """A Prometheus collector of the site's statistics."""

    def __init__(self, monitor: SiteMonitor, store: SiteStore) -> None:
        self._monitor, self._store = monitor, store

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        cameras = self._monitor.cameras
        all_totals = {name: camera.metrics.totals() for name, camera in cameras.items()}
        online = GaugeMetricFamily("lensflow_camera_online", "1 or 0.", labels=["camera"])
        for name, camera in cameras.items():
            online.add_metric([name], 1 if camera.state.status == "online" else 0)
        yield online
        for count, (metric, meaning) in _COUNTS.items():
            counter = CounterMetricFamily(f"lensflow_{metric}", meaning, labels=["camera"])
            for name, totals in all_totals.items():
                counter.add_metric([name], totals.counts[count])
            yield counter
        yield from _times(all_totals)
        yield from self._places()
        yield from _destinations(self._monitor.destinations)
        for what in ("failed", "dropped"):
            meaning = f"Writes to an output that {what}."
            counter = CounterMetricFamily(f"lensflow_output_{what}", meaning, labels=["output"])
            for name, output in self._monitor.outputs.copy().items():
                counter.add_metric([name], getattr(output, what))
            yield counter

    def _places(self) -> Iterator[Metric]:
        cameras = self._monitor.cameras
        for kind, (metric, meaning, labels) in _TOTALS.items():
            counter = CounterMetricFamily(f"lensflow_{metric}", meaning, labels=["camera", *labels])
            for name in cameras:
                for key, total in self._store.totals(name, kind).items():
                    counter.add_metric([name, *key], total)
            yield counter
        meaning, now = "Objects that are in a zone.", self._store.objects.counts()
        gauge = GaugeMetricFamily("lensflow_zone_occupancy", meaning, labels=["camera", *_OF_ZONE])
        visited = {(name, *key) for name in cameras for key in self._store.totals(name, "visits")}
        for name, zone, label in sorted(visited | {(c, z, label) for c, z, label in now if z}):
            gauge.add_metric([name, zone, label], now[name, zone, label])
        yield gauge


def _destinations(destinations: Mapping[str, Destination]) -> Iterator[Metric]:
    for metric, (meaning, value_of) in _OF_DESTINATION.items():
        gauge = GaugeMetricFamily(f"lensflow_output_{metric}", meaning, labels=["output"])
        for name, each in destinations.items():
            gauge.add_metric([name], value_of(each))
        yield gauge
    metric = "lensflow_output_last_error_timestamp_seconds"
    gauge = GaugeMetricFamily(metric, "When it last failed, and why.", labels=["output", "error"])
    for name, each in destinations.items():
        if each.last_error and each.last_error_at:
            gauge.add_metric([name, each.last_error], each.last_error_at)
    yield gauge


def _times(all_totals: dict[str, Totals]) -> Iterator[Metric]:
    meaning = "From the end of decoding to the finished result."
    latency = HistogramMetricFamily("lensflow_latency_seconds", meaning, labels=["camera"])
    meaning = "Time in decoding, a step or an output."
    stages = SummaryMetricFamily("lensflow_stage_seconds", meaning, labels=["camera", "stage"])
    meaning = "From the request to the answer of a model."
    models = HistogramMetricFamily(
        "lensflow_inference_seconds", meaning, labels=["camera", "model"]
    )
    for name, totals in all_totals.items():
        latency.add_metric([name], *_buckets_and_sum(totals.latencies))
        for model, times in by_name(totals.inference_times).items():
            models.add_metric([name, model], *_buckets_and_sum(times))
        for stage, calls in totals.stage_calls.items():
            stages.add_metric([name, stage], calls, totals.stage_microseconds[stage] / 1e6)
    yield from (latency, stages, models)


def _buckets_and_sum(histogram: Counter[int]) -> tuple[list[tuple[str, int]], float]:
    seen = [(LATENCY_STEP**bucket, count) for bucket, count in histogram.items()]
    buckets = [(str(top / 1000), sum(n for ms, n in seen if ms <= top)) for top in _BUCKETS_MS]
    return [*buckets, ("+Inf", histogram.total())], sum(ms * n for ms, n in seen) / 1000
