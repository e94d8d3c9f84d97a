"""A site's one store, for its events and whatever else outlasts a run."""

from __future__ import annotations

import asyncio
import logging
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import tzinfo
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from lensflow.core.control import Switch
from lensflow.core.errors import OutputError
from lensflow.core.events import PRESENCE, Event
from lensflow.core.records import Record
from lensflow.storage import counts, first_release
from lensflow.storage.database import Database, NoRoomError, check_pages, connect, is_damage
from lensflow.storage.erasing import Eraser
from lensflow.storage.folders import Cameras, renames
from lensflow.storage.identity import (
    Claim,
    SiteIdentity,
    claim_site,
    warn_of_orphans,
    warn_of_waiting,
)
from lensflow.storage.ledger import Consumer, Ledger
from lensflow.storage.open_objects import OpenObjects, Selection
from lensflow.storage.retention_clock import RetentionClock
from lensflow.storage.search import Query, search
from lensflow.storage.sections import (
    LINE_TOTALS,
    MASKS,
    MESSAGES,
    MQTT,
    RUN,
    SECTION_OF_SWITCH,
    TOTALS,
    WEBHOOK,
)
from lensflow.storage.set_aside import SetAside, take_request
from lensflow.system.metrics import OutputMetrics
from lensflow.system.tunables import tunables
from lensflow.vision.areas import Polygons

log = logging.getLogger("lensflow")

T = TypeVar("T")

_RETRY_SECONDS = 5  # for saving what a full disk has refused, when nothing else happens
USUAL_DAYS = 30.0
_TURNS_BETWEEN_EXPIRIES = 12
# While any object is open, the time is noted, so that a next run knows when this one ended.
_HEARTBEAT_SECONDS, _PARKED_HEARTBEAT_SECONDS = 1, 60
_READERS = 3
_READ_SECONDS = 10  # for which a search waits on a lock
_ROOM_FOR_A_STORE = 1 << 20  # bytes


