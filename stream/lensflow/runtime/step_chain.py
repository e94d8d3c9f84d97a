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
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.result import Display, Result
from lensflow.core.step import Step, close_steps
from lensflow.runtime.background import BackgroundLoop
from lensflow.runtime.event_subjects import EventSubjects
from lensflow.system.functions import within
from lensflow.system.ordering import Sequencer
from lensflow.system.tunables import tunables

_LIVE_SECONDS = 0.35  # of a camera's video, by which a step looks ahead

# Runs one step on one result. None says that the frame has failed, and skips the later steps.
Apply: TypeAlias = Callable[[Step, Result], Awaitable[Result | None]]


async def apply_step(step: Step, result: Result) -> Result:
    returned = await step.process(result)
    if not isinstance(returned, Result):
        raise LensflowError(f"it returned {type(returned).__name__}. Return a Result.")
    return returned


def keeps_picture(step: Step) -> bool:
    """Whether the camera's main stream shows nothing that this step would have hidden."""
    return not (step.changes_picture or {"redaction", "backdrop"} & {*step.provides})


class _Preview(Step):
    """A step's `look_ahead`, so that it is timed, and fails a frame, as `process` does."""

    def __init__(self, step: Step) -> None:
        self.name, self._step = f"{step.name}-ahead", step

    async def process(self, result: Result) -> Result:
        await self._step.look_ahead(result)
        return result


class StepChain:
    """Lets frames overlap in stateless steps, and restores their order before the others."""

    def __init__(self, steps: Sequence[Step], *, paints: bool = True) -> None:
        self.steps, self.paints = steps, paints
        self.subjects = EventSubjects(steps)
        self.held = 0  # frames that only wait for later ones, and so take no request
        self.changed = asyncio.Event()  # is set when one more does
        hiding = [number for number, step in enumerate(steps) if "redaction" in step.provides]
        self._before_hiding = steps[: max(hiding, default=0)]
        self._previewed_until = 0.0  # media time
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
                result = await self._look_ahead(step, ticket, frame, result, apply)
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

    def events_of(self, step: Step, result: Result) -> Sequence[Event]:
        """The events that can go out after this step, with no snapshot that a later one hides."""
        events: Sequence[Event] = result.events
        if step in self._before_hiding or step.sees_a_hidden_room:
            events = [replace(event, snapshot=None) for event in events]
        return self.subjects.passing(step, events, result)

    async def _look_ahead(
        self, step: Step, ticket: int, frame: Frame, result: Result | None, apply: Apply
    ) -> Result | None:
        """Show the step this frame, and hold it until the step has seen its `frames_ahead` more."""
        order = self._previews[step]
        async with order.turn(ticket):
            result = result and await apply(_Preview(step), result)
            self._previewed_until = frame.media_time
        is_live = not frame.is_video_file

        def may_go() -> bool:
            is_late = is_live and self._previewed_until - frame.media_time >= _LIVE_SECONDS
            is_last = self._draining and order.passed == self._admitted
            return order.passed > ticket + step.frames_ahead or is_late or is_last or frame.is_still

        self.held += 1
        self.changed.set()
        await within(tunables().look_ahead_stall if is_live else None, order.until(may_go))
        self.held -= 1
        return result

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
