"""Delivers events to a function: a program's own, or one that writes a file."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from lensflow.core.errors import OutputClosedError, OutputError
from lensflow.core.records import Record
from lensflow.events.delivery import EventOutput, NotTakenError
from lensflow.storage.ledger import Consumer
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from lensflow.system.tunables import tunables

log = logging.getLogger("lensflow")

_FAR_BEHIND = 10_000  # events


class EventReader(EventOutput):
    """Calls its function on a thread of its own, so that it can stall alone."""

    last_seconds = 0.2

    def __init__(
        self,
        consumer: Consumer,
        store: SiteStore,
        metrics: OutputMetrics,
        on_gone: Callable[[], None],
    ) -> None:
        """`on_gone` is called if whoever reads the output has left."""
        super().__init__(consumer.name, store, hurried_seconds=tunables().event_readers)
        self.stuck = False  # its function had not returned when it was closed
        self._durable, self._metrics, self._on_gone = consumer.durable, metrics, on_gone
        self._thread = ThreadPoolExecutor(1, f"lensflow-{consumer.name}")
        self._refused = False  # the output did not take the latest event

    @property
    def far_behind(self) -> bool:
        reading = self._task is not None and not self._task.done() and not self._refused
        return reading and self._store.backlog(self.name) > _FAR_BEHIND

    async def skip_through(self, event_id: str) -> None:
        """Skip up to an event that an earlier run wrote, but was killed before it noted that."""
        for sequence, text in await self._store.waiting(self.name, self.batch):
            if json.loads(text)["id"] == event_id:
                self._store.acknowledge(self.name, sequence)

    def write_with(self, write: Callable[[Record], object], *, retry: bool = False) -> None:
        """Call it before `open`. With `retry`, an event is offered again after an OutputError."""
        self._write, self._retries = write, retry

    async def send(self, text: str) -> None:
        try:
            await asyncio.wrap_future(self._thread.submit(self._call, text))
        except OutputClosedError:
            self._on_gone()
            raise

    async def release(self, *, left: int, stuck: bool) -> None:
        self.stuck = stuck
        self._thread.shutdown(wait=False)
        if left and (stuck or self._refused):
            self._metrics.failed += left
            kept = self._durable and self._store.path
            fate = "They wait for the next run" if kept else "They are lost"
            cause = "their reader has stalled" if stuck else "their file cannot be written"
            log.error("%d events were not taken, since %s. %s.", left, cause, fate)

    def _call(self, text: str) -> None:
        self._refused = False
        try:
            self._write(json.loads(text))
        except OutputClosedError:
            raise
        except Exception as error:
            self._metrics.add_failure(error)
            if self._retries and isinstance(error, OutputError):
                self._refused = True
                raise NotTakenError(str(error)) from None
