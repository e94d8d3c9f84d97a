"""The one way out for events: snapshot, then outbox, and only then file and callback."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from lensflow.core.errors import OutputClosedError
from lensflow.core.events import Event, Record, Snapshot
from lensflow.core.files import prepare_folder, write_atomically
from lensflow.core.statistics import Statistics
from lensflow.sinks.json_lines import JsonLines
from lensflow.storage.media_store import MediaStore

if TYPE_CHECKING:
    from lensflow.sinks.descriptions.describer import Describer

_UNTOLD_BATCHES = 10_000


class Keeper(Protocol):
    """Stores events until they are delivered. Its methods block."""

    def keep(self, events: Sequence[tuple[Record, bytes | None]]) -> None: ...

    def left_open(self) -> list[Record]:
        """The events that close what an earlier run could not."""


class EventDispatcher:
    """Readers have a thread apart from the keeper's, so that a slow one puts no event at risk."""

    name = "events"

    def __init__(
        self,
        statistics: Statistics,
        *,
        state_dir: Path,
        snapshot_megabytes: float,
        keeper: Keeper | None = None,
        file: Path | None = None,
        keep_earlier: bool = False,
        readers: Sequence[Callable[[Record], object]] = (),
        describer: Describer | None = None,
    ) -> None:
        self._statistics = statistics
        self._state_dir, self._megabytes = state_dir, snapshot_megabytes
        self._keeper, self._path, self._readers = keeper, file, readers
        self._keep_earlier = keep_earlier
        self._describer = describer
        self._snapshots: MediaStore | None = None
        self._file: JsonLines | None = None
        self.reader_gone = False
        self._untold: deque[Future[None]] = deque()
        self._keeping = ThreadPoolExecutor(1, "lensflow-keep")
        self._telling = ThreadPoolExecutor(1, "lensflow-tell")

    async def open(self) -> None:
        await asyncio.wrap_future(self._keeping.submit(self._start))
        if self._describer:
            self._describer.start(self.submit)

    def submit(self, events: Sequence[Event]) -> asyncio.Future[Any]:
        kept = self._keeping.submit(lambda: self._keep([self._illustrate(e) for e in events]))
        told = self._telling.submit(lambda: self._tell(kept.result()))
        if self._describer:
            self._describer.offer(events)
        # A slow reader holds up the cameras only when it is far behind.
        self._untold.append(told)
        while self._untold and self._untold[0].done():
            self._untold.popleft()
        awaited = told if len(self._untold) > _UNTOLD_BATCHES else kept
        return asyncio.shield(asyncio.wrap_future(awaited))

    def hurry(self) -> None:
        if self._describer:
            self._describer.give_up()

    async def close(self) -> None:
        if self._describer:
            await self._describer.finish()
        closed = self._telling.submit(self._file.close if self._file else lambda: None)
        for thread in (self._keeping, self._telling):
            thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closed))

    def _start(self) -> None:
        if self._megabytes:
            metrics = self._statistics.output("snapshots")
            self._snapshots = MediaStore(
                self._state_dir, "snapshot", metrics, megabytes=self._megabytes
            )
        if self._path:
            self._file = JsonLines(self._path, keep_earlier=self._keep_earlier)
        if self._keeper:
            self._tell(self._keep([(record, None) for record in self._keeper.left_open()]))

    def _illustrate(self, event: Event) -> tuple[Record, bytes | None]:
        record, jpeg = event.to_dict(), None
        with self._counting_failures("snapshots"):  # the event goes out without one
            if event.snapshot and self._snapshots:
                jpeg = event.snapshot.jpeg()
                record["snapshot"] = str(_save(event.snapshot, event.camera, self._snapshots))
        return record, jpeg

    def _keep(self, events: Sequence[tuple[Record, bytes | None]]) -> list[Record]:
        if self._keeper and events:
            with self._counting_failures("outbox"):
                self._keeper.keep(events)
        return [record for record, _ in events]

    def _tell(self, records: Sequence[Record]) -> None:
        readers = [self._file.write, *self._readers] if self._file else self._readers
        try:
            for record in records:
                for reader in readers:
                    with self._counting_failures(self.name):
                        reader(dict(record))
        except OutputClosedError:
            self.reader_gone = True

    @contextmanager
    def _counting_failures(self, output: str) -> Iterator[None]:
        try:
            yield
        except OutputClosedError:
            raise
        except Exception as error:
            self._statistics.output(output).add_failure(error)


def _save(snapshot: Snapshot, camera: str, shelf: MediaStore) -> Path:
    path = shelf.place(camera, snapshot.name)
    if not shelf.renew(path):
        jpeg = snapshot.jpeg()
        shelf.make_room(len(jpeg))
        if not path.parent.is_dir():
            prepare_folder(path.parent)
        write_atomically(path, jpeg)
        shelf.add(path, len(jpeg))
    return path
