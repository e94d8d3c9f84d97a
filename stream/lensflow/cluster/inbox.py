"""On the driver: takes the workers' reports into the site's store, outputs and monitor."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from lensflow.cluster.bundles import CameraBundle
from lensflow.cluster.messages import Assignment, CameraReport, Report
from lensflow.core.control import Controls
from lensflow.core.errors import SourceError
from lensflow.core.frame import Frame
from lensflow.core.known import Known
from lensflow.core.picture import Picture
from lensflow.core.records import Record
from lensflow.core.result import Result
from lensflow.runtime.camera import Outcome
from lensflow.runtime.sink_queue import SinkQueue
from lensflow.site.host import HostContext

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
    """Makes the workers' assignments, and takes in their reports. Belongs to the event loop."""

    def __init__(
        self, context: HostContext, on_verdict: Callable[[Collection[str], Collection[str]], None]
    ) -> None:
        """`on_verdict` is told a worker's cameras, and those of them that it cannot run."""
        self.finished: set[str] = set()  # files that were read to their end
        self.outcomes: dict[str, Outcome] = {}
        self._context, self._monitor, self._on_verdict = context, context.monitor, on_verdict
        self.end_lost = context.end_lost
        self._media_times: dict[str, float] = {}
        self._queues: dict[str, list[SinkQueue]] = {}
        self._draining: list[asyncio.Task[None]] = []

    def assign(self, cameras: Mapping[str, CameraBundle]) -> dict[str, Assignment]:
        """An Assignment for each camera but finished files, which a worker would read again."""
        return {
            name: Assignment(
                bundle=bundle,
                totals=self._monitor.camera(name).metrics.totals(),
                media_time=self._media_times.get(name),
                controls=self._monitor.controls_of(name),
                carry_over=self._context.carry_over(bundle.spec),
                tenancy=self._context.library.tenancy,
            )
            for name, bundle in cameras.items()
            if name not in self.finished
        }

    @property
    def known(self) -> Known:
        return self._monitor.known

    def controls(self, cameras: Collection[str]) -> dict[str, Controls]:
        return {name: self._monitor.controls_of(name) for name in cameras}

    async def take(self, report: Report, cameras: Collection[str], node: str) -> None:
        """Take in a worker's report. Returns when its events are stored."""
        if report.events and self._context.events:
            await self._context.events.submit(report.events)
        for level, line in report.logs:
            log.log(level, "[%s] %s", node, line)
        for name, camera in report.cameras.items():
            if name in self._monitor.cameras:
                self._mirror(name, camera, node)
        for name, (cause, failed) in report.faults.items():
            if name in cameras:
                self.outcomes[name] = Outcome(SourceError(cause) if cause else None, failed)
        for name, (failed_writes, dropped) in report.outputs.items():
            self._monitor.output(name).failed += failed_writes
            self._monitor.output(name).dropped += dropped
        if report.storage:
            self._monitor.storage[node] = report.storage
        for record in report.results:
            if camera_report := report.cameras.get(record["camera"]):
                await self._deliver(
                    record, live=bool(camera_report.info and camera_report.info.live)
                )

    def conclude(self, report: Report, cameras: Collection[str]) -> None:
        """Note which files have ended and which cameras are refused. Only for a worker that has its
        latest cameras: an earlier Report speaks of the settings that a reload has replaced."""
        if report.refused is None:
            return
        for name, state in report.cameras.items():
            (self.finished.add if state.cause == "ended" else self.finished.discard)(name)
        self._on_verdict(cameras, report.refused)

    def offline(self, cameras: Collection[str], cause: str) -> None:
        for name in cameras:
            self._monitor.camera(name).state.set_status("offline", cause)

    def write_off(self, cameras: Collection[str], cause: str | None) -> None:
        """Mark the cameras of a lost worker as offline, and its frames under way as dropped."""
        for name in cameras:
            metrics, state = self._monitor.camera(name).metrics, self._monitor.camera(name).state
            done = sum(metrics[count] for count in ("processed", "skipped", "dropped", "failed"))
            metrics.add("dropped", max(metrics["decoded"] - done, 0))
            if (cause and name not in self.finished) or state.status == "online":
                state.set_status("offline", cause or "stopped")

    async def close(self) -> None:
        for queues in self._queues.values():
            for queue in queues:
                queue.close()
        await asyncio.gather(*self._draining)

    def _mirror(self, name: str, report: CameraReport, node: str) -> None:
        camera = self._monitor.camera(name)
        camera.metrics.mirror(report.totals)
        camera.metrics.decoder, camera.metrics.expected = report.decoder, report.expected
        camera.node = node
        if report.info:
            self._monitor.set_info(name, report.info)
        camera.state.set_status(report.status, report.cause)
        camera.state.clip_source_fault = report.clip_source_fault
        if report.is_recording:
            camera.state.note_recording()
        if camera.metrics["decoded"]:
            self._media_times[name] = report.media_time

    async def _deliver(self, record: Record, *, live: bool) -> None:
        name, monitor = record["camera"], self._monitor
        if name not in self._queues and name in monitor.cameras:
            self._queues[name] = [
                SinkQueue(
                    sink,
                    monitor.camera(name).metrics,
                    monitor.output(sink.name),
                    burst=_BURST,
                )
                for sink in self._context.sinks
            ]
            drains = (queue.drain(self._context.on_reader_gone) for queue in self._queues[name])
            self._draining += map(asyncio.create_task, drains)
        frame = Frame(camera=name, index=record["frame"], picture=Picture((0, 0), _no_pixels))
        for queue in self._queues.get(name, ()):
            await queue.deliver(_Reported(frame=frame, record=record), live=live)
