"""On a worker: the ordinary runtime with a group of cameras, for as long as the driver asks."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from lensflow.cluster.messages import LEASE_SECONDS, Assignment, Poll, Report, WorkerConfig
from lensflow.cluster.uplink import EventUplink, LogUplink, ResultUplink
from lensflow.config.resolve import Deployment
from lensflow.config.settings import CameraSettings
from lensflow.core.callables import PluginSink
from lensflow.core.errors import describe
from lensflow.core.stages import Sink
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import CameraPlan
from lensflow.runtime.supervisor import Site
from lensflow.sinks.previews import Previews, PreviewSink
from lensflow.site.builder import Planner
from lensflow.sources.logins import retry_logins

log = logging.getLogger("lensflow")

_REPORT_SECONDS, _IDLE_REPORT_SECONDS = 0.1, 0.5
_MOST_THREADS = 8  # several workers share a large node, and small models gain little from more


class WorkerSession:
    """Belongs to the worker's event loop."""

    def __init__(self, name: str, config: WorkerConfig, logs: LogUplink) -> None:
        self.name, self.previews = name, Previews()
        self.lapsed = False
        self._config, self._logs, self._statistics = config, logs, Statistics()
        self._results, self._events = ResultUplink(), EventUplink(self._statistics)
        sinks: list[Sink] = [PluginSink(make(), name) for name, make in config.sinks.items()]
        sinks += [self._results] * config.results
        sinks += [PreviewSink(self.previews, self._statistics)] * bool(config.settings.web)
        self._site = Site([], sinks, self._statistics, self._events if config.events else None)
        self._planner = Planner(config.settings, self._statistics, None, snapshots=config.snapshots)
        self._running: dict[str, CameraSettings] = {}
        self._refused: dict[str, str] = {}
        self._changes: list[asyncio.Task[None]] = []
        self._report: Report | None = None
        self._told: dict[str, tuple[int, int]] = {}
        self._polled_at, self._polls = time.monotonic(), asyncio.Lock()
        self._task = asyncio.create_task(self._site.run(stay=True))
        self._lease = asyncio.create_task(self._watch_lease())

    def assign(self, cameras: Mapping[str, Assignment]) -> None:
        """All that it should be running. Those that it has already, unchanged, have no gap."""
        retry_logins()
        earlier = self._changes[-1:]
        self._changes = [asyncio.create_task(self._change(cameras, earlier))]

    async def poll(self, poll: Poll) -> Report:
        """Answers at once if there is an event, and otherwise after a moment."""
        async with self._polls:
            self.renew()
            for name, camera in self._statistics.cameras.copy().items():
                camera.enabled = name not in poll.switched_off
            if poll.stop:
                (self._site.interrupt if poll.hurry else self._site.stop)()
            if self._report is None or self._report.number == poll.received:
                busy = self._config.results or poll.stop
                with suppress(TimeoutError):
                    async with asyncio.timeout(_REPORT_SECONDS if busy else _IDLE_REPORT_SECONDS):
                        await self._events.waiting.wait()
                self._report = self._gather(poll.received + 1)
            return self._report

    def renew(self) -> None:
        self._polled_at = time.monotonic()

    async def end(self) -> None:
        self._lease.cancel()
        self._site.interrupt()
        await asyncio.wait([self._task], timeout=3)
        self.previews.close()

    async def _watch_lease(self) -> None:
        """Its cameras are about to be given to another, and must not be read or published twice."""
        while time.monotonic() - self._polled_at < LEASE_SECONDS:
            await asyncio.sleep(0.5)
        self.lapsed = True
        self._site.interrupt()

    async def _change(
        self, cameras: Mapping[str, Assignment], earlier: list[asyncio.Task[None]]
    ) -> None:
        await asyncio.gather(*earlier)
        removed = {*self._running, *self._refused} - cameras.keys()
        self._running = {name: c for name, c in self._running.items() if name in cameras}
        self._refused = {}
        await self._site.change(removed, [])
        for name in removed & self._statistics.cameras.keys():
            self._statistics.forget(name)
        # Singly, so that one's fault leaves the rest running.
        for name, assignment in cameras.items():
            to_come = len(cameras.keys() - {name, *self._running})
            try:
                plans = await asyncio.to_thread(self._plan, name, assignment, to_come)
            except Exception as error:
                self._refused[name] = describe(error)
                log.error("%s: %s", name, self._refused[name])
                if name not in self._running:
                    self._statistics.camera(name).set_status("offline", self._refused[name])
            else:
                await self._site.change((), plans)

    def _plan(self, name: str, assignment: Assignment, to_come: int) -> list[CameraPlan]:
        if name not in self._statistics.cameras:
            metrics = self._statistics.camera(name)
            metrics.restore(assignment.totals)
            metrics.enabled = assignment.enabled
            if assignment.media_time is not None:
                self._planner.resume(name, assignment.media_time)
        camera = assignment.bundle.unpack()
        if camera.threads is None and (os.cpu_count() or 1) > _MOST_THREADS:
            camera = camera.model_copy(update={"threads": _MOST_THREADS})
        wanted = Deployment(
            config=None,
            settings=self._config.settings,
            cameras=self._running | {name: camera},
            whole_site=False,
            sinks={},
        )
        broken = name in self._site.cameras and self._site.cameras[name].error
        redo = [name] if broken else ()
        plans = self._planner.plan(wanted, redo=redo, alone=assignment.alone, to_come=to_come)
        self._running[name] = camera
        return plans

    def _gather(self, number: int) -> Report:
        changing = any(not change.done() for change in self._changes)
        if self._site.idle and not changing:
            self._site.stop()  # which closes the sinks, so that the next Report is the last
        ended, outputs = self._task.done(), {}
        faults: dict[str, tuple[str | None, bool]] = {
            n: (why, True) for n, why in self._refused.items()
        }
        for name, camera in self._site.cameras.items():
            faults[name] = describe(camera.error) if camera.error else None, camera.failed
        if ended and (error := self._task.exception()):  # an output could not be opened
            log.error("%s", describe(error))
            faults |= dict.fromkeys(self._statistics.cameras, (describe(error), True))
        for name, output in self._statistics.outputs.copy().items():
            failed, dropped = self._told.get(name, (0, 0))
            self._told[name] = now = output.failed, output.dropped
            outputs[name] = now[0] - failed, now[1] - dropped
        cameras = self._statistics.cameras.copy()
        return Report(
            number=number,
            events=self._events.take(),
            results=self._results.take(),
            logs=self._logs.take(),
            cameras={name: camera.state() for name, camera in cameras.items()},
            media_times={name: self._planner.clock_of(name).now() for name in cameras},
            outputs=outputs,
            faults=faults,
            refused=None if changing else list(self._refused),
            ended=ended,
        )
