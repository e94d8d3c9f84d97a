"""Raises the events that a camera cannot raise itself, since it may be gone, worker and all."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from lensflow.config.spec import CameraSpec
from lensflow.core.events import Details, Event
from lensflow.core.sink import EventSink
from lensflow.core.step import StepContext
from lensflow.events.alerts.lasting import LastingAlert, Moment, fault_details
from lensflow.events.alerts.on_events import EventAlerts
from lensflow.events.alerts.rules import Fault
from lensflow.events.triggers import trigger_event
from lensflow.system.monitor import CameraState, SiteMonitor

_LOOK_SECONDS = 0.5
_OWN_FAULTS: tuple[Fault, ...] = "offline", "not_recording"
_NO_FAULTS = ("starting", "stopped", "ended")  # among the causes of being offline


class _Watch:
    """One camera's rules."""

    def __init__(self, spec: CameraSpec, context: StepContext) -> None:
        self.rules, self.context = spec.alert_rules, context
        self.on_events = EventAlerts(self.rules, context)
        watched = self.rules.items() if spec.settings.is_live else ()
        self.alerts = [  # one for each fault, lest one that has been told hide the next
            (fault, LastingAlert(name, rule))
            for name, rule in watched
            for fault in _OWN_FAULTS
            if fault in rule.faults
        ]

    def due(self, state: CameraState, now: Moment) -> Iterator[tuple[str, Details]]:
        """What has been switched off is neither faulty, nor has it recovered."""
        is_judged = state.enabled and state.cause not in _NO_FAULTS
        is_offline = state.status == "offline"
        for fault, alert in self.alerts:
            if fault == "offline":
                applies, holds, cause = True, is_offline, state.cause
            else:
                is_told_anyway = is_offline and "offline" in alert.rule.faults
                applies = state.controls.record and not is_told_anyway
                holds, cause = not state.is_recording, None
            if is_judged and applies:
                found = fault_details(fault, cause) if holds else None
                yield from alert.update(found, now, self.context)
            else:
                alert.interrupt()


class Watchdog:
    """Watches for the faults `offline` and `not_recording`. Belongs to the event loop."""

    name = "events"

    def __init__(self, monitor: SiteMonitor, events: EventSink) -> None:
        self._monitor, self._events = monitor, events
        self._watches: dict[str, _Watch] = {}
        self._task: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        if self._task:
            self._task.cancel()

    def set_cameras(self, cameras: Mapping[str, CameraSpec]) -> None:
        """A camera whose rules are unchanged does not raise its alerts a second time."""
        earlier, self._watches = self._watches, {}
        for name, spec in cameras.items():
            if name in earlier and earlier[name].rules == spec.alert_rules:
                self._watches[name] = earlier[name]
            else:
                controls = partial(self._monitor.controls_of, name)
                context = StepContext(controls=controls)
                self._watches[name] = _Watch(spec, context)

    def trigger(self, camera: str, details: Details) -> None:
        """Raise a trigger for a camera that has no video now, so with no snapshot and no clip."""
        if watch := self._watches.get(camera):
            # Only this clock can time its cooldowns.
            event = trigger_event(camera, details, time.monotonic(), None)
            events = watch.on_events.with_alerts([event])
            self._events.submit([replace(each, media_time=0) for each in events])

    async def _run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            now, cameras = Moment(time.monotonic(), time.time()), self._monitor.cameras
            events = [
                Event(type=kind, camera=name, time=now.unix_time, media_time=0, details=details)
                for name in self._watches.keys() & cameras.keys()
                for kind, details in self._watches[name].due(cameras[name].state, now)
            ]
            if events:
                self._events.submit(events)
