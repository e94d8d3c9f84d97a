"""Gives events their snapshots from the camera's main stream, while its frames go on."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.sources.main_stream import MainStream
from lensflow.system.tunables import tunables
from lensflow.vision.snapshots import Photograph


@dataclass(slots=True, eq=False)
class _Batch:
    events: Sequence[Event]
    is_ready: bool


class SharpSnapshots:
    """Holds one camera's events, in order, for no longer than `sharp_wait`. On the event loop."""

    def __init__(self, main: MainStream, send: Callable[[Sequence[Event]], None]) -> None:
        self._main, self._send = main, send
        self._batches: deque[_Batch] = deque()
        self._thread = ThreadPoolExecutor(1, "lensflow-snapshots")

    def submit(self, events: Sequence[Event], *, may_sharpen: bool) -> None:
        """A snapshot has one chance, which comes with the first event that has it."""
        jpegs = [event.snapshot.jpeg for event in events if event.snapshot]
        shots = [(each, each.claim()) for each in jpegs if isinstance(each, Photograph)]
        wanted = [(each, frame) for each, frame in shots if frame and may_sharpen]
        batch = _Batch(events, is_ready=not (wanted and self._main.is_worth_asking()))
        self._batches.append(batch)
        if batch.is_ready:
            self._release(batch)
            return
        loop = asyncio.get_running_loop()
        urgent = any(event.type in ("alert", "trigger") for event in events)
        loop.call_later(tunables().sharp_wait, self._release, batch)
        done = loop.run_in_executor(self._thread, self._sharpen, batch, wanted, urgent)
        done.add_done_callback(lambda _: self._release(batch))

    def close(self) -> None:
        """Send all that waits, with the snapshots that it has by now."""
        self._main.close()
        self._thread.shutdown(wait=False, cancel_futures=True)
        for batch in list(self._batches):
            self._release(batch)

    def _sharpen(
        self, batch: _Batch, wanted: Sequence[tuple[Photograph, Frame]], urgent: bool
    ) -> None:
        main, wait = self._main, tunables().sharp_wait
        for photograph, frame in sorted(wanted, key=lambda pair: pair[1].media_time):
            if batch.is_ready:
                return
            if picture := main.picture_at(frame, thrifty=not urgent, within=wait):
                with main.budget.spending():
                    photograph.retake(picture)

    def _release(self, batch: _Batch) -> None:
        batch.is_ready = True
        while self._batches and self._batches[0].is_ready:
            self._send(self._batches.popleft().events)
