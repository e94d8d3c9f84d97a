"""A site's SQLite file: its format, its migrations, and what becomes of damage."""

from __future__ import annotations

import json
import logging
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.records import Record, time_of
from lensflow.storage import counts, heat, likeness, unseen, words
from lensflow.storage.salvage import salvage
from lensflow.storage.search import KIND_COLUMNS, kind_of, storable
from lensflow.storage.watching import Watching
from lensflow.system.files import writing

log = logging.getLogger("lensflow")

# Each takes the file from one version to the next, and `user_version` counts them. Only add.
MIGRATIONS = [
    """
    CREATE TABLE events (
        sequence INTEGER PRIMARY KEY,
        camera TEXT NOT NULL, type TEXT NOT NULL, label TEXT NOT NULL, object_id TEXT NOT NULL,
        record TEXT NOT NULL
    );
    -- The events that each consumer, such as MQTT, has yet to acknowledge.
    CREATE TABLE pending (
        sequence INTEGER NOT NULL, consumer TEXT NOT NULL, PRIMARY KEY (sequence, consumer)
    ) WITHOUT ROWID;
    -- Open objects, line totals, switches and consumers' notes, as JSON.
    CREATE TABLE state (
        section TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (section, key)
    ) WITHOUT ROWID;
    -- Rows that could not be read.
    CREATE TABLE set_aside (origin TEXT NOT NULL, content BLOB);
    """,
    """
    -- Unix times: of the event, and of its storing, from which it ages.
    ALTER TABLE events ADD COLUMN time REAL NOT NULL DEFAULT 0;
    ALTER TABLE events ADD COLUMN stored REAL NOT NULL DEFAULT 0;
    ALTER TABLE events ADD COLUMN kind INTEGER NOT NULL DEFAULT 0;
    -- Each combination that has occurred, so that one index serves any choice of filters.
    CREATE TABLE kinds (
        kind INTEGER PRIMARY KEY,
        camera TEXT NOT NULL, type TEXT NOT NULL, label TEXT NOT NULL, zone TEXT NOT NULL,
        UNIQUE (camera, type, label, zone)
    );
    CREATE INDEX events_by_time ON events (time);
    CREATE INDEX events_by_kind ON events (kind, time);
    CREATE INDEX events_by_object ON events (object_id);
    -- Sums for each quarter of an hour. A line's row has no zone, and a zone's has no line.
    CREATE TABLE counts (
        quarter INTEGER NOT NULL, camera TEXT NOT NULL, line TEXT NOT NULL, zone TEXT NOT NULL,
        direction TEXT NOT NULL, label TEXT NOT NULL,
        count INTEGER NOT NULL, occupied REAL NOT NULL,
        -- Of the speeds at a line, or the dwells in a zone: how many, their sum, and the most.
        measured INTEGER NOT NULL, total REAL NOT NULL, most REAL NOT NULL,
        PRIMARY KEY (quarter, camera, line, zone, direction, label)
    ) WITHOUT ROWID;
    -- How many objects passed over each cell of the picture.
    CREATE TABLE heat (
        camera TEXT NOT NULL, quarter INTEGER NOT NULL, label TEXT NOT NULL, cells BLOB NOT NULL,
        PRIMARY KEY (camera, quarter, label)
    );
    """,
    f"""
    {words.TABLE}
    CREATE TRIGGER words_of_deleted AFTER DELETE ON events BEGIN
        DELETE FROM words WHERE rowid = old.sequence;
    END;
    """,
    """
    -- Sums have the fingerprint of the video that they are from, if any, so that a next run on it
    -- can replace them.
    ALTER TABLE counts RENAME TO earlier_counts;
    CREATE TABLE counts (
        quarter INTEGER NOT NULL, camera TEXT NOT NULL, line TEXT NOT NULL, zone TEXT NOT NULL,
        direction TEXT NOT NULL, label TEXT NOT NULL, video TEXT NOT NULL,
        count INTEGER NOT NULL, occupied REAL NOT NULL,
        measured INTEGER NOT NULL, total REAL NOT NULL, most REAL NOT NULL, peak INTEGER NOT NULL,
        PRIMARY KEY (quarter, camera, line, zone, direction, label, video)
    ) WITHOUT ROWID;
    INSERT INTO counts SELECT
        quarter, camera, line, zone, direction, label, '', count, occupied, measured, total, most, 0
    FROM earlier_counts;
    DROP TABLE earlier_counts;
    ALTER TABLE heat RENAME TO earlier_heat;
    CREATE TABLE heat (
        camera TEXT NOT NULL, quarter INTEGER NOT NULL, label TEXT NOT NULL, video TEXT NOT NULL,
        cells BLOB NOT NULL, PRIMARY KEY (camera, quarter, label, video)
    );
    INSERT INTO heat SELECT camera, quarter, label, '', cells FROM earlier_heat;
    DROP TABLE earlier_heat;
    CREATE TABLE watched (
        camera TEXT NOT NULL, quarter INTEGER NOT NULL, video TEXT NOT NULL, seconds REAL NOT NULL,
        PRIMARY KEY (camera, quarter, video)
    );
    """,
    f"""
    DROP TRIGGER words_of_deleted;
    DROP TABLE words;
    {words.TABLE}
    -- What each visit's events have told, with the kind and the time of the last that told more.
    -- Like `words`, it can be made again from them.
    CREATE TABLE visits (
        object_id TEXT PRIMARY KEY, name TEXT, plate TEXT, told TEXT, kind INTEGER, time REAL
    ) WITHOUT ROWID;
    CREATE INDEX visits_by_name ON visits (name, time, kind) WHERE name IS NOT NULL;
    CREATE INDEX visits_by_plate ON visits (plate, time) WHERE plate IS NOT NULL;
    -- How each visit's object looked, with the kind and the time of its last event.
    -- `known` has a bit for a name, and one for a plate.
    CREATE TABLE signatures (
        object_id TEXT UNIQUE, kind INTEGER, time REAL, known INTEGER, signature BLOB
    );
    CREATE TRIGGER words_of_deleted AFTER DELETE ON events BEGIN
        DELETE FROM words WHERE rowid = {words.key_of("old")};
    END;
    CREATE TRIGGER visit_of_deleted AFTER DELETE ON events
    WHEN NOT EXISTS (SELECT 1 FROM events WHERE object_id = old.object_id) BEGIN
        DELETE FROM visits WHERE object_id = old.object_id;
        DELETE FROM signatures WHERE object_id = old.object_id;
    END;
    """,
    """
    -- The events of the visits that nobody has seen. It begins empty, so earlier ones are seen.
    -- The schema's page has no room for a trigger, so `_delete_events` removes its rows.
    CREATE TABLE unseen (kind INT, time REAL, sequence INT, PRIMARY KEY (kind, time, sequence))
    WITHOUT ROWID;
    """,
]
SEARCHABLE = ("camera", "type", "label", "object_id")  # which every event has
_INDEXED_FROM = 2  # the version that has times, kinds and counts
_WORDS_FROM = 5
_EVENTS_IN_MEMORY = 1000  # that a store without a file keeps, once they are delivered
_EXPIRING_AT_ONCE = 2000
_CHECKED_BYTES = 50e6  # a larger file's damage is found when it is met, so that a start is quick

