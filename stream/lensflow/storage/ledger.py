"""A site's events and state: in memory as they are now, and on disk as soon as may be."""

from __future__ import annotations

import json
import logging
import math
import sqlite3
import time
from bisect import bisect
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from typing import Any, TypeVar

from lensflow.core.errors import OutputError
from lensflow.core.events import Event, unique_id
from lensflow.core.records import Record, json_safe
from lensflow.storage.database import Database, StateKey, Transaction, is_damage
from lensflow.storage.end_notes import EndNotes
from lensflow.storage.open_objects import OpenObjects
from lensflow.storage.search import Query
from lensflow.storage.sections import (
    LABELS,
    LINE_TOTALS,
    MASKS,
    MESSAGES,
    MQTT,
    OBJECTS,
    RUN,
    SECTION_OF_SWITCH,
    SENSORS,
    TOTALS,
    VIDEOS,
    misshapen_keys,
)
from lensflow.storage.watching import Watching, fingerprint
from lensflow.system.metrics import OutputMetrics
from lensflow.system.throttled_log import ThrottledLog
from lensflow.vision.areas import Polygons, outlines

log = logging.getLogger("lensflow")

T = TypeVar("T")

_MOST_UNSAVED = 1000  # delivered events that are kept in memory while the disk takes none
_WATCHING_SECONDS = 60  # between writes for nothing but the watched time
_EVENTS_AT_ONCE = 100  # in one transaction


@dataclass(frozen=True, slots=True)
class Consumer:
    """A reader of events, which acknowledges them in order."""

    name: str
    durable: bool  # what it has not acknowledged waits for its next run
    limit: float = math.inf  # beyond this many waiting, the oldest are given up
    wants: Callable[[Record], bool] = lambda _: True


