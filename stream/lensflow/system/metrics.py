"""Counts and timings of each camera and each output, in bounded memory."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from operator import sub
from typing import Any, Literal, TypeAlias

from lensflow.core.errors import describe
from lensflow.system.throttled_log import ThrottledLog

Count: TypeAlias = Literal[
    "decoded", "processed", "skipped", "dropped", "failed", "reconnects", "damaged_packets", "gated"
]

LATENCY_STEP = 1.02  # each bucket of the latency histogram is this much wider than the last
_COARSE = 4  # buckets that are one for stages and models, of which there are many


@dataclass(slots=True)
class Totals:
    """Totals since a camera started. Two of them, subtracted, describe an interval."""

    at: float = field(default_factory=time.perf_counter)
    counts: Counter[str] = field(default_factory=Counter)
    latencies: Counter[int] = field(default_factory=Counter)
    output_latencies: Counter[tuple[str, int]] = field(default_factory=Counter)
    stage_microseconds: Counter[str] = field(default_factory=Counter)
    stage_calls: Counter[str] = field(default_factory=Counter)
    stage_times: Counter[tuple[str, int]] = field(default_factory=Counter)
    inference_times: Counter[tuple[str, int]] = field(default_factory=Counter)  # by model

    def since(self, earlier: Totals) -> Totals:
        return Totals(self.at, *map(sub, self._counters(), earlier._counters()))

    def copy(self) -> Totals:
        return Totals(self.at, *(counter.copy() for counter in self._counters()))

    def _counters(self) -> list[Counter[Any]]:
        return [getattr(self, each.name) for each in fields(self)[1:]]


def _bucket(latency_ms: float, width: int = 1) -> int:
    return width * round(math.log(max(latency_ms, 0.01), LATENCY_STEP) / width)


class CameraMetrics:
    """What has happened to one camera's frames. Any thread may count and read."""

    def __init__(self) -> None:
        self.decoder: str | None = None  # "software", or the hardware that really decodes
        self.expected: int | None = None  # frames in the file, where that is known
        self._lock = threading.Lock()
        self._totals = Totals()
        self._first_frame_at: float | None = None
        self._finishes: deque[float] = deque(maxlen=30)

    def __getitem__(self, count: Count) -> int:
        return self._totals.counts[count]

    def add(self, count: Count, amount: int = 1) -> None:
        with self._lock:
            self._totals.counts[count] += amount

    def add_processed(self, latency_ms: float) -> None:
        now = time.perf_counter()
        with self._lock:
            self._totals.counts["processed"] += 1
            self._totals.latencies[_bucket(latency_ms)] += 1
            self._finishes.append(now)
            if self._first_frame_at is None:
                self._first_frame_at = now - latency_ms / 1000

    def add_written(self, output: str, latency_ms: float) -> None:
        """An output has taken a frame, this long after it was decoded."""
        with self._lock:
            self._totals.output_latencies[output, _bucket(latency_ms)] += 1

    def add_time(self, stage: str, seconds: float) -> None:
        with self._lock:
            self._totals.stage_microseconds[stage] += round(seconds * 1e6)
            self._totals.stage_calls[stage] += 1
            self._totals.stage_times[stage, _bucket(1000 * seconds, _COARSE)] += 1

    def add_inference(self, model: str, seconds: float) -> None:
        with self._lock:
            self._totals.inference_times[model, _bucket(1000 * seconds, _COARSE)] += 1

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add_time(stage, time.perf_counter() - start)

    def totals(self) -> Totals:
        with self._lock:
            self._totals.at = time.perf_counter()
            return self._totals.copy()

    def restore(self, totals: Totals) -> None:
        """Go on from these totals."""
        with self._lock:
            self._totals = totals

    def mirror(self, totals: Totals) -> None:
        """Follow the totals of a camera in another process."""
        if totals.counts["processed"] > self["processed"]:
            with self._lock:
                self._finishes.append(time.perf_counter())
                self._first_frame_at = self._first_frame_at or self._finishes[-1] - 0.1
        self.restore(totals)

    def recent_fps(self) -> float | None:
        """The rate over the last 30 results; None until there are two."""
        with self._lock:
            if len(self._finishes) < 2:
                return None
            return (len(self._finishes) - 1) / max(self._finishes[-1] - self._finishes[0], 1e-6)

    def working_seconds(self) -> float:
        """From the first processed frame's decoding to the latest result."""
        with self._lock:
            return self._finishes[-1] - self._first_frame_at if self._first_frame_at else 0.0


# In the task of a camera's frame, and in those that it starts.
current_camera: ContextVar[CameraMetrics | None] = ContextVar("current_camera", default=None)


@dataclass(slots=True)
class Destination:
    """How the delivery of events to a broker or a webhook fares."""

    backlog: Callable[[], int]  # events that wait
    set_aside: Callable[[], int]
    failing: bool = False  # the latest attempt
    last_error: str | None = None
    last_error_at: float | None = None  # Unix time
    last_sent_at: float | None = None  # likewise, of the last event that it took in this run

    def note_sent(self) -> None:
        self.failing, self.last_sent_at = False, time.time()

    def note_error(self, cause: str) -> None:
        self.failing, self.last_error, self.last_error_at = True, cause, time.time()


class OutputMetrics:
    """Results that one output failed to write, or had no time for."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.failed = 0
        self.dropped = 0
        self.destination: Destination | None = None  # if it is one for events
        self._problems = ThrottledLog(name)
        self._warnings = ThrottledLog(name, logging.WARNING)

    def add_failure(self, error: BaseException) -> None:
        self.failed += 1
        self._problems.add(describe(error), error)

    def add_drop(self, *, expected: bool = True) -> None:
        self.dropped += 1
        if not expected:
            self._warnings.add("too slow for the camera, so results are left out of it.")


def by_name(times: Counter[tuple[str, int]]) -> dict[str, Counter[int]]:
    """The histogram of each output, stage or model."""
    histograms = defaultdict[str, Counter[int]](Counter)
    for (name, bucket), count in times.items():
        histograms[name][bucket] = count
    return histograms
