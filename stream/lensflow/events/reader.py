"""Hands the store's events to a file or a function, in order."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from lensflow.core.errors import OutputClosedError, OutputError
from lensflow.core.records import Record
from lensflow.storage.ledger import Consumer
from lensflow.storage.store import SiteStore
from lensflow.system.backoff import Backoff
from lensflow.system.metrics import OutputMetrics

log = logging.getLogger("lensflow")

_EVENTS_AT_ONCE = 100
_FAR_BEHIND = 10_000  # events
_HURRIED_SECONDS, _LAST_SECONDS = 2.8, 0.2  # from a signal; and in any case from the last event


class EventReader:
    """One consumer of the store. It has a thread of its own, so that it can stall alone."""

    def __init__(
        self,
        consumer: Consumer,
        store: SiteStore,
        metrics: OutputMetrics,
        on_gone: Callable[[], None],
    ) -> None:
        """`on_gone` is called if whoever reads the output has left."""
        self._consumer, self._store, self._metrics = consumer, store, metrics
        self._on_gone = on_gone
        self._thread = ThreadPoolExecutor(1, f"lensflow-{consumer.name}")
        self._arrived, self._out_of_time = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._written = 0  # the latest event's sequence number
        self._closing = asyncio.Event()
        self._given_up = self._retries = False
        self._refused = False  # the output did not take the latest event

    @property
    def far_behind(self) -> bool:
        reading = self._task is not None and not self._task.done() and not self._refused
        return reading and self._store.backlog(self._consumer.name) > _FAR_BEHIND

    async def skip_through(self, event_id: str) -> None:
        """An earlier run wrote this event, and may have been killed before it could note that."""
        for sequence, text in await self._store.waiting(self._consumer.name, _EVENTS_AT_ONCE):
            if json.loads(text)["id"] == event_id:
                await asyncio.wrap_future(self._store.acknowledge(self._consumer.name, sequence))

    def start(self, write: Callable[[Record], object], *, retry: bool = False) -> None:
        """With `retry`, an event for which `write` raises OutputError is offered again."""
        loop, self._retries = asyncio.get_running_loop(), retry

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._arrived.set)

        self._store.subscribe(wake)
        self._task = asyncio.create_task(self._run(write))

    def hurry(self) -> None:
        """The user is waiting for the end, so `close` may wait only a moment."""
        asyncio.get_running_loop().call_later(_HURRIED_SECONDS, self._out_of_time.set)

    async def close(self) -> bool:
        """Hand over what is left. Returns False if the reader is stuck, which is counted."""
        if self._task is None:
            return True
        self._closing.set()
        self._arrived.set()
        deadline = asyncio.create_task(self._out_of_time.wait())
        await asyncio.wait([self._task, deadline], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([self._task], timeout=_LAST_SECONDS)
        deadline.cancel()
        self._thread.shutdown(wait=False)
        stuck = self._task.cancel()
        if not (stuck or self._refused):
            return True
        self._given_up = True
        await asyncio.wrap_future(self._store.acknowledge(self._consumer.name, self._written))
        if left := self._store.backlog(self._consumer.name):
            self._metrics.failed += left
            kept = self._consumer.durable and self._store.path
            fate = "They wait for the next run" if kept else "They are lost"
            cause = "their reader has stalled" if stuck else "their file cannot be written"
            log.error("%d events were not taken, since %s. %s.", left, cause, fate)
        return not stuck

    async def _run(self, write: Callable[[Record], object]) -> None:
        backoff = Backoff()
        while True:
            self._arrived.clear()
            closing = self._closing.is_set()
            if events := await self._store.waiting(self._consumer.name, _EVENTS_AT_ONCE):
                still_there = await asyncio.wrap_future(
                    self._thread.submit(self._write_all, write, events)
                )
                self._store.acknowledge(self._consumer.name, self._written)
                if not still_there:
                    self._on_gone()
                    return
                if not self._refused:
                    backoff.reset()
                elif closing:
                    return
                else:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._closing.wait(), backoff.next_wait())
            elif closing:
                return
            else:
                await self._arrived.wait()

    def _write_all(
        self, write: Callable[[Record], object], events: Sequence[tuple[int, str]]
    ) -> bool:
        for sequence, text in events:
            if self._given_up:
                break
            try:
                write(json.loads(text))
            except OutputClosedError:
                return False
            except Exception as error:
                self._metrics.add_failure(error)
                if self._retries and isinstance(error, OutputError):
                    self._refused = True
                    break
            self._written, self._refused = sequence, False
        return True