_NOT_AN_EVENT = "NOT json_valid(record) OR json_type(record, '$.type') IS NULL"
_RESERVE_BYTES, _JOURNAL_BYTES = 2 << 20, 512 << 10
_LOG_PAGES = 64  # at which the log is written back and begun again, well within the room it has
_ROOM_FOR_A_LOG = 8 << 20
_BUSY_SECONDS = 0.05  # that a write waits for another program's, since frames wait for it in turn

T = TypeVar("T")
StateKey: TypeAlias = tuple[str, str]  # section and key
Span: TypeAlias = tuple[int, int]  # of sequence numbers: after the first, up to the second


@dataclass(slots=True)
class Transaction:
    """Changes that reach the file together or not at all."""

    events: Sequence[tuple[int, Record, Collection[str]]] = ()  # each with its consumers
    state: Mapping[StateKey, Any] = field(default_factory=dict)  # None removes
    acknowledged: Mapping[str, Span] = field(default_factory=dict)  # by consumer
    set_aside: Sequence[tuple[str, str]] = ()
    stored: float = field(default_factory=time.time)  # from which the events age
    released: Sequence[tuple[int, str]] = ()  # events, and consumers that took them out of turn
    watching: Watching = field(default_factory=Watching)
    signatures: Mapping[int, bytes] = field(default_factory=dict)  # of some events' objects


