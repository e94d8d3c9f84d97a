"""The one way for a camera's events: their snapshots are saved, and then they are stored."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from lensflow.core.events import Event
from lensflow.core.records import Record
from lensflow.events.reader import EventReader
from lensflow.recording.library import MediaLibrary
from lensflow.storage.store import SiteStore
from lensflow.system.files import write_atomically
from lensflow.system.metrics import OutputMetrics

if TYPE_CHECKING:
    from lensflow.events.descriptions.describer import Describer

_POLL_SECONDS = 0.05


class EventDispatcher:
    """An EventSink. Whoever wants the events reads them from the store."""

    name = "events"

    def __init__(
        self,
        store: SiteStore,
        metrics: OutputMetrics,
        *,
        snapshots: MediaLibrary | None,
        on_snapshot: Callable[[Record, bytes], None] | None,
        readers: Sequence[EventReader],
        describer: Describer | None,
        links: Callable[[Record], Mapping[str, str]] | None,
    ) -> None:
        """One of the `readers` that is far behind holds up the cameras."""
        self._store, self._metrics = store, metrics
        self._snapshots, self._on_snapshot = snapshots, on_snapshot
        self._readers, self._describer = readers, describer
        self._links = links
        self._thread = ThreadPoolExecutor(1, "lensflow-events")

    async def open(self) -> None:
        if self._describer:
            self._describer.start(self.submit)

    def submit(self, events: Sequence[Event]) -> asyncio.Future[Any]:
        stored = asyncio.wrap_future(self._thread.submit(self._store_all, events))
        if self._describer:
            self._describer.offer(events)
        if any(reader.far_behind for reader in self._readers):
            return asyncio.ensure_future(self._wait_for_readers(stored))
        return asyncio.shield(stored)

    def end_objects(self, object_ids: Collection[str], reason: str) -> asyncio.Future[Any]:
        """End those of these objects that are still open after all that has been submitted."""
        ended = self._thread.submit(lambda: self._store.end_objects(object_ids, reason).result())
        return asyncio.shield(asyncio.wrap_future(ended))

    def hurry(self) -> None:
        """The user is waiting for the end, so `close` may wait for nothing optional."""
        if self._describer:
            self._describer.give_up()

    async def close(self) -> None:
        if self._describer:
            await self._describer.finish()
        await asyncio.shield(asyncio.wrap_future(self._thread.submit(lambda: None)))
        self._thread.shutdown(wait=False)

    async def _wait_for_readers(self, stored: asyncio.Future[None]) -> None:
        await asyncio.shield(stored)
        while any(reader.far_behind for reader in self._readers):
            await asyncio.sleep(_POLL_SECONDS)

    def _store_all(self, events: Sequence[Event]) -> None:
        records = []
        for event in events:
            try:
                records.append(self._record_of(event))
            except Exception as error:  # a step has put something odd into it
                self._metrics.add_failure(error)
        self._store.append(records).result()

    def _record_of(self, event: Event) -> Record:
        record = event.to_dict()
        if event.snapshot and self._snapshots:
            try:
                if self._on_snapshot:
                    self._on_snapshot(record, event.snapshot.jpeg())
                path = (
                    self._snapshots.prepare("snapshot", event.camera) / f"{event.snapshot.name}.jpg"
                )
                if not path.exists():  # several events may share one
                    write_atomically(path, event.snapshot.jpeg())
                self._snapshots.add("snapshot", path, "alert" if event.type == "alert" else "event")
                record["snapshot"] = str(path)
            except Exception as error:  # the event goes out without one
                self._snapshots.metrics_of("snapshot").add_failure(error)
        return (
            record | dict(self._links(record)) if self._links and event.type == "alert" else record
        )
