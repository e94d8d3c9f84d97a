"""Tells the user how a run is going: a bar for files, a table for cameras, or plain log lines."""

from __future__ import annotations

import logging
import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import Intervals
from lensflow.system.terminal import console
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")

_DRAW_SECONDS = 0.5


def one_line(name: str, camera: dict[str, Any], monitor: SiteMonitor) -> str:
    """A camera's statistics. A file's latency is left out: it is only time spent in full queues."""
    info = known.info if (known := monitor.cameras.get(name)) else None
    parts = [f"{camera['processed']} frames", f"{camera['fps']:.1f} fps"]
    if info and info.live and (latency := camera["latency_ms"])["p50"] is not None:
        parts.append(f"latency {latency['p50']:.0f} ms (p95 {latency['p95']:.0f})")
    parts += [f"{camera[count]} {count}" for count in ("dropped", "failed") if camera[count]]
    return f"{name}: {', '.join(parts)}"


class Progress:
    """A run's progress. Call `tick` often, within `showing`; it decides when to say something."""

    def __init__(self, monitor: SiteMonitor, *, cameras: bool, draw: bool) -> None:
        self._monitor = monitor
        self._intervals = Intervals(monitor)
        self._render = self._table if cameras else self._bars
        self._live = Live(console=console, auto_refresh=False, transient=True) if draw else None
        self._period = _DRAW_SECONDS * (1 + cameras) if draw else tunables().progress_log
        self._due = time.monotonic() + (0 if draw else self._period)

    def showing(self) -> AbstractContextManager[object]:
        return self._live or nullcontext()

    def tick(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self._period
        cameras = self._intervals.read()["cameras"]
        if self._live:
            self._live.update(self._render(cameras), refresh=True)
            return
        for name, camera in cameras.items():
            if camera["status"] == "online":
                log.info("%s", one_line(name, camera, self._monitor))

    def _table(self, cameras: dict[str, Any]) -> RenderableType:
        table = Table("camera", "status", box=None)
        for heading in ("fps", "p50 ms", "p95 ms", "frames", "dropped", "failed"):
            table.add_column(heading, justify="right", no_wrap=True)
        for name, camera in cameras.items():
            online = camera["status"] == "online"
            status = Text("online", "green") if online else Text(str(camera["cause"]), "red")
            latencies = (camera["latency_ms"][rank] for rank in ("p50", "p95"))
            table.add_row(
                Text(name),
                status,
                f"{camera['fps']:.1f}",
                *("" if value is None else f"{value:.1f}" for value in latencies),
                *(str(camera[count]) for count in ("processed", "dropped", "failed")),
            )
        return table

    def _bars(self, cameras: dict[str, Any]) -> RenderableType:
        grid = Table.grid(padding=(0, 1))
        for name, camera in self._monitor.cameras.items():
            metrics = camera.metrics
            done, total = metrics["decoded"], metrics.expected
            total = total if total and done <= total else None  # a loop, or a wrong header
            rate = done / seconds if (seconds := metrics.working_seconds()) else 0
            left = f"{(total - done) / rate:.0f} s left" if total and rate else ""
            count = f"{done}/{total}" if total else str(done)
            fps = f"{cameras.get(name, {}).get('fps', 0):.0f} fps"
            grid.add_row(Text(name), ProgressBar(total, done, width=30), count, fps, left)
        return grid
