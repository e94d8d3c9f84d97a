"""One camera's loop: frames in, through the steps, and out in order."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol, TypeVar

from lensflow.core.errors import describe
from lensflow.core.events import Details, Event
from lensflow.core.frame import Frame, Size
from lensflow.core.result import Result
from lensflow.core.sink import EventMarker, EventSink, Sink
from lensflow.core.step import Step, close_steps
from lensflow.events.alerts.on_events import EventAlerts
from lensflow.events.headcount import Headcount
from lensflow.events.triggers import trigger_event
from lensflow.runtime.frame_reader import FrameReader, record_stream_reader
from lensflow.runtime.sharp_snapshots import SharpSnapshots
from lensflow.runtime.sink_queue import SinkQueue
from lensflow.runtime.step_chain import StepChain, apply_step, keeps_picture
from lensflow.sources.main_stream import MainStream
from lensflow.sources.source import Source
from lensflow.system.metrics import current_camera
from lensflow.system.monitor import SiteMonitor
from lensflow.system.throttled_log import ThrottledLog
from lensflow.system.tunables import tunables


class Resource(Protocol):
    """A sink, or anything else that a run opens and closes."""

    name: str

    async def open(self) -> None: ...

    async def close(self) -> None: ...


S = TypeVar("S", bound=Resource)

_FAILURES_UNTIL_OFFLINE = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class CameraPlan:
    """One camera's parts, built and not yet running."""

    source: Source
    steps: Sequence[Step] = ()
    sinks: Sequence[Sink] = ()  # this camera's own
    num_requests: int = 2
    fps: float = 0
    max_frames: int | None = None
    paints: bool = True
    marker: EventMarker | None = None
    alerts: EventAlerts | None = None
    record_stream: Source | None = None  # is read for as long as the camera is, for its packets
    main_stream: MainStream | None = None  # decodes moments of that
    snapshots: bool = False  # someone wants a picture with each event


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a camera has fared."""

    error: Exception | None  # why the camera ended early
    failed: bool


@asynccontextmanager
async def opened(sink: S, monitor: SiteMonitor) -> AsyncIterator[S]:
    """Open and close a sink. One that cannot open is fatal; failing to close is counted."""
    try:
        await sink.open()
        yield sink
    finally:
        await close_counting(sink, monitor)


async def close_counting(sink: Resource, monitor: SiteMonitor) -> None:
    try:
        await sink.close()
    except Exception as error:
        monitor.output(sink.name).add_failure(error)


class Camera:
    """Runs one CameraPlan, and closes all that it holds."""

    def __init__(
        self,
        plan: CameraPlan,
        monitor: SiteMonitor,
        *,
        shared: Sequence[Sink],
        events: EventSink | None,
        on_reader_gone: Callable[[], None],
    ) -> None:
        self.name = plan.source.name
        self.error: Exception | None = None  # why it ended early
        self._plan = plan
        self._events = events
        self._stored: asyncio.Future[object] | None = None  # for the latest events
        self._sharp = SharpSnapshots(plan.main_stream, self._send) if plan.main_stream else None
        self._on_reader_gone = on_reader_gone
        self._monitor = monitor
        camera = monitor.camera(self.name)
        self._metrics, self._state = camera.metrics, camera.state
        self._known, self._headcount = camera, Headcount()
        self._state.read_to_end, self._state.clip_source_fault = False, None
        self._reader = FrameReader(plan.source, plan.fps, camera, plan.num_requests)
        self._queues = [
            SinkQueue(
                sink,
                camera.metrics,
                monitor.output(sink.name),
                burst=self._reader.burst,
            )
            for sink in (*plan.sinks, *shared)
        ]
        self._chain = StepChain(plan.steps, paints=plan.paints)
        self._swaps: list[StepChain] = []  # waiting for the next frame
        self._frame_size: Size | None = None
        self._latest: Frame | None = None  # as the last step left it
        self._latest_frame_at = time.monotonic()
        self._ended = self._told_to_stop = False
        self._in_flight: set[asyncio.Task[None]] = set()
        self._problems = ThrottledLog(self.name)
        self._was_gated = False  # the latest result
        self._failures = 0  # frames in a row
        self._failing = False  # and its events have not yet been closed

    @property
    def failed(self) -> bool:
        """Whether it ended early, or lost a file's frame, or every frame of a live camera."""
        metrics, live = self._metrics, self._plan.source.live
        return bool(self.error or (metrics["failed"] and not (live and metrics["processed"])))

    def stop(self) -> None:
        """Take no more frames. `run` returns when those under way have been written."""
        self._told_to_stop = True
        self._reader.stop()

    def trigger(self, details: Details) -> bool:
        """Raise a trigger, with the latest frame as its snapshot. False if it has no video now."""
        if self._reader.stopped or self._state.status != "online":
            return False
        now = self._plan.source.clock.now(running_on=self._plan.source.live)
        self._record([trigger_event(self.name, details, now, self._latest)])
        return True

    async def swap(self, swap: StepChain) -> None:
        """Go on with other steps from the next frame. The source and the outputs stay open."""
        for step in swap.steps if self._frame_size else ():
            assert self._frame_size is not None
            await step.warm_up(self._frame_size)
        if self._ended:
            await close_steps(swap.steps)
        else:
            self._swaps.append(swap)

    async def run(self) -> None:
        try:
            async with AsyncExitStack() as resources:
                resources.push_async_callback(self._close_steps)
                for sink in self._plan.sinks:
                    resources.push_async_callback(close_counting, sink, self._monitor)
                for sink in self._plan.sinks:
                    await sink.open()
                if marker := self._plan.marker:
                    marker.start()
                    resources.push_async_callback(marker.close)
                if self._plan.record_stream:
                    record_stream = record_stream_reader(self._plan.record_stream, self._state)
                    record_stream.start()
                    resources.push_async_callback(record_stream.close)
                resources.push_async_callback(self._reader.close)
                if self._sharp:
                    resources.callback(self._sharp.close)
                resources.callback(self._interrupt_steps)
                async with asyncio.TaskGroup() as tasks:
                    for queue in self._queues:
                        tasks.create_task(queue.drain(self._on_reader_gone))
                    self._reader.start()
                    await self._admit(tasks)
                    for queue in self._queues:
                        queue.close()
            self.error = self._reader.error
        except Exception as error:
            self.error = error
        finally:
            ending = "ended" if self._state.read_to_end else "stopped"
            self._state.set_status("offline", describe(self.error) if self.error else ending)
            self._state.set_failing(None)

    async def _close_steps(self) -> None:
        self._ended, self._latest = True, None
        async with AsyncExitStack() as closing:
            for step in chain(self._chain.steps, *(swap.steps for swap in self._swaps)):
                closing.push_async_callback(step.close)

    async def _admit(self, tasks: asyncio.TaskGroup) -> None:
        """Start each frame's task, taking a frame only when there is room, so that it is fresh."""
        outages, limit = 0, self._plan.max_frames or float("inf")
        while (left := limit - self._metrics["processed"]) > 0:
            if len(self._in_flight) >= min(self._plan.num_requests + self._chain.held, left):
                if len(self._in_flight) >= left:
                    self._chain.drain()
                self._chain.changed.clear()
                await self._chain.changed.wait()
                continue
            if (arrival := await self._reader.arrivals.get()) is None:
                self._state.read_to_end = not (self._reader.stopped or self._reader.error)
                break
            if arrival.outages != outages or self._failing:
                brief = time.monotonic() - self._latest_frame_at < tunables().parked_break
                pause = brief and self._state.enabled and not self._failing
                outages, self._failing = arrival.outages, False
                await self._settle(pause=pause)
            while self._swaps:
                await self._settle()
                tasks.create_task(close_steps(self._chain.steps))
                self._chain, self._latest = self._swaps.pop(0), None
            if arrival.frame:
                self._frame_size = arrival.frame.size
                self._latest_frame_at = time.monotonic()
                task = tasks.create_task(self._process(arrival.frame, self._chain.admit()))
                self._in_flight.add(task)
                task.add_done_callback(self._on_finished)
        self._reader.stop()
        await self._settle()

    def _on_finished(self, task: asyncio.Task[None]) -> None:
        self._in_flight.discard(task)
        self._chain.changed.set()

    async def _settle(self, *, pause: bool = False) -> None:
        """Finish the frames under way, and then close their events."""
        self._chain.drain()
        if self._in_flight:
            await asyncio.wait(self._in_flight)
        if pause:
            self._record(self._chain.subjects.release())
            self._record([event for step in self._chain.steps for event in step.pause()])
            self._record((), self._headcount.pause())
        else:
            self._interrupt_steps()

    def _interrupt_steps(self) -> None:
        recent = time.monotonic() - self._latest_frame_at < tunables().parked_break
        may_resume = self._told_to_stop and self._plan.source.live and recent
        self._record(self._chain.subjects.release())
        for step in self._chain.steps:
            self._record(step.hand_over() if may_resume else step.interrupt())
        self._record((), self._headcount.pause())

    def _record(self, events: Sequence[Event], notes: Sequence[Event] = ()) -> None:
        if events and self._plan.alerts:
            events = self._plan.alerts.with_alerts(events)
        if events and self._plan.marker:
            events = self._plan.marker.mark(events)
        if not (events or notes):
            return
        if self._sharp and self._events and self._plan.snapshots:
            self._sharp.submit(
                [*events, *notes], may_sharpen=all(map(keeps_picture, self._chain.steps))
            )
        else:
            self._send([*events, *notes])

    def _send(self, events: Sequence[Event]) -> None:
        if self._events:
            self._stored = self._events.submit(events)

    def _notes_after(self, step: Step, result: Result) -> Sequence[Event]:
        if not (self._events and "events" in step.provides):
            return ()
        info = self._known.info
        counts = bool(info and (info.pipeline.zones or info.pipeline.lines))
        return self._headcount.follow(result, counts=counts)

    async def _process(self, frame: Frame, ticket: int) -> None:
        counted = False
        current_camera.set(self._metrics)

        async def apply(step: Step, result: Result) -> Result | None:
            nonlocal counted
            applied = await self._apply(step, result)
            counted = applied is None  # as failed
            return applied

        try:
            async with self._chain.run(ticket, frame, apply) as result:
                counted = True
                if result:
                    await self._deliver(result)
            # Events may not be dropped, so a slow disk has to hold up frames in their place.
            if self._stored:
                await asyncio.shield(self._stored)
        finally:
            if not counted:  # cancelled on the way
                self._metrics.add("dropped")

    async def _apply(self, step: Step, result: Result) -> Result | None:
        try:
            with self._metrics.timing(step.name):
                result = await apply_step(step, result)
        except Exception as error:
            frame = result.frame
            which = frame.file if frame.is_still else f"frame {frame.index}"
            self._metrics.add("failed")
            self._problems.add(f"{which} failed in '{step.name}': {describe(error)}", error)
            self._failures += 1
            if self._failures == _FAILURES_UNTIL_OFFLINE and self._plan.source.live:
                self._state.set_failing(f"every frame fails in '{step.name}': {describe(error)}")
                self._failing = True
            return None
        # At once, since a later step may fail.
        self._record(self._chain.events_of(step, result), self._notes_after(step, result))
        return replace(result, events=()) if result.events else result

    def _tell_if_still(self, result: Result) -> None:
        """Tell the decoder whether the scene is idle. The gate's occasional recheck still is."""
        resting, self._was_gated = result.gated or self._was_gated, result.gated
        if still := self._plan.source.reader.still:
            if resting and not result.moving and all(t.detection.stationary for t in result.tracks):
                still.set()
            else:
                still.clear()

    async def _deliver(self, result: Result) -> None:
        result = self._chain.finish(result, self._metrics.recent_fps(), live=self._plan.source.live)
        self._metrics.add_processed(result.latency_ms)
        self._metrics.add("gated", result.gated)
        self._tell_if_still(result)
        self._latest = frame = result.frame
        if self._plan.alerts:
            self._plan.alerts.note_answers(result)
            self._record(self._plan.alerts.overdue(frame.media_time, frame.time))
        if self._failures and not result.gated:  # for which no model has run
            self._failures = 0
            self._state.set_failing(None)
        for queue in self._queues:
            await queue.deliver(result, live=self._plan.source.live)
