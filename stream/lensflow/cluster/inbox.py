"""On the driver: takes the workers' reports into the site's one journal, outputs and statistics."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lensflow.cluster.bundles import CameraBundle
from lensflow.cluster.messages import Assignment, Report
from lensflow.core.errors import SourceError
from lensflow.core.events import Event, Record
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.stages import EventSink, Sink
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import Outcome
from lensflow.runtime.outlet import SinkQueue

log = logging.getLogger("lensflow")

_BURST = 256  # a Report brings many results at once


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class _Reported(Result):
    """All that the driver's sinks read of a Result."""

    record: Record = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return self.record


def _no_pixels() -> Any:
    raise RuntimeError("the frame is on another machine")


class Inbox:
    def __init__(
        self,
        statistics: Statistics,
        sinks: Sequence[Sink],
        journal: EventSink | None,
        *,
        alone: str | None,
        on_reader_gone: Callable[[], None],
        on_verdict: Callable[[Collection[str], Collection[str]], None],
    ) -> None:
        """`on_verdict` is told a worker's cameras, and those of them that it cannot run."""
        self._on_verdict, self._alone = on_verdict, alone
        self.finished: set[str] = set()  # files that were read to their end
        self.outcomes: dict[str, Outcome] = {}
        self._statistics, self._sinks, self._journal = statistics, sinks, journal
        self._on_reader_gone = on_reader_gone
        self._media_times: dict[str, float] = {}
        self._outlets: dict[str, list[SinkQueue]] = {}
        self._draining: list[asyncio.Task[None]] = []

    def assign(self, cameras: Mapping[str, CameraBundle]) -> dict[str, Assignment]:
        """Without the finished files, which a worker that has restarted would read again."""
        return {
            name: Assignment(
                bundle=bundle,
                totals=self._statistics.camera(name).totals(),
                media_time=self._media_times.get(name),
                enabled=self._statistics.camera(name).enabled,
                alone=name == self._alone,
            )
            for name, bundle in cameras.items()
            if name not in self.finished
        }

    def switched_off(self, cameras: Collection[str]) -> list[str]:
        return [name for name in cameras if not self._statistics.camera(name).enabled]

    async def take(self, report: Report, cameras: Collection[str], node: str) -> None:
        """Returns when its events are stored."""
        await self.record(report.events)
        for level, line in report.logs:
            log.log(level, "[%s] %s", node, line)
        for name, state in report.cameras.items():
            if metrics := self._statistics.cameras.get(name):
                metrics.mirror(state, node)
                if metrics["decoded"]:
                    self._media_times[name] = report.media_times[name]
        for name, (cause, failed) in report.faults.items():
            if name in cameras:
                self.outcomes[name] = Outcome(SourceError(cause) if cause else None, failed)
        for name, (failed_writes, dropped) in report.outputs.items():
            self._statistics.output(name).failed += failed_writes
            self._statistics.output(name).dropped += dropped
        for record in report.results:
            if record["camera"] in report.cameras:
                await self._deliver(record, live=report.cameras[record["camera"]].live)

    def conclude(self, report: Report, cameras: Collection[str]) -> None:
        """Only for a worker that has its latest cameras: an earlier Report speaks of the settings
        that a reload has replaced."""
        if report.refused is None:
            return
        for name, state in report.cameras.items():
            (self.finished.add if state.cause == "ended" else self.finished.discard)(name)
        self._on_verdict(cameras, report.refused)

    async def record(self, events: Sequence[Event]) -> None:
        if events and self._journal:
            await self._journal.submit(events)
            if self._journal.reader_gone:
                self._on_reader_gone()

    def offline(self, cameras: Collection[str], cause: str) -> None:
        for name in cameras:
            self._statistics.camera(name).set_status("offline", cause)

    def write_off(self, cameras: Collection[str], cause: str | None) -> None:
        """Their worker has gone, and the frames that it had under way with it."""
        for name in cameras:
            metrics = self._statistics.camera(name)
            done = sum(metrics[count] for count in ("processed", "skipped", "dropped", "failed"))
            metrics.add("dropped", max(metrics["decoded"] - done, 0))
            if (cause and name not in self.finished) or metrics.status == "online":
                metrics.set_status("offline", cause or "stopped")

    async def close(self) -> None:
        for outlets in self._outlets.values():
            for outlet in outlets:
                outlet.close()
        await asyncio.gather(*self._draining)

    async def _deliver(self, record: Record, *, live: bool) -> None:
        name, statistics = record["camera"], self._statistics
        if name not in self._outlets and name in statistics.cameras:
            self._outlets[name] = [
                SinkQueue(
                    sink,
                    statistics.camera(name),
                    statistics.output(sink.name),
                    live=live,
                    least=_BURST,
                )
                for sink in self._sinks
            ]
            drains = (outlet.drain(self._on_reader_gone) for outlet in self._outlets[name])
            self._draining += map(asyncio.create_task, drains)
        frame = Frame(camera=name, index=record["frame"], width=0, height=0, _pixels=_no_pixels)
        for outlet in self._outlets.get(name, ()):
            await outlet.deliver(_Reported(frame=frame, record=record), live=live)
