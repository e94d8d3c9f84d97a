"""Starts, replaces and stops the cameras of one process."""

from __future__ import annotations

import asyncio
import gc
import logging
from collections.abc import Callable, Collection, Sequence

from lensflow.core.errors import describe
from lensflow.core.sink import EventSink, Sink
from lensflow.runtime.camera import Camera, CameraPlan
from lensflow.system.monitor import SiteMonitor
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")


class Supervisor:
    """Runs cameras, on the event loop. One that fails leaves the others running."""

    def __init__(
        self,
        monitor: SiteMonitor,
        shared: Sequence[Sink] = (),
        events: EventSink | None = None,
        on_reader_gone: Callable[[], None] | None = None,
    ) -> None:
        """The `shared` sinks get every camera's results. Their owner opens and closes them."""
        self.cameras: dict[str, Camera] = {}
        self._monitor = monitor
        self._shared = shared
        self._events = events
        self._on_reader_gone = on_reader_gone or (lambda: self.stop(hurry=True))
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._stopping = False
        self._changing = asyncio.Lock()

    @property
    def idle(self) -> bool:
        return all(task.done() for task in self._tasks.values())

    async def change(self, removed: Collection[str], plans: Sequence[CameraPlan]) -> None:
        """Remove cameras, and start others, each in place of any that has its name."""
        async with self._changing:
            leaving = {*removed, *(plan.source.name for plan in plans)} & self.cameras.keys()
            if tasks := [self._tasks[name] for name in leaving]:
                for name in leaving:
                    self.cameras[name].stop()
                self._hurry(tasks)
                await asyncio.wait(tasks)
                # An old camera's parts refer to each other, and hold frames and encoders.
                asyncio.get_running_loop().call_later(2 * tunables().drain, gc.collect)
            for name in leaving.intersection(removed):
                del self.cameras[name], self._tasks[name]
                self._monitor.forget(name)
            for plan in plans:
                self._start(plan)

    async def wait(self) -> None:
        """Wait until every camera has ended."""
        while running := await self._running():
            await asyncio.wait(running)
        self._stopping = True

    def stop(self, *, hurry: bool = False) -> None:
        """Take no more frames. With `hurry`, what is not written within a moment is given up."""
        self._stopping = True
        for camera in self.cameras.values():
            camera.stop()
        if hurry:
            self._hurry(list(self._tasks.values()))

    async def _running(self) -> list[asyncio.Task[None]]:
        async with self._changing:
            return [task for task in self._tasks.values() if not task.done()]

    def _start(self, plan: CameraPlan) -> None:
        camera = self.cameras[plan.source.name] = Camera(
            plan,
            self._monitor,
            shared=self._shared,
            events=self._events,
            on_reader_gone=self._on_reader_gone,
        )
        self._tasks[camera.name] = asyncio.create_task(self._supervise(camera))
        if self._stopping:  # it still runs, so that its steps are closed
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

        asyncio.get_running_loop().call_later(tunables().drain, give_up)
