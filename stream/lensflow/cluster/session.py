"""On a worker: the ordinary runtime with a group of cameras, for as long as the driver asks."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections.abc import Mapping
from dataclasses import replace

from lensflow.cluster.certificates import DriversMemory
from lensflow.cluster.messages import (
    LEASE_SECONDS,
    Assignment,
    CameraReport,
    Poll,
    Report,
    WorkerConfig,
)
from lensflow.cluster.uplink import EventUplink, LogUplink, ResultUplink
from lensflow.core.errors import describe
from lensflow.recording.library import MediaLibrary
from lensflow.runtime.camera import opened
from lensflow.site.host import HostContext, PendingChange, diff
from lensflow.site.local_host import LocalHost
from lensflow.sources.network.logins import retry_logins
from lensflow.system.certificates import delegate_to
from lensflow.system.functions import within
from lensflow.system.monitor import CameraMonitor, SiteMonitor

log = logging.getLogger("lensflow")

_REPORT_SECONDS, _IDLE_REPORT_SECONDS = 0.1, 0.5
_MOST_THREADS = 8  # several workers share a large node, and small models gain little from more


class WorkerSession:
    """Runs what the driver assigns on a LocalHost, and reports. It belongs to the event loop."""

    def __init__(self, name: str, config: WorkerConfig, logs: LogUplink) -> None:
        self.name, self.lapsed = name, False
        self._config, self._logs, self._monitor = config, logs, SiteMonitor()
        self._results = ResultUplink()
        self._events = EventUplink(self._monitor, snapshots=config.snapshots)
        self._certificates = DriversMemory(on_question=self._events.waiting.set)
        delegate_to(self._certificates)
        self._assignments: Mapping[str, Assignment] = {}
        settings = config.spec.settings
        self.library = MediaLibrary(settings.state_folder, settings.media_folders, self._monitor)
        context = HostContext(
            monitor=self._monitor,
            library=self.library,
            sinks=[self._results] if config.results else [],
            events=self._events if config.events else None,
            end_lost=lambda _: asyncio.sleep(0),  # which only a driver does
            snapshots=config.snapshots,
            previews=config.previews,
            carry_over=lambda camera: self._assignments[camera.name].carry_over,
            on_reader_gone=lambda: self._stop(hurry=True),
        )
        self._host = LocalHost(config.spec, context, on_a_worker=True)
        self.media, self.live, self.trigger = self._host.media, self._host.live, self._host.trigger
        self._opened, self._stopping = asyncio.Event(), asyncio.Event()
        self._has_known = asyncio.Event()  # so that no file is read without the examples
        self._refused: dict[str, str] = {}
        self._changes: list[asyncio.Task[None]] = []
        self._report: Report | None = None
        self._told: dict[str, tuple[int, int]] = {}
        self._polled_at, self._polls = time.monotonic(), asyncio.Lock()
        self._task = asyncio.create_task(self._run())
        self._lease = asyncio.create_task(self._watch_lease())

    def assign(self, cameras: Mapping[str, Assignment]) -> None:
        """Set the cameras to run. Those that it has already, unchanged, have no gap."""
        retry_logins()
        earlier = self._changes[-1:]
        self._changes = [asyncio.create_task(self._change(cameras, earlier))]

    async def poll(self, poll: Poll) -> Report:
        """The next Report: at once if there is an event or a question, or else after a moment."""
        async with self._polls:
            self.renew()
            self._certificates.hear(poll.answers)
            if poll.known is not None:
                self._monitor.known = poll.known
                self._has_known.set()
            for name, camera in self._monitor.cameras.items():
                camera.state.set_controls(poll.controls.get(name, camera.state.controls))
            if poll.stop:
                self._stop(hurry=poll.hurry)
            if self._report is None or self._report.number == poll.received:
                busy = self._config.results or poll.stop
                seconds = _REPORT_SECONDS if busy else _IDLE_REPORT_SECONDS
                await within(seconds, self._events.waiting.wait())
                self._report = self._gather(poll.received + 1)
            return self._report

    def renew(self) -> None:
        self._polled_at = time.monotonic()

    async def end(self) -> None:
        self._lease.cancel()
        self._stop(hurry=True)
        await asyncio.wait([self._task], timeout=3)

    async def _watch_lease(self) -> None:
        """Stop when the lease runs out, since the cameras then go to another worker."""
        while time.monotonic() - self._polled_at < LEASE_SECONDS:
            await asyncio.sleep(0.5)
        self.lapsed = True
        self._stop(hurry=True)

    async def _run(self) -> None:
        async with (
            opened(self.library, self._monitor),
            opened(self._host, self._monitor),
            opened(self._events, self._monitor),
        ):
            self._opened.set()
            await self._stopping.wait()
            await self._host.wait()

    def _stop(self, *, hurry: bool = False) -> None:
        self._stopping.set()
        self._host.stop(hurry=hurry)

    async def _change(
        self, cameras: Mapping[str, Assignment], earlier: list[asyncio.Task[None]]
    ) -> None:
        await asyncio.gather(*earlier)
        await within(LEASE_SECONDS, self._has_known.wait())
        opening = asyncio.create_task(self._opened.wait())
        await asyncio.wait([opening, self._task], return_when=asyncio.FIRST_COMPLETED)
        opening.cancel()
        removed = {*self._host.cameras, *self._refused} - cameras.keys()
        self._assignments, self._refused = cameras, {}
        await self._host.remove(list(removed))
        await self._events.submit([])  # a Report that lacks a camera has had all of its events
        for name in removed & self._monitor.cameras.keys():
            self._monitor.forget(name)
        # Singly, so that one's fault leaves the rest running.
        for name, assignment in cameras.items():
            try:
                pending = await asyncio.to_thread(self._prepare, name, assignment)
            except Exception as error:
                self._refused[name] = describe(error)
                log.error("%s: %s", name, self._refused[name])
                if name not in self._host.cameras:
                    self._monitor.camera(name).state.set_status("offline", self._refused[name])
            else:
                await pending.apply()

    def _prepare(self, name: str, assignment: Assignment) -> PendingChange:
        if name not in self._monitor.cameras:
            self._monitor.camera(name).metrics.restore(assignment.totals)
            self._monitor.camera(name).state.set_controls(assignment.controls)
            if assignment.media_time is not None:
                self._host.resume(name, assignment.media_time)
        if tenancy := assignment.tenancy:  # snapshots are the driver's
            self.library.move_in(replace(tenancy, writers={**tenancy.writers, "snapshot": ()}))
        camera = assignment.bundle.unpack()
        if camera.settings.threads is None and (os.cpu_count() or 1) > _MOST_THREADS:
            camera = camera.with_settings(threads=_MOST_THREADS)
        wanted, outcome = {**self._host.cameras, name: camera}, self._host.outcomes().get(name)
        changes = diff(self._host.cameras, wanted, [name] if outcome and outcome.error else [])
        to_come = len(self._assignments.keys() - wanted.keys())
        spec = replace(self._config.spec, cameras=wanted)
        return self._host.prepare(spec, changes, to_come=to_come)

    def _camera_report(self, name: str, camera: CameraMonitor) -> CameraReport:
        return CameraReport(
            totals=camera.metrics.totals(),
            status=camera.state.status,
            cause=camera.state.cause,
            clip_source_fault=camera.state.clip_source_fault,
            is_recording=camera.state.is_recording,
            info=camera.info,
            decoder=camera.metrics.decoder,
            expected=camera.metrics.expected,
            media_time=self._host.clock_of(name).now(),
        )

    def _gather(self, number: int) -> Report:
        changing = any(not change.done() for change in self._changes)
        if self._host.idle and not changing:
            self._stop()  # which closes the sinks, so that the next Report is the last
        ended, outputs = self._task.done(), {}
        faults: dict[str, tuple[str | None, bool]] = {
            n: (why, True) for n, why in self._refused.items()
        }
        for name, camera in self._host.outcomes().items():
            faults[name] = describe(camera.error) if camera.error else None, camera.failed
        if ended and (error := self._task.exception()):  # an output could not be opened
            log.error("%s", describe(error))
            faults |= dict.fromkeys(self._monitor.cameras, (describe(error), True))
        for name, output in self._monitor.outputs.copy().items():
            failed, dropped = self._told.get(name, (0, 0))
            self._told[name] = now = output.failed, output.dropped
            outputs[name] = now[0] - failed, now[1] - dropped
        cameras = self._monitor.cameras
        return Report(
            number=number,
            events=self._events.take(),
            results=self._results.take(),
            questions=self._certificates.take(),
            logs=self._logs.take(),
            cameras={name: self._camera_report(name, each) for name, each in cameras.items()},
            outputs=outputs,
            storage=self._monitor.storage.get(""),
            faults=faults,
            refused=None if changing else list(self._refused),
            ended=ended,
        )