class SiteStore:
    """A site's events, open objects and state.

    It writes on a thread of its own, in the order in which it is asked. Searches have others.
    Any thread may call, between `open` and `close`. Without an identity, it is kept in memory.
    """

    name = "outbox"  # in the statistics

    def __init__(
        self,
        state_dir: Path,
        identity: SiteIdentity | None,
        consumers: Sequence[Consumer],
        metrics: OutputMetrics,
        *,
        days: float | None = None,
    ) -> None:
        """Delivered events are kept for so many `days`, or else for as long as was last said."""
        self.claim: Claim | None = None
        self.is_known: Callable[[str], bool] = lambda _: False  # whether a name has examples
        self.changes = 0  # how many `change` has made
        self._days = days
        self._clock: RetentionClock | None = None
        self.path: Path | None = None
        self._state_dir, self._identity = state_dir, identity
        self._consumers, self._metrics = consumers, metrics
        self._subscribers: list[Callable[[], object]] = []
        self._resources = ExitStack()
        self._thread = ThreadPoolExecutor(1, "lensflow-store")
        self._readers = ThreadPoolExecutor(_READERS, "lensflow-search")
        self._retrying: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """Take the site's file, and end the objects that a crash left open, unless parked."""
        await self._run(self._open)
        self._retrying = asyncio.create_task(self._retry())

    async def close(self) -> None:
        if self._retrying:
            self._retrying.cancel()
        self._readers.shutdown(wait=False, cancel_futures=True)
        closed = self._run(self._resources.close)
        self._thread.shutdown(wait=False)
        await closed
        if self._retrying and self.path and (left := self.backlog(self.outbox)):
            log.warning("%d events wait in %s, for the next run to deliver.", left, self.path)

    @property
    def outbox(self) -> str:
        """The name of the broker's consumer."""
        return next((each.name for each in self._consumers if each.name.startswith(MQTT)), MQTT)

    async def set_consumers(self, consumers: Sequence[Consumer]) -> None:
        self._consumers = consumers
        await self._run(lambda: self._ledger.set_consumers(consumers))

    def subscribe(self, callback: Callable[[], object]) -> None:
        """Call back, on the store's thread, whenever events have been stored."""
        self._subscribers.append(callback)

    async def flush(self) -> None:
        """Wait until all that has been asked of it is done."""
        await self._run(lambda: None)

    async def save(self) -> None:
        """As `flush`, and write the watched time too, which is otherwise put off."""
        await self._run(self._ledger.save)

    def append(self, events: Sequence[Event]) -> Future[None]:
        """Write the events, as records, for every consumer that wants them."""
        notes = [event for event in events if event.type == PRESENCE]
        real = [event for event in events if event.type != PRESENCE]
        looks = {e.visit_id: e.subject.signature for e in real if e.subject and e.subject.signature}
        return self._thread.submit(lambda: self._append(list(self._records_of(real)), notes, looks))

    def end_objects(self, reason: str, which: Selection) -> Future[None]:
        """Give an `end` to each of the selected objects."""
        return self._thread.submit(lambda: self._append(list(self.objects.endings(reason, which))))

    @property
    def objects(self) -> OpenObjects:
        """The objects that are open, to be read only."""
        return self._ledger.objects

    async def waiting(self, consumer: str, most: int, after: int = 0) -> list[tuple[int, str]]:
        """A consumer's oldest events `after` that one, as JSON, with their sequence numbers."""
        return await self._run(lambda: self._ledger.waiting(consumer, most, after))

    @property
    def last_sequence(self) -> int:
        return self._ledger.last_sequence

    def release(self, consumer: str, sequences: Sequence[int]) -> Future[None]:
        """The consumer is done with these events, though earlier ones may still wait."""
        return self._thread.submit(self._ledger.release, consumer, sequences)

    def set_aside(self, consumer: str, sequence: int, text: str, error: str) -> Future[None]:
        """Keep an event that the consumer refuses, and why."""
        return self._thread.submit(self._set_aside.add, consumer, sequence, text, error)

    def set_aside_for(self, consumer: str | None) -> dict[str, Record]:
        return self._set_aside.of(consumer)

    def forget_set_aside(self, consumer: str, text: str) -> Future[None]:
        return self._thread.submit(self._set_aside.remove, consumer, text)

    def resend(self) -> Future[int]:
        """Have every event that was set aside sent again. Gives their number."""
        return self._thread.submit(self._resend)

    async def due_again(self, consumer: str, most: int) -> list[tuple[int, str]]:
        """As `waiting`, of the events that `resend` has marked."""
        return await self._run(lambda: self._set_aside.due(consumer, most))

    def acknowledge(self, consumer: str, sequence: int) -> Future[None]:
        """The consumer is done with that event, and with all before it."""
        return self._thread.submit(self._ledger.acknowledge, consumer, sequence)

    def backlog(self, consumer: str) -> int:
        return self._ledger.backlog(consumer)

    async def latest(self, query: Query, limit: int, offset: int = 0) -> list[Record]:
        """Events, newest first."""
        unsaved = self._ledger.unsaved(query)
        found, skipped = unsaved[offset : offset + limit], max(offset - len(unsaved), 0)
        saved = await self.read(lambda db: search(db, query, limit - len(found), skipped))
        listed = {event["id"] for event in found}  # which may have been saved meanwhile
        return found + [event for event in saved if event.get("id") not in listed]

    async def counts(
        self,
        query: Query,
        by: counts.Period,
        zone: tzinfo,
        form: Callable[[Iterator[Record]], Iterator[T]],
    ) -> AsyncIterator[T]:
        """Rows of counts, as the pieces that `form` makes. Each is read only when it is wanted."""
        await self.save()
        stays = self.objects.stays(time.time())

        def pieces(db: sqlite3.Connection) -> Iterator[T]:
            return form(counts.rows(db, query, by, zone, stays))

        if self.path is None:
            for whole in await self.read(lambda db: list(pieces(db))):
                yield whole
            return
        # It is closed when it is dropped: a thread may still be using it when a viewer leaves.
        remaining = pieces(connect(self.path, timeout=_READ_SECONDS))
        while (piece := await self._search(lambda: next(remaining, None))) is not None:
            yield piece

    async def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Run a query on a connection of its own. Raises OutputError."""
        if (path := self.path) is None:
            return await self._run(lambda: self._database.read(query))

        def read() -> T:
            with closing(connect(path, timeout=_READ_SECONDS)) as db:
                return query(db)

        return await self._search(read, again=True)

    async def change(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do a brief write on the store's thread, in one transaction. Raises OutputError."""

        def write(db: sqlite3.Connection) -> list[T]:
            with db:
                return [work(db)]

        done = await self._run(lambda: None if self._ledger.paused else self._ledger.read(write))
        if not done:
            raise OutputError("The site's database takes no changes just now. Try again.")
        self.changes += 1
        return done[0]

    @property
    def days(self) -> float:
        """The days for which events are kept."""
        return self.get(RUN, "event_days", USUAL_DAYS)

    async def follow_renames(self, cameras: Cameras) -> None:
        """Tell it the site's cameras. One that has only a new name keeps its history."""

        def follow() -> None:
            for old, new in renames(self.get(RUN, "cameras", cameras), cameras).items():
                self._ledger.rename_camera(old, new)
                log.info("%s is now %s, which takes over its history and its files.", old, new)
            self._ledger.set(RUN, {"cameras": cameras})

        await self._run(follow)

    async def note_mask(self, camera: str, areas: Polygons, rotate: int) -> bool:
        """Whether it has a new area. If so, the events so far are sent without their pictures."""
        return await self._run(lambda: self._ledger.note_mask(camera, areas, rotate))

    def mask_ids(self) -> dict[str, str]:
        """For each camera that has had a privacy mask, what changes when an area is added."""
        return {camera: mask["id"] for camera, mask in self._ledger.section(MASKS).items()}

    def totals(self, camera: str, kind: str) -> dict[tuple[str, ...], float]:
        """`crossings` by line, direction and label; or `visits` or `dwell` by zone and label."""
        parts = 3 if kind == "crossings" else 2
        stored = self.get(TOTALS, camera, dict[str, float]()).items()
        split = ((key.split("/", parts), total) for key, total in stored)
        return {tuple(key[1:]): total for key, total in split if key[0] == kind}

    def get(self, section: str, key: str, default: T) -> T:
        """A stored value, which must not be changed."""
        return self._ledger.get(section, key, default)

    def set(self, section: str, values: Mapping[str, Any]) -> Future[None]:
        return self._thread.submit(self._ledger.set, section, values)

    def line_totals(self, camera: str) -> dict[tuple[str, str], int]:
        """Crossings so far, by line and direction."""
        stored = self.get(LINE_TOTALS, camera, dict[str, int]()).items()
        return {(way.partition("/")[0], way.partition("/")[2]): total for way, total in stored}

    def switches(self) -> dict[str, dict[Switch, bool]]:
        """By camera, the switches that have ever been set."""
        found: dict[str, dict[Switch, bool]] = {}
        for switch, section in SECTION_OF_SWITCH.items():
            for camera, on in self._ledger.section(section).items():
                found.setdefault(camera, {})[switch] = on
        return found

    def _run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.shield(asyncio.wrap_future(self._thread.submit(work)))

    async def _search(self, work: Callable[[], T], *, again: bool = False) -> T:
        """Do work on a reader's thread. Damage is repaired, and the work may be tried `again`."""
        try:
            return await asyncio.wrap_future(self._readers.submit(work))
        except sqlite3.Error as error:
            if is_damage(error):
                await self._run(lambda: self._ledger.read(check_pages))
                if again:
                    return await self._search(work)
            raise OutputError(f"Cannot read {self.path}: {error}. Try again.") from None

    def _open(self) -> None:
        identity, earlier = self._identity, []
        if identity:
            earlier = first_release.earlier_files(self._state_dir, identity)
            database = self._open_file(identity, established=bool(earlier))
        else:
            database = Database(None)
        self.path, self._database = database.path, database
        if self.path:
            self._clock = RetentionClock(self.path.with_suffix(".clock"))
            self._resources.callback(self._clock.save)
        now = self._clock.now if self._clock else time.time
        self._ledger = Ledger(database, self._consumers, self._metrics, now)
        self._resources.callback(self._ledger.close)
        self._set_aside = SetAside(self._ledger)
        self.eraser = Eraser(
            self._ledger, self.path, lambda work: self._thread.submit(work).result(), self.is_known
        )
        self._resources.callback(self.eraser.close)
        self._obey_a_request()
        if self._days:
            self._ledger.set(RUN, {"event_days": self._days})
        if self.path and earlier:
            first_release.import_files(earlier, self._ledger, self.outbox)
        elif earlier:
            first_release.read_state(earlier, self._ledger)
        if self.path and identity and identity.broker:
            first_release.warn_of_old_outboxes(self._state_dir)
            warn_of_orphans(self.path)
            for name, waiting in self._ledger.backlogs().items():
                if name.startswith(MQTT) and name != self.outbox:
                    warn_of_waiting(self.path, waiting)
        self._resources.callback(self._note_the_time)
        seen_at = self.get(RUN, "seen_at", 0.0)
        self._append(list(self.objects.endings("crash", lambda _, parked: not parked, at=seen_at)))
        if time.time() - seen_at > tunables().parked_break + _PARKED_HEARTBEAT_SECONDS:
            self._append(list(self.objects.endings("stream_ended", at=seen_at)))

    def _note_the_time(self, unless_within: float = 0) -> None:
        since = abs(time.time() - self.get(RUN, "seen_at", 0.0))
        if since > unless_within and self.objects.entries:
            self._ledger.set(RUN, {"seen_at": time.time()})

    def _open_file(self, identity: SiteIdentity, *, established: bool) -> Database:
        try:
            self.claim = claim = claim_site(self._state_dir, identity, established=established)
            if claim.lock:
                self._resources.callback(claim.lock.release)
                return Database(claim.path)
            log.debug("Another copy of this site has its store, so this one's is in memory.")
        except OutputError as error:
            is_full = isinstance(error, NoRoomError) or _is_full(self._state_dir)
            if (identity.broker or identity.name) and not is_full:
                raise
            log.warning("%s Until then, nothing about events outlasts this run.", error)
        return Database(None)

    def _records_of(self, events: Sequence[Event]) -> Iterator[Record]:
        for event in events:
            try:
                yield event.to_dict()
            except Exception as error:  # a step has put something odd into it
                self._metrics.add_failure(error)

    def _append(
        self,
        events: Sequence[Record],
        notes: Sequence[Event] = (),
        signatures: Mapping[str, bytes] | None = None,
    ) -> None:
        if events or notes:
            lost = self.objects.lost.copy()
            self._ledger.append([*map(self.eraser.cleaned, events)], notes, signatures)
            if any("stationary" in event for event in events):
                self._note_the_time(_PARKED_HEARTBEAT_SECONDS)
            if events or lost != self.objects.lost:
                self._announce()

    def _announce(self) -> None:
        for subscriber in self._subscribers:
            with suppress(RuntimeError):  # the event loop that it wakes has closed
                subscriber()

    def _resend(self) -> int:
        marked = sum(self._set_aside.resend(each.name) for each in self._consumers)
        self._announce()
        return marked

    def _obey_a_request(self) -> None:
        self.eraser.obey_requests()
        if self.path and take_request(self.path):
            self._resend()

    def _expire(self) -> bool:
        if self._clock is None:
            return False
        before = self._clock.surely_past() - 86_400 * self.days
        for name in self._ledger.backlogs().keys() - {each.name for each in self._consumers}:
            if name.startswith((WEBHOOK, MESSAGES)):  # which has been removed, or is not this run's
                self._ledger.give_up(name, before)
        self._set_aside.expire(before)
        return self._ledger.expire(before)

    async def _retry(self) -> None:
        for turn in count():
            await asyncio.sleep(_RETRY_SECONDS)
            while turn % _TURNS_BETWEEN_EXPIRIES == 0 and await self._run(self._expire):
                pass
            await self._run(self._ledger.tend)
            await self._run(self._obey_a_request)
            if not self._ledger.is_saved:
                await self._run(self._ledger.save)
            period = _PARKED_HEARTBEAT_SECONDS if self.objects.all_parked else _HEARTBEAT_SECONDS
            await self._run(partial(self._note_the_time, period))


def _is_full(folder: Path) -> bool:
    return folder.is_dir() and shutil.disk_usage(folder).free < _ROOM_FOR_A_STORE
