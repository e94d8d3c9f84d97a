"""On a worker: holds results, events and log lines until the driver asks for them."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from lensflow.core.errors import without_secrets
from lensflow.core.events import Event
from lensflow.core.records import Record, data_field
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.system.monitor import SiteMonitor

_MOST_RESULTS = 2000
_MOST_LINES = 1000


class ResultUplink(Sink):
    """Holds records. While it is full, files wait and cameras drop."""

    name = "cluster"

    def __init__(self) -> None:
        self._records: list[Record] = []
        self._taken = asyncio.Event()

    async def send(self, result: Result) -> None:
        while len(self._records) >= _MOST_RESULTS:
            self._taken.clear()
            await self._taken.wait()
        self._records.append(result.to_dict())

    def take(self) -> list[Record]:
        records, self._records = self._records, []
        self._taken.set()
        return records


class EventUplink:
    """An EventSink, which turns snapshots into JPEGs on the way."""

    name = "events"

    def __init__(self, monitor: SiteMonitor, *, snapshots: bool) -> None:
        self.waiting = asyncio.Event()
        self._events: list[Event] = []
        self._monitor, self._snapshots = monitor, snapshots
        self._thread = ThreadPoolExecutor(1, "lensflow-uplink")  # one, to keep their order

    async def open(self) -> None: ...

    def submit(self, events: Sequence[Event]) -> asyncio.Future[Any]:
        packed = asyncio.wrap_future(self._thread.submit(lambda: [self._packed(e) for e in events]))
        packed.add_done_callback(self._add)
        return asyncio.shield(packed)

    async def close(self) -> None:
        await self.submit([])
        self._thread.shutdown(wait=False)

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        self.waiting.clear()
        return events

    def _add(self, packed: asyncio.Future[list[Event]]) -> None:
        self._events += packed.result()
        self.waiting.set()

    def _packed(self, event: Event) -> Event:
        """A picklable copy, with its snapshot as a JPEG in place of the frame."""
        snapshot = None
        try:
            if event.snapshot and self._snapshots:
                snapshot = replace(event.snapshot, jpeg=partial(bytes, event.snapshot.jpeg()))
        except Exception as error:
            self._monitor.output("snapshots").add_failure(error)
        if subject := event.subject:
            data = data_field(subject.data).get("data", {})  # the rest need not be picklable
            subject = replace(subject, segments=None, data=data)
        return replace(event, snapshot=snapshot, subject=subject)


class LogUplink(logging.Handler):
    """Takes the place of the worker's own log, which Ray would keep in files and show."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[tuple[int, str]] = deque(maxlen=_MOST_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append((record.levelno, without_secrets(self.format(record))))

    def take(self) -> list[tuple[int, str]]:
        return [self._lines.popleft() for _ in range(len(self._lines))]
