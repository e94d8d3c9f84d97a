"""A step that is loaded only once a frame is large enough to need it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence

from lensflow.core.events import Event
from lensflow.core.frame import Size
from lensflow.core.result import Result
from lensflow.core.step import Step


class ForLargeFrames(Step):
    """Stands in for that step, and passes smaller frames by."""

    stateful = True
    changes_picture = False  # a step that does gets no stand-in

    def __init__(self, name: str, make: Callable[[], Step | None], least_side: int) -> None:
        self.name = name
        self._make: Callable[[], Step | None] | None = make
        self._step: Step | None = None
        self._least_side = least_side

    async def process(self, result: Result) -> Result:
        step = await self._step_for(result.frame.size)
        return await step.process(result) if step else result

    def interrupt(self) -> Sequence[Event]:
        return self._step.interrupt() if self._step else ()

    async def close(self) -> None:
        if self._step:
            await self._step.close()

    async def _step_for(self, size: Size) -> Step | None:
        if max(size) < self._least_side:
            return None
        if make := self._make:
            self._make = None
            self._step = await asyncio.to_thread(make)
        return self._step
