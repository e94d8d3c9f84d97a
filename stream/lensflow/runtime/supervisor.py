"""Supervises the cameras of one process, and the sinks that they share."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack

from lensflow.core.errors import describe
from lensflow.core.stages import EventSink, Sink
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import Camera, CameraPlan, opened

log = logging.getLogger("lensflow")

_DRAIN_SECONDS = 2.5


class Site:
    """Every method belongs to the event loop. A camera that fails leaves the others running."""

    def __init__(
        self,
        plans: Sequence[CameraPlan],
        shared: Sequence[Sink],
        statistics: Statistics,
        journal: EventSink | None = None,
    ) -> None:
        self.cameras: dict[str, Camera] = {}
        self._first_plans = list(plans)
        self._shared = shared
        self._journal = journal
        self._statistics = statistics
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._stopping = asyncio.Event()
        self._changing = asyncio.Lock()

    async def run(self, duration: float | None = None, *, stay: bool = False) -> None:
        """Until the time is up, `stop` is called, or, without `stay`, every source has ended."""
        async with AsyncExitStack() as resources:
            async with self._changing:
                for sink in self._shared:
                    await resources.enter_async_context(opened(sink, self._statistics))
                if self._journal:  # last in and first out, since it feeds some of the others
                    await resources.enter_async_context(opened(self._journal, self._statistics))
                while self._first_plans:
                    self._start(self._first_plans.pop(0))
            if duration is not None:
                resources.callback(
                    asyncio.get_running_loop().call_later(duration, self.stop).cancel
                )
            if stay:
                await self._stopping.wait()
            while running := await self._running():
                await asyncio.wait(running)
            self._stopping.set()

    @property
    def idle(self) -> bool:
        return all(task.done() for task in self._tasks.values())

    def stop(self) -> None:
        """Take no more frames, and write out all that were taken."""
        self._stopping.set()
        for camera in self.cameras.values():
            camera.stop()

    def interrupt(self) -> None:
        """As `stop`, but what is not written within a moment is given up."""
        self.stop()
        if self._journal:
            self._journal.hurry()
        self._hurry(list(self._tasks.values()))

    async def change(self, removed: Collection[str], plans: Sequence[CameraPlan]) -> None:
        """Remove cameras, and start others, each in place of any that has its name."""
        async with self._changing:
            leaving = {*removed, *(plan.source.name for plan in plans)} & self.cameras.keys()
            if tasks := [self._tasks[name] for name in leaving]:
                for name in leaving:
                    self.cameras[name].stop()
                self._hurry(tasks)
                await asyncio.wait(tasks)
            for name in leaving.intersection(removed):
                del self.cameras[name], self._tasks[name]
                self._statistics.forget(name)
            for plan in plans:
                self._start(plan)

    async def _running(self) -> list[asyncio.Task[None]]:
        async with self._changing:
            return [task for task in self._tasks.values() if not task.done()]

    def _start(self, plan: CameraPlan) -> None:
        camera = self.cameras[plan.source.name] = Camera(
            plan,
            self._statistics,
            shared=self._shared,
            journal=self._journal,
            on_reader_gone=self.interrupt,
        )
        self._tasks[camera.name] = asyncio.create_task(self._supervise(camera))
        if self._stopping.is_set():  # it still runs, so that its steps are closed
            camera.stop()

    async def _supervise(self, camera: Camera) -> None:
        await camera.run()
        if camera.error and len(self.cameras) > 1:  # a lone camera's error is the run's own
            trace = camera.error if log.isEnabledFor(logging.DEBUG) else None
            log.error("%s: %s", camera.name, describe(camera.error), exc_info=trace)

    @staticmethod
    def _hurry(tasks: Sequence[asyncio.Task[None]]) -> None:
        def give_up() -> None:
            for task in tasks:
                task.cancel()

        asyncio.get_running_loop().call_later(_DRAIN_SECONDS, give_up)