class Ledger:
    """The store's events, consumers' queues and state, which it writes to a Database.

    It belongs to the store's thread. Others may only `get`, and read `objects` and `backlog`.
    While the disk takes no events, they wait in memory and are delivered from there. Switches,
    totals and the ends of objects are still saved then, since those need no more room.
    """

    def __init__(
        self,
        database: Database,
        consumers: Sequence[Consumer],
        metrics: OutputMetrics,
        clock: Callable[[], float] = time.time,
        *,
        retry_seconds: float = 1,
    ) -> None:
        """Events age by the `clock`. A disk that refuses them is tried after `retry_seconds`."""
        self._retry_seconds = retry_seconds
        self._clock, self._end_notes = clock, EndNotes(database.path)
        self._database, self._consumers, self._metrics = database, consumers, metrics
        self._evictions = ThrottledLog("outbox", logging.WARNING)
        self._state = database.state()
        misshapen = {key: self._state.pop(key) for key in misshapen_keys(self._state)}
        stored = {k[1]: self._state.pop(k) for k in list(self._state) if k[0] == OBJECTS}
        stored = self._end_notes.applied_to(stored)
        self.objects = OpenObjects(stored)
        # As of the events that are saved or delivered. A next run must know of no others.
        self._settled_objects = OpenObjects(stored)
        self._last = database.last_sequence()
        self._queues: defaultdict[str, deque[int]] = defaultdict(deque)
        for sequence, name in database.pending():
            self._queues[name].append(sequence)
        self._positions: defaultdict[str, int] = defaultdict(int)  # the last that each is done with
        self._saved_positions: defaultdict[str, int] = defaultdict(int)
        self._unsaved: OrderedDict[int, tuple[Record, Collection[str]]] = OrderedDict()
        self._signatures: dict[int, bytes] = {}  # of the objects of unsaved events
        self._unsaved_state: dict[StateKey, Any] = {
            (OBJECTS, subject): entry for subject, entry in stored.items() if "ended_for" in entry
        }
        self._unsettled: deque[tuple[int, Record]] = deque()
        self._released: list[tuple[int, str]] = []  # out of turn, and not yet saved
        self._watching, self._watching_saved_at = Watching(), time.monotonic()
        self._paths: dict[str, str | None] = {}  # of the video that each camera reads
        self._in_totals: dict[str, float] = {}  # the media time that an earlier run of it reached
        self._retry_at = -math.inf
        self.paused = False  # while another connection writes the file anew, all waits in memory
        for consumer in consumers:
            if not consumer.durable:
                self._advance(consumer.name, self._last)
        if misshapen:
            self._unsaved_state = dict.fromkeys(misshapen)
            self._commit(0, [("state", json.dumps(value)) for value in misshapen.values()])
            message = "%s: %d unreadable rows are moved to 'set_aside'."
            log.error(message, database.path, len(misshapen))

    def get(self, section: str, key: str, default: T) -> T:
        """A value, which must not be changed."""
        value: T = self._state.get((section, key), default)
        return value

    def set_consumers(self, consumers: Sequence[Consumer]) -> None:
        """Those that are new get the events from here on, after any that have waited for them.

        What waits for a broker goes to the one that takes its place.
        """
        before, self._consumers = self._consumers, consumers
        for old, new in product(before, consumers):
            kinds = {each.name.partition(" ")[0] for each in (old, new)}
            if old.name != new.name and kinds in ({MQTT}, {MESSAGES}):
                self._hand_over(old.name, new.name)

    def _hand_over(self, old: str, new: str) -> None:
        def move(db: sqlite3.Connection) -> bool:
            with db:
                sql = "UPDATE OR REPLACE pending SET consumer = ? WHERE consumer = ?"
                return bool(db.execute(sql, (new, old)))

        self.save(now=True)
        if self.is_saved and self.read(move):  # or else they go on waiting for the old one
            self._queues[new] = deque(sorted({*self._queues[new], *self._queues.pop(old, ())}))
            self._positions[new] = self._saved_positions[new] = 0

    def section(self, section: str) -> dict[str, Any]:
        return {key: value for (own, key), value in self._state.copy().items() if own == section}

    def backlog(self, consumer: str) -> int:
        return len(self._queues.get(consumer, ()))

    def backlogs(self) -> dict[str, int]:
        """How many events wait for each consumer that has any, be it in this run or not."""
        return {name: len(queue) for name, queue in self._queues.items() if queue}

    @property
    def last_sequence(self) -> int:
        return self._last

    @property
    def is_saved(self) -> bool:
        return not (self.paused or self._unsaved or self._unsaved_state or self._released)

    def set(self, section: str, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            self._set(section, key, json_safe(value))
        self.save()

    def append(
        self,
        events: Iterable[Record],
        notes: Sequence[Event] = (),
        signatures: Mapping[str, bytes] | None = None,
    ) -> None:
        """Add events for every consumer. They are on disk when this returns, if it takes them.

        The cameras' `notes` of the same moment are saved with them, or else within a minute.
        So are their objects' `signatures`, by id, which no consumer is given.
        """
        for note in notes:
            self._follow_video(note.camera, note.details["video"])
        last = self._last
        for event in map(json_safe, events):
            told = self.objects.ended_for(event["object_id"])
            self._add(
                event, [c.name for c in self._consumers if c.name not in told and c.wants(event)]
            )
            if signatures and (signature := signatures.get(event["object_id"])):
                self._signatures[self._last] = signature
            self._count(event)
            self.objects.update(self.objects.changes_for([event]))
            self._unsettled.append((self._last, event))
        for note in notes:
            self._note_presence(note)
        self._evict()
        if self._last > last or time.monotonic() > self._watching_saved_at + _WATCHING_SECONDS:
            self.save()

    def adopt(
        self,
        events: Iterable[tuple[Record, Collection[str]]],
        objects: Mapping[str, Record],
        state: Mapping[StateKey, Any],
        set_aside: Sequence[tuple[str, str]],
    ) -> bool:
        """Take in another file's content as it is, in one transaction. Whether that was saved."""
        for event, consumers in events:
            self._add(event, consumers)
        for (section, key), value in state.items():
            self._set(section, key, value)
        for each in (self.objects, self._settled_objects):
            each.update(objects)
        self._unsaved_state |= {(OBJECTS, subject): entry for subject, entry in objects.items()}
        return self._commit(len(self._unsaved), set_aside)

    def waiting(self, consumer: str, most: int, after: int = 0) -> list[tuple[int, str]]:
        """A consumer's oldest events `after` that one, as JSON, with their sequence numbers."""
        queue = self._queues[consumer]
        while sequences := list(islice(queue, start := bisect(queue, after), start + most)):
            on_disk = [sequence for sequence in sequences if sequence not in self._unsaved]
            texts = self._attempt(partial(self._database.texts, on_disk))
            if texts is None:
                break
            texts |= {n: json.dumps(self._unsaved[n][0]) for n in sequences if n in self._unsaved}
            if texts:
                return list(self.as_sent(texts))
            self._metrics.dropped += len(sequences)  # lost to damage
            self.release(consumer, sequences)
        return []

    def note_mask(self, camera: str, areas: Polygons, rotate: int) -> bool:
        """Whether it has a new area. If so, the events so far are sent without their pictures."""
        old = self.get(MASKS, camera, dict[str, Any]())
        if not (areas or old):
            return False
        is_new = not old or not outlines(areas) <= outlines(old["areas"], rotate - old["rotate"])
        if is_new:
            old = {"id": unique_id(), "sequence": self._last}
            for objects in (self.objects, self._settled_objects):  # whose ends repeat their last
                bare = {
                    subject: entry | {"last": _without_pictures(entry["last"])}
                    for subject, entry in objects.entries.items()
                    if entry["last"]["camera"] == camera
                }
                objects.update(bare)
            self._unsaved_state |= {(OBJECTS, subject): entry for subject, entry in bare.items()}
        sequence = min(old["sequence"], self._last)  # a store that has lost events numbers anew
        self.set(MASKS, {camera: old | {"areas": areas, "rotate": rotate, "sequence": sequence}})
        return is_new

    def rewrite(self, change: Callable[[Record], Record]) -> None:
        """Change the events that are in memory: those not yet saved, and each object's last."""
        for number, (event, consumers) in list(self._unsaved.items()):
            self._unsaved[number] = change(event), consumers
        self._unsettled = deque((number, change(event)) for number, event in self._unsettled)
        for objects in (self.objects, self._settled_objects):
            changed = {s: e | {"last": change(e["last"])} for s, e in objects.entries.items()}
            objects.update(changed)
        self._unsaved_state |= {(OBJECTS, subject): entry for subject, entry in changed.items()}

    def acknowledge(self, consumer: str, sequence: int) -> None:
        self._advance(consumer, sequence)
        self.save()

    def release(self, consumer: str, sequences: Iterable[int]) -> None:
        """The consumer is done with these events, though earlier ones may still wait."""
        queue = self._queues[consumer]
        for sequence in sequences:
            if queue and queue[0] == sequence:
                self._advance(consumer, sequence)
            elif (place := bisect(queue, sequence)) and queue[place - 1] == sequence:
                del queue[place - 1]
                if sequence in self._unsaved:
                    event, consumers = self._unsaved[sequence]
                    self._unsaved[sequence] = event, [c for c in consumers if c != consumer]
                    self._note_an_end(event, consumer)
                else:
                    self._released.append((sequence, consumer))
        self.save()

    def unsaved(self, query: Query) -> list[Record]:
        """The events that the disk has not yet taken, newest first. Any thread may call."""
        events = list(self._unsaved.values())
        return query.among(event for event, _ in reversed(events))

    def read(self, query: Callable[[sqlite3.Connection], T]) -> T | None:
        """Run a query. None if the file failed, which is counted and logged."""
        return self._attempt(lambda: self._database.read(query))

    def expire(self, before: float) -> bool:
        """Remove some of the events that were stored before then. Whether more are due."""
        return bool(self.is_saved and self._attempt(lambda: self._database.expire(before)))

    def give_up(self, consumer: str, before: float) -> None:
        """Let a consumer miss the events that were stored before then."""
        waiting = "pending JOIN events USING (sequence) WHERE consumer = ?"
        sql = f"SELECT max(sequence) FROM {waiting} AND stored < ?"
        last = self.read(lambda db: db.execute(sql, (consumer, before)).fetchone()[0])
        self.acknowledge(consumer, last or 0)

    def tend(self) -> None:
        self._attempt(self._database.tend)

    def rename_camera(self, old: str, new: str) -> None:
        self._attempt(lambda: self._database.rename_camera(old, new))
        kept = TOTALS, LINE_TOTALS, LABELS, VIDEOS, MASKS, SENSORS
        for section in (*kept, *SECTION_OF_SWITCH.values()):
            if (value := self._state.pop((section, old), None)) is not None:
                self._unsaved_state[section, old] = None
                self._set(section, new, value)

    def save(self, *, now: bool = False) -> None:
        """Write what has changed. After a refusal, events are tried at once only with `now`."""
        if self.paused:
            return
        if now or time.monotonic() >= self._retry_at:
            while saved := self._commit(_EVENTS_AT_ONCE):
                if not self._unsaved:
                    break
            if saved:
                return
            self._retry_at = time.monotonic() + self._retry_seconds
        self._settle_delivered()
        if not self._commit(0):
            self._end_notes.write()

    def close(self) -> None:
        """Save, and count the events that are lost."""
        self.save(now=True)
        self._database.close()
        waiting = [self._queues[each.name] for each in self._consumers if each.durable]
        if lost := len({number for queue in waiting for number in queue} & self._unsaved.keys()):
            self._metrics.dropped += lost
            self._metrics.failed += 1
            message = "%d waiting events are lost, since %s could not take them. Free some space."
            log.error(message, lost, self._database.path)
        for queue in waiting:
            while queue and queue[-1] in self._unsaved:
                queue.pop()

    def as_sent(self, texts: Mapping[int, str]) -> Iterator[tuple[int, str]]:
        """The events in order, with no picture from before its camera's privacy mask."""
        masks, cameras = self.section(MASKS), self.get(RUN, "cameras", dict[str, str]())
        for sequence, text in sorted(texts.items()):
            if masked := [name for name, mask in masks.items() if sequence <= mask["sequence"]]:
                event = json.loads(text)
                if event["camera"] in masked or event["camera"] not in cameras:  # or renamed since
                    text = json.dumps(_without_pictures(event))
            yield sequence, text

    def _add(self, event: Record, consumers: Collection[str]) -> None:
        self._last += 1
        self._unsaved[self._last] = event, consumers
        for name in consumers:
            self._queues[name].append(self._last)

    def _set(self, section: str, key: str, value: Any) -> None:
        if self._state.get((section, key)) != value:
            self._state[section, key] = self._unsaved_state[section, key] = value
            if value is None:
                del self._state[section, key]

    def _follow_video(self, camera: str, path: str | None) -> None:
        """A video's counts replace those of an earlier run, and add nothing to the totals."""
        if path != self._paths.get(camera):
            self.save()  # what is of the one before
            self._paths[camera], watching = path, self._watching
            watching.begun.discard(camera)
            watching.videos.pop(camera, None)
            self._in_totals.pop(camera, None)
            if path:
                watching.begun.add(camera)
                video = watching.videos[camera] = fingerprint(path)
                if video in (earlier := self.get(VIDEOS, camera, dict[str, float]())):
                    self._in_totals[camera] = earlier[video]
                    log.info("%s: an earlier run's counts of %s are replaced.", camera, path)

    def _note_presence(self, note: Event) -> None:
        camera = note.camera
        self.objects.lost[camera] = note.details["lost"]
        counts = self.objects.counts().items()
        held = {(zone, label): n for (own, zone, label), n in counts if zone and own == camera}
        self._watching.add(camera, note.time, note.details["watched"], held)
        if video := self._watching.videos.get(camera):
            reached = self.get(VIDEOS, camera, dict[str, float]())
            moment = max(round(note.media_time, 6), reached.get(video, 0))
            self._set(VIDEOS, camera, reached | {video: moment})

    def _count(self, event: Record) -> None:
        camera = event["camera"]
        is_new = camera not in self._in_totals or event["media_time"] > self._in_totals[camera]
        if is_new and (added := _totals_in(event)):
            sums = Counter(self.get(TOTALS, camera, dict[str, float]()))
            sums.update(added)
            self._set(TOTALS, camera, dict(sums))
        if is_new and event["type"] == "line_cross":
            totals = self.get(LINE_TOTALS, camera, dict[str, int]())
            way = f"{event['line']}/{event['direction']}"
            self._set(LINE_TOTALS, camera, {**totals, way: totals.get(way, 0) + 1})
        elif event["type"] == "state" and isinstance(event.get("state"), str):
            sensors = self.get(SENSORS, camera, dict[str, str]())
            self._set(SENSORS, camera, {**sensors, event["label"]: event["state"]})
        elif event["type"] == "new" or self.objects.is_relabelled_by(event):
            labels = dict.fromkeys([*self.get(LABELS, camera, list[str]()), event["label"]])
            self._set(LABELS, camera, list(labels))

    def _advance(self, consumer: str, sequence: int) -> int:
        """Move a consumer past that event. Returns how many it has left behind."""
        queue, before = self._queues[consumer], self.backlog(consumer)
        while queue and queue[0] <= sequence:
            self._positions[consumer] = passed = queue.popleft()
            if passed in self._unsaved:
                self._note_an_end(self._unsaved[passed][0], consumer)
        return before - len(queue)

    def _note_an_end(self, event: Record, consumer: str) -> None:
        """If an end is never saved, the next run repeats it, but only for those that missed it."""
        subject = event["object_id"]
        if event["type"] == "end" and (entry := self._settled_objects.end_for(subject, consumer)):
            self._unsaved_state[OBJECTS, subject] = entry
            self._end_notes.add(subject, consumer)

    def _evict(self) -> None:
        for consumer in self._consumers:
            while self.backlog(consumer.name) > consumer.limit:
                self._advance(consumer.name, self._queues[consumer.name][0])
                self._metrics.add_drop()
                self._evictions.add(f"full at {consumer.limit} events, so the oldest was given up.")

    def _first_waiting(self, consumers: Iterable[Consumer]) -> int:
        queues = (self._queues[consumer.name] for consumer in consumers)
        return min((queue[0] for queue in queues if queue), default=self._last + 1)

    def _settle_delivered(self) -> None:
        """Apply delivered events to the open objects: they have happened, even if never saved."""
        first, delivered = self._first_waiting(c for c in self._consumers if c.durable), []
        while self._unsettled and self._unsettled[0][0] < first:
            delivered.append(self._unsettled.popleft()[1])
        changes = self._settled_objects.changes_for(delivered)
        self._settled_objects.update(changes)
        self._unsaved_state |= {(OBJECTS, subject): entry for subject, entry in changes.items()}
        needed = min(self._first_waiting(self._consumers), self._last - _MOST_UNSAVED + 1)
        while self._unsaved and (oldest := next(iter(self._unsaved))) < needed:
            del self._unsaved[oldest]
            self._signatures.pop(oldest, None)

    def _commit(self, most: int, set_aside: Sequence[tuple[str, str]] = ()) -> bool:
        """Write the state, the consumers' positions, and at most so many of the events."""
        events = [
            (number, event, [name for name in consumers if self._positions[name] < number])
            for number, (event, consumers) in islice(self._unsaved.items(), most)
        ]
        reached = events[-1][0] if events else 0
        settling = [event for number, event in islice(self._unsettled, most) if number <= reached]
        objects = self._settled_objects.changes_for(settling)
        moved = {
            name: (self._saved_positions[name], position)
            for name, position in self._positions.items()
            if position > self._saved_positions[name]
        }
        watching = self._watching
        if not (events or moved or self._unsaved_state or set_aside or self._released or watching):
            return True
        changes = Transaction(events, {}, moved, set_aside, self._clock(), self._released, watching)
        changes.signatures = self._signatures
        ended = {(OBJECTS, subject): entry for subject, entry in objects.items()}

        def write() -> bool:  # which may be tried again, with more state, in a new file
            self._database.commit(replace(changes, state=self._unsaved_state | ended))
            return True

        if not self._attempt(write):
            return False
        for number, _, _ in events:
            del self._unsaved[number]
            self._signatures.pop(number, None)
        for _ in settling:
            self._unsettled.popleft()
        self._settled_objects.update(objects)
        self._saved_positions |= {name: position for name, (_, position) in moved.items()}
        self._unsaved_state, self._released = {}, []
        self._watching, self._watching_saved_at = Watching(videos=watching.videos), time.monotonic()
        self._end_notes.clear()
        return True

    def _attempt(self, work: Callable[[], T]) -> T | None:
        """Do work on the file, repairing any damage. None if it failed, which is counted."""
        try:
            try:
                return work()
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self._database.repair(error)
                entries = self._settled_objects.entries.items()
                self._unsaved_state = self._state | {(OBJECTS, key): each for key, each in entries}
                return work()
        except (sqlite3.Error, OutputError) as error:
            cause = f"Cannot use {self._database.path}: {error}."
            busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            remedy = "Close the program that is changing it." if busy else "Free some space."
            remedy = f"Events wait in memory meanwhile. {remedy}"
            self._metrics.add_failure(OutputError(f"{cause} {remedy}"))
            return None


def _without_pictures(event: Record) -> Record:
    pictures = ("snapshot", "snapshot_url", "snapshot_box", "clip", "clip_url")
    return {key: value for key, value in event.items() if key not in pictures}


def _totals_in(event: Record) -> dict[str, float]:
    """What an event adds to its camera's totals. Only the label, last, may have a slash."""
    label, zone = event["label"], event.get("zone")
    if event["type"] == "line_cross":
        return {f"crossings/{event['line']}/{event['direction']}/{label}": 1}
    if event["type"] == "zone_enter":
        return {f"visits/{zone}/{label}": 1}
    if event["type"] == "zone_leave" and isinstance(event.get("dwell"), int | float):
        return {f"dwell/{zone}/{label}": event["dwell"]}
    return {}