class NoRoomError(OutputError):
    """A damaged store is left as it is, since the disk cannot take what would be saved of it."""


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def move_aside(path: Path, reason: str = "damaged") -> Path:
    """Keep a store under another name, which is returned."""
    aside = path.with_name(f"{path.name}.{reason}-{time.time_ns()}")
    with writing(aside):
        path.replace(aside)
        for ending in ("-journal", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{path}{ending}").replace(f"{aside}{ending}")
    return aside


def connect(path: Path | None, *, timeout: float = 1) -> sqlite3.Connection:
    connection = sqlite3.connect(path or ":memory:", timeout=timeout, check_same_thread=False)
    connection.execute("PRAGMA temp_store = MEMORY")  # or a full disk would fail a query
    connection.text_factory = lambda content: content.decode(errors="replace")
    return connection


def check_pages(connection: sqlite3.Connection) -> None:
    """Raise an error that `is_damage`, if the file's structure is broken."""
    [verdict] = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        error = sqlite3.DatabaseError(" ".join(verdict.split()))
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error


class Database:
    """The file's tables, for one thread at a time. Without a path they are in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        try:
            try:
                self._open()
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self.repair(error)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot open {path}: {error}. Check 'state_dir'.") from None

    def repair(self, damage: Exception) -> None:
        """Go on in a new file, with all that can still be read. The damaged one is kept."""
        assert self.path
        if shutil.disk_usage(self.path.parent).free < self.path.stat().st_size + _ROOM_FOR_A_LOG:
            raise NoRoomError(
                f"{self.path} is damaged ({damage}), and its disk has no room for a repaired copy. "
                "Free some space."
            )
        (copy := self.path.with_suffix(".repaired")).unlink(missing_ok=True)
        self._connection.close()
        with closing(connect(self.path)) as damaged, closing(connect(copy)) as fresh:
            migrate(fresh, 0)
            lost = salvage(damaged, fresh)
            [events] = fresh.execute("SELECT count(*) FROM events").fetchone()
        aside = move_aside(self.path)
        copy.replace(self.path)
        fate = f"Parts of {', '.join(lost)} could not be read" if lost else "Nothing was lost"
        message = "%s was damaged (%s), and is repaired, with %d events. %s. The old file is %s."
        log.error(message, self.path, damage, events, fate, aside)
        self._open()

    def close(self) -> None:
        """At rest it has a journal with room in it, so that it opens on a full disk."""
        with suppress(sqlite3.Error):  # another program has it open
            if self._has_a_log():
                self._connection.execute("PRAGMA journal_mode = PERSIST")
                self._grow(0)
        self._connection.close()

    def rename_camera(self, old: str, new: str) -> None:
        """Searches and counts go by the new name. The events stay as they were raised."""
        with self._connection as db:
            for table in ("kinds", "counts", "heat", "watched"):
                sql = f"UPDATE OR IGNORE {table} SET camera = ? WHERE camera = ?"
                db.execute(sql, (storable(new), storable(old)))

    def last_sequence(self) -> int:
        """The highest number in use. An event that was set aside may still be pending."""
        query = "SELECT coalesce(max(sequence), 0) FROM "
        return max(int(self._rows(query + table)[0][0]) for table in ("events", "pending"))

    def state(self) -> dict[StateKey, Any]:
        rows = self._rows("SELECT section, key, value FROM state")
        return {(section, key): json.loads(value) for section, key, value in rows}

    def pending(self) -> list[tuple[int, str]]:
        return self._rows("SELECT sequence, consumer FROM pending ORDER BY sequence")

    def texts(self, sequences: Sequence[int]) -> dict[int, str]:
        marks = ",".join("?" * len(sequences))
        query = f"SELECT sequence, record FROM events WHERE sequence IN ({marks})"
        return dict(self._rows(query, *sequences))

    def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        return query(self._connection)

    def expire(self, before: float) -> bool:
        """Remove some delivered events that were stored before then. Whether more are due."""
        oldest = (
            "SELECT sequence, stored FROM events WHERE NOT EXISTS "
            "(SELECT 1 FROM pending WHERE pending.sequence = events.sequence) "
            "ORDER BY sequence LIMIT ?"
        )
        due = [(n,) for n, stored in self._rows(oldest, _EXPIRING_AT_ONCE) if stored < before]
        if due:
            with self._connection as db:
                _delete_events(db, "sequence = ?", due)
                heat.expire(db)
        return len(due) == _EXPIRING_AT_ONCE

    def commit(self, changes: Transaction) -> None:
        with self._connection as db:
            for consumer, span in changes.acknowledged.items():
                where = "sequence > ? AND sequence <= ? AND consumer = ?"
                db.execute(f"DELETE FROM pending WHERE {where}", (*span, consumer))
            released = "DELETE FROM pending WHERE sequence = ? AND consumer = ?"
            db.executemany(released, changes.released)
            if self.path is None and changes.events:
                _delete_events(
                    db,
                    "sequence < ? AND NOT EXISTS "
                    "(SELECT 1 FROM pending WHERE pending.sequence = events.sequence)",
                    [(changes.events[0][0] - _EVENTS_IN_MEMORY,)],
                )
            changes.watching.write(db)
            for sequence, record, consumers in changes.events:
                video = changes.watching.videos.get(record["camera"], "")
                row = sequence, *(storable(record[key]) for key in SEARCHABLE), json.dumps(record)
                facts = time_of(record), changes.stored, _tally(db, record, video)
                db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row + facts)
                unseen.add(db, sequence, storable(record["object_id"]), record["type"])
                db.executemany(
                    "INSERT INTO pending VALUES (?, ?)", ((sequence, c) for c in consumers)
                )
            words.add(db, {sequence: record for sequence, record, _ in changes.events})
            likeness.keep(db, changes.signatures)
            for key, value in changes.state.items():
                if value is None:
                    db.execute("DELETE FROM state WHERE section = ? AND key = ?", key)
                else:
                    db.execute("REPLACE INTO state VALUES (?, ?, ?)", (*key, json.dumps(value)))
            db.executemany("INSERT INTO set_aside VALUES (?, ?)", changes.set_aside)

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def _open(self) -> None:
        existed = bool(self.path and self.path.exists())
        self._connection = db = connect(self.path)
        try:
            if not self._has_a_log():  # which a crash leaves
                db.execute("PRAGMA journal_mode = PERSIST")
            db.execute("PRAGMA synchronous = FULL")  # an event must outlast a power cut too
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > len(MIGRATIONS):
                raise ConfigError(
                    f"{self.path} has format {version}, and this lensflow reads {len(MIGRATIONS)}. "
                    "Upgrade lensflow, or move the file away."
                )
            if existed and version == 0:
                log.error("%s was found empty. Any events that it held are lost.", self.path)
            is_small = not self.path or self.path.stat().st_size < _CHECKED_BYTES
            if version < len(MIGRATIONS) and not is_small:
                log.info("Upgrading %s. A million events take a minute or so.", self.path)
            migrate(db, version)
            if is_small:
                check_pages(db)
            self._set_bad_rows_aside(only_pending=not is_small)
            db.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS:.0f}")
            db.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            self.tend()
        except BaseException:
            db.close()
            if self.path and not existed:  # or the next run would take it for one that was emptied
                self.path.unlink(missing_ok=True)
            raise

    def _set_bad_rows_aside(self, *, only_pending: bool) -> None:
        among = "sequence IN (SELECT sequence FROM pending)" if only_pending else "1"
        not_an_event = f"{among} AND ({_NOT_AN_EVENT})"
        faults = ("events", "record", not_an_event), ("state", "value", "NOT json_valid(value)")
        for table, column, fault in faults:
            bad = f"FROM {table} WHERE {fault}"
            if count := self._rows(f"SELECT count(*) {bad}")[0][0]:
                with self._connection as db:
                    db.execute(f"INSERT INTO set_aside SELECT '{table}', {column} {bad}")
                    if table == "events":
                        unseen.forget(db, fault, [()])
                    db.execute(f"DELETE {bad}")
                log.error("%s: %d unreadable rows are moved to 'set_aside'.", self.path, count)

    def tend(self) -> None:
        """Call it every few seconds.

        It leaves free pages in the file, and grows its write-ahead log, so that both can take a
        full disk. With the log no reader holds up a write. What is in it is written back, because
        SQLite drops a log from the first damage on.
        """
        if self.path is None:
            return
        [(free,)], [(size,)] = self._rows("PRAGMA freelist_count"), self._rows("PRAGMA page_size")
        with suppress(sqlite3.OperationalError):  # it is full already, or another program has it
            begins = not self._has_a_log() and shutil.disk_usage(self.path).free > _ROOM_FOR_A_LOG
            if begins:
                self._rows("PRAGMA journal_mode = WAL")
            if (is_low := free * size < _RESERVE_BYTES / 2) or begins:
                self._grow(_RESERVE_BYTES * is_low)
            self._rows("PRAGMA wal_checkpoint")

    def _has_a_log(self) -> bool:
        return self._rows("PRAGMA journal_mode") == [("wal",)]

    def _grow(self, more_bytes: int) -> None:
        """Fill the log or the journal once, and add so much free room to the file."""
        try:
            self._connection.executescript(f"""
                BEGIN;
                CREATE TABLE IF NOT EXISTS reserve (filler BLOB);
                INSERT INTO reserve VALUES (zeroblob({_JOURNAL_BYTES}));
                COMMIT;
                BEGIN;
                UPDATE reserve SET filler = randomblob({_JOURNAL_BYTES});
                INSERT INTO reserve VALUES (zeroblob({more_bytes}));
                COMMIT;
                PRAGMA secure_delete = OFF;
                DROP TABLE reserve;
            """)
        finally:
            self._connection.rollback()


def migrate(db: sqlite3.Connection, version: int) -> None:
    """In one transaction, since the earlier events are indexed into the latest tables."""
    # Without indents the schema fits the file's first page. Damage to any page of it loses all.
    if scripts := re.sub(r"(--.*|\s)+", " ", "".join(MIGRATIONS[version:])):
        db.executescript(f"BEGIN; {scripts} PRAGMA user_version = {len(MIGRATIONS)};")
        if version < _INDEXED_FROM:
            _index_earlier_events(db)
        if version < _WORDS_FROM:
            words.add_all(db)
        db.commit()


def _delete_events(db: sqlite3.Connection, where: str, values: Sequence[tuple[int]]) -> None:
    unseen.forget(db, where, values)
    db.executemany(f"DELETE FROM events WHERE {where}", values)


def _tally(db: sqlite3.Connection, event: Record, video: str = "") -> int:
    """Add an event to the sums. Returns its kind."""
    counts.add(db, event, video)
    heat.add(db, event, video)
    return kind_of(db, event)


def _index_earlier_events(db: sqlite3.Connection) -> None:
    rows = db.execute(f"SELECT sequence, record FROM events WHERE NOT ({_NOT_AN_EVENT})")
    for sequence, text in rows.fetchall():
        event = dict.fromkeys(KIND_COLUMNS, "") | json.loads(text)
        facts = time_of(event), time.time(), _tally(db, event), sequence
        db.execute("UPDATE events SET time = ?, stored = ?, kind = ? WHERE sequence = ?", facts)
