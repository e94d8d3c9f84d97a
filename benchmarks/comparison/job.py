"""What one contender is asked to do, and how it is timed. Each runs in a process of its own."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

_WARM_SECONDS = 1.0


@dataclass(frozen=True)
class Job:
    task: str  # segment, detect or upscale
    weights: str
    clip: str
    size: tuple[int, int]
    cameras: int
    live: bool  # at the clip's own rate, and not as fast as it goes
    seconds: float
    precision: str  # OpenVINO's
    answer: str = ""  # a file for the result of the first frame
    setting: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def given(cls) -> Job:
        return cls(**json.loads(sys.argv[1]))


class Meter:
    """Is told of each result. When it has seen enough, it prints the figures and exits."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._lock = threading.Lock()
        self._warm_at: float | None = None
        self._rows: list[tuple[float, float, float]] = []

    def add(self, began: float, answer: Any = None) -> None:
        """`began` is when the frame left the decoder, by `time.time`."""
        with self._lock:
            now = time.time()
            if self._warm_at is None:
                self._warm_at = now + _WARM_SECONDS
                if answer is not None:
                    np.save(self._job.answer, answer)
            if now >= self._warm_at:
                self._rows.append((now, time.process_time(), now - began))
            if now >= self._warm_at + self._job.seconds and len(self._rows) >= 8:
                self._finish()

    def _finish(self) -> NoReturn:
        rows = np.array(self._rows)
        # Slopes, because results come in bunches, which would tilt a plain count.
        seconds, cpu_seconds = np.polyfit(np.arange(len(rows)), rows[:, :2] - rows[0, :2], 1)[0]
        figures = {
            "fps": 1 / seconds,
            "cpu_ms": 1000 * cpu_seconds,
            "latencies_ms": (1000 * rows[:, 2]).tolist(),
            "megabytes": _peak_megabytes(),
        }
        print(json.dumps(figures), flush=True)
        os._exit(0)


def _peak_megabytes() -> float:
    """Not from getrusage, which would count the parent's as well."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def side_by_side(loops: Sequence[Callable[[], None]]) -> None:
    """Each in a thread, until the Meter exits or one of them fails."""

    def fail(failure: threading.ExceptHookArgs) -> NoReturn:
        try:
            threading.__excepthook__(failure)
        finally:
            os._exit(1)

    threading.excepthook = fail
    for loop in loops:
        threading.Thread(target=loop).start()
    threading.Event().wait()


def captured(job: Job) -> Iterator[tuple[float, np.ndarray]]:
    """The clip's frames from OpenCV, over and over, each with the time that it was decoded."""
    import cv2  # which the limit's memory should not include

    due = time.time()
    while True:
        capture = cv2.VideoCapture(job.clip)
        period = 1 / capture.get(cv2.CAP_PROP_FPS)
        while capture.grab():
            if job.live:
                due = max(due + period, time.time())
                time.sleep(max(due - time.time(), 0))
            yield time.time(), capture.retrieve()[1]
