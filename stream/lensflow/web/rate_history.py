"""The last two minutes of each camera's rates, for the page's charts."""

from __future__ import annotations

import asyncio
from collections import deque
from typing import Any

from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import Intervals, summarise

_SECONDS = 2
_POINTS = 60
_RATES = ("fps", "latency_ms", "stage_ms", "stages", "inferences")


class RateHistory:
    """Samples each camera's frame rate, latency and drops at intervals."""

    def __init__(self, monitor: SiteMonitor) -> None:
        self._monitor = monitor
        self._latest: dict[str, Any] = {}
        # Frames a second, p95 latency in milliseconds, and drops a second.
        self.points: dict[str, deque[tuple[float, float | None, float]]] = {}

    async def sample_forever(self) -> None:
        intervals = Intervals(self._monitor)
        while True:
            await asyncio.sleep(_SECONDS)
            before, self._latest = self._latest, intervals.read()["cameras"]
            self.points = {n: self.points.get(n, deque(maxlen=_POINTS)) for n in self._latest}
            for name, camera in self._latest.items():
                drops = (camera["dropped"] - before.get(name, {}).get("dropped", 0)) / _SECONDS
                self.points[name].append((camera["fps"], camera["latency_ms"]["p95"], drops))

    def report(self) -> dict[str, Any]:
        """Counts and statuses as they are now, with the last interval's rates."""
        report = summarise(self._monitor)
        for name, camera in report["cameras"].items():
            camera |= {key: self._latest.get(name, camera)[key] for key in _RATES}
        return report
