"""Passes frames through a pipeline's steps, for a camera and for `Pipeline` alike."""

from __future__ import annotations

import asyncio
import time
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TypeAlias

from lensflow.core.errors import LensflowError
from lensflow.core.frame import Frame
from lensflow.core.result import Display, Result
from lensflow.core.step import Step, close_steps
from lensflow.runtime.background import BackgroundLoop
from lensflow.system.ordering import Sequencer

# Runs one step on one result. None says that the frame has failed, and skips the later steps.
Apply: TypeAlias = Callable[[Step, Result], Awaitable[Result | None]]


async def apply_step(step: Step, result: Result) -> Result:
    returned = await step.process(result)
    if not isinstance(returned, Result):
        raise LensflowError(f"it returned {type(returned).__name__}. Return a Result.")
    return returned


class StepChain:
    """Lets frames overlap in stateless steps, and restores their order before the others."""

    def __init__(self, steps: Sequence[Step], *, paints: bool = True) -> None:
        self.steps, self.paints = steps, paints
        self.frames_ahead = sum(step.frames_ahead for step in steps)
        self._turns = {step: Sequencer() for step in steps if step.stateful or step.begins_in_order}
        self._previews = {step: Sequencer() for step in steps if step.frames_ahead}
        self._way_out = Sequencer()
        self._admitted, self._draining = 0, False

    def admit(self) -> int:
        """The next frame's ticket, with which it has to `run`."""
        self._admitted, self._draining = self._admitted + 1, False
        return self._admitted - 1

    def drain(self) -> None:
        """Stop holding frames back for later ones, until another is admitted."""
        self._draining = True
        for order in self._previews.values():
            order.wake()

    @asynccontextmanager
    async def run(self, ticket: int, frame: Frame, apply: Apply) -> AsyncIterator[Result | None]:
        """Run the steps, and give the result in the frames' order. `apply` must not raise."""
        result: Result | None = Result(frame=frame)
        for step in self.steps:
            if step.frames_ahead:
                await self._look_ahead(step, ticket, result, wait=frame.is_video_file)
            if order := self._turns.get(step):
                async with order.turn(ticket):
                    if step.stateful:
                        result = result and await apply(step, result)
            if not step.stateful:
                result = result and await apply(step, result)
        async with self._way_out.turn(ticket):
            yield result

    def finish(self, result: Result, fps: float | None = None, *, live: bool = False) -> Result:
        """The result with its latency, and with what outputs need to show it."""
        latency_ms = 1000 * (time.perf_counter() - result.frame.timing.decoded_at)
        paints = (result.display or self).paints  # a step may have drawn its own picture
        return replace(result, latency_ms=latency_ms, display=Display(paints, fps, live))

    async def _look_ahead(
        self, step: Step, ticket: int, result: Result | None, *, wait: bool
    ) -> None:
        """Show the step this frame, and hold it until the step has seen its `frames_ahead` more."""
        order = self._previews[step]
        async with order.turn(ticket):
            if result:
                step.look_ahead(result)
        if wait:
            await order.until(
                lambda: (
                    order.passed > ticket + step.frames_ahead
                    or (self._draining and order.passed == self._admitted)
                )
            )

    async def run_alone(self, frame: Frame) -> Result:
        """Run one frame with no other under way. Raises what a step raises."""
        faults: list[BaseException] = []

        async def apply(step: Step, result: Result) -> Result | None:
            try:
                return await apply_step(step, result)
            except (Exception, asyncio.CancelledError) as error:  # which has to take its turns too
                faults.append(error)
                return None

        ticket = self.admit()
        self.drain()
        async with self.run(ticket, frame, apply) as result:
            if result is None:
                raise faults[0]
            return self.finish(result)


class BlockingChain:
    """A StepChain on a loop of its own, for plain calls. It is closed when it is let go of."""

    def __init__(self, steps: Sequence[Step], *, paints: bool = True) -> None:
        self._chain, self._loop = StepChain(steps, paints=paints), BackgroundLoop()
        self.close = weakref.finalize(self, _release, steps, self._loop)

    def run(self, frame: Frame) -> Result:
        return self._loop.submit(self._chain.run_alone(frame)).result()


def _release(steps: Sequence[Step], loop: BackgroundLoop) -> None:
    loop.submit(close_steps(steps)).add_done_callback(lambda _: loop.close())
    loop.wait_closed()
