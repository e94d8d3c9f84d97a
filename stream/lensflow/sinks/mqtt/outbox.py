"""Events that the broker has not yet acknowledged, and the little else that outlasts a run."""

from __future__ import annotations

import json
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from lensflow.core.errors import OutputError
from lensflow.core.events import Record, unique_id
from lensflow.core.metrics import OutputMetrics
from lensflow.core.result import timestamp
from lensflow.core.throttled_log import ThrottledLog
from lensflow.sinks.mqtt.database import is_damage, open_database, start_afresh

T = TypeVar("T")

_CARRIED_OVER = ("schema", "camera", "media_time", "object_id", "label", "score", "box", "track")


class Outbox:
    """Any thread may call, and every call blocks.

    While the disk takes no writes, events wait in memory and are delivered from there.
    """

    def __init__(self, path: Path, limit: int, metrics: OutputMetrics) -> None:
        self.path = path
        self._limit = limit
        self._metrics = metrics
        self._evictions = ThrottledLog("outbox", logging.WARNING)
        self._lock = threading.Lock()
        self._database = open_database(path)
        query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence"
        [self._last] = self._database.execute(query).fetchone()
        self._delivered = 0
        rows = self._database.execute("SELECT key, value FROM notes")
        self._notes: dict[str, str] = dict(rows.fetchall())
        self._unsaved: deque[tuple[int, Record]] = deque()
        self._unsaved_notes: set[str] = set()

    def add(self, records: Sequence[Record], notes: Mapping[str, Any] | None = None) -> None:
        """On disk together when this returns."""
        with self._lock:
            for record in records:
                self._last += 1
                self._unsaved.append((self._last, record))
            for key, value in (notes or {}).items():
                if self._notes.get(key) != (text := json.dumps(value)):
                    self._notes[key] = text
                    self._unsaved_notes.add(key)
            if self._unsaved or self._unsaved_notes:
                self._save()

    def note(self, key: str, default: T) -> T:
        value: T = json.loads(self._notes[key]) if key in self._notes else default
        return value

    def waiting(self, most: int) -> list[tuple[int, str]]:
        """The oldest undelivered events, with their sequence numbers."""
        query = "SELECT sequence, record FROM events WHERE sequence > ? ORDER BY sequence LIMIT ?"
        with self._lock:
            rows = self._attempt(lambda db: db.execute(query, (self._delivered, most)).fetchall())
            if rows or rows is None:
                return rows or []
            unsaved = (row for row in self._unsaved if row[0] > self._delivered)
            return [(n, json.dumps(r)) for _, (n, r) in zip(range(most), unsaved, strict=False)]

    def delivered(self, sequence: int) -> None:
        with self._lock:
            self._delivered = sequence
            self._save()

    def left_open(self) -> list[Record]:
        """A `zone_leave` and an `end` for whatever a crash left open. `add` them to close it."""
        query = "SELECT zone, record FROM unfinished ORDER BY zone = '', rowid"
        with self._lock:
            rows = self._attempt(lambda db: db.execute(query).fetchall()) or []
        endings = []
        for zone, text in rows:
            last = json.loads(text)
            ending = {key: last[key] for key in (*_CARRIED_OVER, "snapshot", "clip") if key in last}
            ending |= {"id": unique_id(), "time": timestamp(time.time()), "reason": "crash"}
            endings.append(
                ending | ({"type": "zone_leave", "zone": zone} if zone else {"type": "end"})
            )
        return endings

    def close(self) -> int:
        """Returns how many events are left for the next run."""
        query = "SELECT count(*) FROM events WHERE sequence > ?"
        with self._lock:
            self._save()
            left = self._attempt(lambda db: db.execute(query, (self._delivered,)).fetchone()[0])
            self._database.close()
        return int(left or 0)

    def _save(self) -> None:
        evicted = self._attempt(self._write)
        if evicted is None:
            evicted = 0
            while len(self._unsaved) > self._limit:
                evicted += self._unsaved.popleft()[0] > self._delivered
        else:
            self._unsaved.clear()
            self._unsaved_notes.clear()
        for _ in range(evicted):
            self._metrics.add_drop()
            self._evictions.add(f"full at {self._limit} events, so the oldest was given up.")

    def _write(self, database: sqlite3.Connection) -> int:
        """Returns how many events had to be evicted."""
        for sequence, record in self._unsaved:
            text, kind, subject = json.dumps(record), record["type"], record["object_id"]
            database.execute("INSERT INTO events VALUES (?, ?)", (sequence, text))
            replace = "INSERT OR REPLACE INTO unfinished VALUES (?, ?, ?)"
            if kind == "end":
                database.execute("DELETE FROM unfinished WHERE object_id = ?", (subject,))
                continue
            if kind == "update":  # a description may come after its object's end
                renew = "UPDATE unfinished SET record = ? WHERE object_id = ? AND zone = ''"
                database.execute(renew, (text, subject))
                continue
            database.execute(replace, (subject, "", text))
            if kind == "zone_enter":
                database.execute(replace, (subject, record["zone"], text))
            elif kind == "zone_leave":
                leave = "DELETE FROM unfinished WHERE object_id = ? AND zone = ?"
                database.execute(leave, (subject, record["zone"]))
        notes = [(key, self._notes[key]) for key in self._unsaved_notes]
        database.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes)
        up_to = "DELETE FROM events WHERE sequence <= ?"
        database.execute(up_to, (self._delivered,))
        return database.execute(up_to, (self._last - self._limit,)).rowcount

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        """One transaction. None if it failed, which is counted and logged."""
        try:
            try:
                with self._database:
                    return work(self._database)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.ProgrammingError) or not is_damage(error):
                    raise
                self._database.close()
                self._database = start_afresh(self.path, error)
                self._unsaved_notes = set(self._notes)
                with self._database:
                    return work(self._database)
        except (sqlite3.Error, OutputError) as error:
            remedy = "Events wait in memory meanwhile. Free some space."
            self._metrics.add_failure(OutputError(f"Cannot use {self.path}: {error}. {remedy}"))
            return None
