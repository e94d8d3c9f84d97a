"""Takes the cameras' events to the store, after saving their snapshots."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lensflow.core.events import Event
from lensflow.events.reader import EventReader
from lensflow.recording.library import MediaLibrary
from lensflow.storage.open_objects import Selection
from lensflow.storage.store import SiteStore
from lensflow.system.files import write_atomically

if TYPE_CHECKING:
    from lensflow.events.descriptions.describer import Describer

_POLL_SECONDS = 0.05


class EventDispatcher:
    """An EventSink. Whoever wants the events reads them from the store."""

    name = "events"

    def __init__(
        self,
        store: SiteStore,
        *,
        snapshots: MediaLibrary | None,
        on_snapshot: Callable[[Event, bytes], None] | None,
        readers: Sequence[EventReader],
        describer: Describer | None,
        links: Callable[[Event], Mapping[str, str]] | None,
    ) -> None:
        """A reader that is far behind holds up the cameras. `links` gives an alert's URLs."""
        self._store, self._links = store, links
        self._snapshots, self._on_snapshot = snapshots, on_snapshot
        self._readers, self._describer = readers, describer
        self._thread = ThreadPoolExecutor(1, "lensflow-events")

    async def open(self) -> None:
        if self._describer:
            self._describer.start(self.submit)

    def submit(self, events: Sequence[Event]) -> asyncio.Future[Any]:
        if self._describer:
            events = self._describer.offer(events)
        stored = asyncio.wrap_future(self._thread.submit(self._store_all, events))
        if any(reader.far_behind for reader in self._readers):
            return asyncio.ensure_future(self._wait_for_readers(stored))
        return asyncio.shield(stored)

    def end_objects(self, reason: str, which: Selection) -> asyncio.Future[Any]:
        """End the selected objects that are still open after all that has been submitted."""
        ended = self._thread.submit(lambda: self._store.end_objects(reason, which).result())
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
        self._store.append([self._with_links(self._with_snapshot(e)) for e in events]).result()

    def _with_snapshot(self, event: Event) -> Event:
        if not (event.snapshot and self._snapshots):
            return event
        try:
            if self._on_snapshot:
                self._on_snapshot(event, event.snapshot.jpeg())
            path = self._snapshots.prepare("snapshot", event.camera) / f"{event.snapshot.name}.jpg"
            if not path.exists():  # several events may share one
                write_atomically(path, event.snapshot.jpeg())
            self._snapshots.add("snapshot", path, "alert" if event.type == "alert" else "event")
        except Exception as error:  # the event goes out without one
            self._snapshots.metrics_of("snapshot").add_failure(error)
            return event
        box = event.snapshot.box
        place = {"snapshot_box": [round(float(edge), 4) for edge in box]} if box else {}
        files = {**event.files, "snapshot": str(path)}
        return replace(event, details={**event.details, **place}, files=files)

    def _with_links(self, event: Event) -> Event:
        if self._links and (event.type == "alert" or "amends" in event.details):
            return replace(event, details={**event.details, **self._links(event)})
        return event
