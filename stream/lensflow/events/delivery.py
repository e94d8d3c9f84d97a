"""The loop that delivers stored events to a consumer: in order, and each until it is taken."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import TypeAlias

from lensflow.core.errors import OutputClosedError, OutputError
from lensflow.storage.store import SiteStore
from lensflow.system.backoff import Backoff

Send: TypeAlias = Callable[[str], Awaitable[None]]  # one event, as JSON


class NotTakenError(OutputError):
    """Raised by a `Send`. The event is offered again after a back-off of at least `wait` s."""

    def __init__(self, cause: str, *, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Delivery:
    """One consumer's progress through the store. Belongs to the event loop."""

    def __init__(self, store: SiteStore, consumer: str, batch: int) -> None:
        """The store is told after each `batch` of events, so a crash repeats at most so many."""
        self.sent = 0
        self._store, self._consumer, self._batch = store, consumer, batch
        self._unacknowledged: int | None = None  # the sequence number of the latest event sent
        self._arrived, self._finishing = asyncio.Event(), asyncio.Event()
        store.subscribe(partial(asyncio.get_running_loop().call_soon_threadsafe, self._arrived.set))

    async def run(
        self, send: Send, *, longest_wait: float | None = None, lock: asyncio.Lock | None = None
    ) -> None:
        """Send events as they come, holding the `lock` for each batch, until after `finish`."""
        backoff = Backoff(longest_wait)
        while True:
            self._arrived.clear()
            finishing = self._finishing.is_set()
            try:
                async with lock or nullcontext():
                    sent_any = await self.send_batch(send)
            except NotTakenError as error:
                if finishing:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(max(backoff.next_wait(), error.wait)):
                        await self._finishing.wait()
                continue
            backoff.reset()
            if not sent_any:
                if finishing:
                    return
                await self._arrived.wait()

    async def send_batch(self, send: Send) -> bool:
        """Send the oldest events that wait, one at a time. Returns whether there were any."""
        events = await self._store.waiting(self._consumer, self._batch)
        try:
            for sequence, text in events:
                await send(text)
                self._unacknowledged, self.sent = sequence, self.sent + 1
        finally:
            self.acknowledge()
        return bool(events)

    def acknowledge(self) -> None:
        """Tell the store what has been sent."""
        if self._unacknowledged is not None:
            self._store.acknowledge(self._consumer, self._unacknowledged)
            self._unacknowledged = None

    def finish(self) -> None:
        """Let `run` return as soon as no event is left, or one is not taken."""
        self._finishing.set()
        self._arrived.set()


class EventOutput(ABC):
    """A consumer whose Delivery runs from `open` to `close`. Its `name` is that in the store."""

    batch = 100
    longest_wait: float | None = None  # seconds between two tries
    last_seconds = 0.0  # that `close` waits even when the time is up

    def __init__(self, name: str, store: SiteStore, *, hurried_seconds: float) -> None:
        self.name, self._store, self._hurried_seconds = name, store, hurried_seconds
        self._out_of_time = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @abstractmethod
    async def send(self, text: str) -> None:
        """Raises NotTakenError to be offered it again, or OutputClosedError to get no more."""

    @abstractmethod
    async def release(self, *, left: int, stuck: bool) -> None:
        """Free what it holds, and report the events `left`. If `stuck`, a `send` was cut off."""

    async def open(self) -> None:
        self._delivery = Delivery(self._store, self.name, self.batch)
        self._task = asyncio.create_task(self._run())

    def hurry(self) -> None:
        """The user is waiting for the end, so `close` may wait only a moment."""
        asyncio.get_running_loop().call_later(self._hurried_seconds, self._out_of_time.set)

    async def close(self) -> None:
        """Send what is left, as long as it is taken."""
        if self._task is None:
            return
        self._delivery.finish()
        deadline = asyncio.create_task(self._out_of_time.wait())
        await asyncio.wait([self._task, deadline], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([self._task], timeout=self.last_seconds)
        deadline.cancel()
        stuck = self._task.cancel()
        await asyncio.wait([self._task])
        await self._store.flush()
        await self.release(left=self._store.backlog(self.name), stuck=stuck)
        if not stuck:
            self._task.result()

    async def _run(self) -> None:
        with suppress(OutputClosedError):
            await self._delivery.run(self.send, longest_wait=self.longest_wait)
