"""A site's SQLite file: its format, its migrations, and what becomes of damage."""

from __future__ import annotations

import json
import logging
import sqlite3
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.files import writing
from lensflow.core.records import Record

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
]
SEARCHABLE = ("camera", "type", "label", "object_id")

_RESERVE_BYTES, _JOURNAL_BYTES = 2 << 20, 256 << 10

StateKey: TypeAlias = tuple[str, str]  # section and key
Span: TypeAlias = tuple[int, int]  # of sequence numbers: after the first, up to the second


@dataclass(slots=True)
class Transaction:
    """Changes that reach the file together or not at all."""

    events: Sequence[tuple[int, Record, Collection[str]]] = ()  # each with its consumers
    state: Mapping[StateKey, Any] = field(default_factory=dict)  # None removes
    acknowledged: Mapping[str, Span] = field(default_factory=dict)  # by consumer
    expired: Sequence[Span] = ()  # events to remove, unless they are pending
    set_aside: Sequence[tuple[str, str]] = ()


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def move_aside(path: Path, damage: Exception) -> None:
    """Keep a damaged file under another name."""
    aside = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    with writing(aside):
        path.replace(aside)
        with suppress(FileNotFoundError):
            Path(f"{path}-journal").replace(f"{aside}-journal")
    log.error("%s is damaged (%s). It is kept as %s, and is not used.", path, damage, aside)


def connect(path: Path | None) -> sqlite3.Connection:
    connection = sqlite3.connect(path or ":memory:", timeout=1, check_same_thread=False)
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
                self.start_afresh(error)
        except sqlite3.Error as error:
            raise OutputError(f"Cannot open {path}: {error}. Check 'state_dir'.") from None

    def start_afresh(self, damage: Exception) -> None:
        self.close()
        if self.path:
            move_aside(self.path, damage)
        self._open()

    def close(self) -> None:
        self._connection.close()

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

    def latest(self, filters: Mapping[str, str], limit: int) -> list[Record]:
        """Events, newest first. The filters' keys are among SEARCHABLE."""
        columns = [column for column in SEARCHABLE if column in filters]
        where = " AND ".join(["1", *(f"{column} = ?" for column in columns)])
        query = f"SELECT record FROM events WHERE {where} ORDER BY sequence DESC LIMIT ?"
        return [
            json.loads(text) for (text,) in self._rows(query, *map(filters.get, columns), limit)
        ]

    def commit(self, changes: Transaction) -> None:
        with self._connection as db:
            for consumer, span in changes.acknowledged.items():
                where = "sequence > ? AND sequence <= ? AND consumer = ?"
                db.execute(f"DELETE FROM pending WHERE {where}", (*span, consumer))
            db.executemany(
                "DELETE FROM events WHERE sequence > ? AND sequence <= ? AND NOT EXISTS "
                "(SELECT 1 FROM pending WHERE pending.sequence = events.sequence)",
                changes.expired,
            )
            for sequence, record, consumers in changes.events:
                row = sequence, *(_text(record[key]) for key in SEARCHABLE), json.dumps(record)
                db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", row)
                db.executemany(
                    "INSERT INTO pending VALUES (?, ?)", ((sequence, c) for c in consumers)
                )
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
            # Not WAL: a crash would leave the events in a log that SQLite drops if it is damaged.
            # A journal that persists keeps its room on a disk that fills up.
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
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
            check_pages(db)
            self._set_bad_rows_aside()
            if self.path:
                self._reserve_room()
        except BaseException:
            db.close()
            if self.path and not existed:  # or the next run would take it for one that was emptied
                self.path.unlink(missing_ok=True)
            raise

    def _set_bad_rows_aside(self) -> None:
        not_an_event = "NOT json_valid(record) OR json_type(record, '$.type') IS NULL"
        faults = ("events", "record", not_an_event), ("state", "value", "NOT json_valid(value)")
        for table, column, fault in faults:
            bad = f"FROM {table} WHERE {fault}"
            if count := self._rows(f"SELECT count(*) {bad}")[0][0]:
                with self._connection as db:
                    db.execute(f"INSERT INTO set_aside SELECT '{table}', {column} {bad}")
                    db.execute(f"DELETE {bad}")
                log.error("%s: %d unreadable rows are moved to 'set_aside'.", self.path, count)

    def _reserve_room(self) -> None:
        """Leave free pages in the file, and grow its journal, so that both can take a full disk."""
        [(free,)], [(size,)] = self._rows("PRAGMA freelist_count"), self._rows("PRAGMA page_size")
        if free * size < _RESERVE_BYTES / 4:
            with suppress(sqlite3.OperationalError):  # it is full already
                self._connection.executescript(f"""
                    BEGIN;
                    CREATE TABLE IF NOT EXISTS reserve (filler BLOB);
                    INSERT INTO reserve VALUES (zeroblob({_JOURNAL_BYTES}));
                    COMMIT;
                    BEGIN;
                    UPDATE reserve SET filler = randomblob({_JOURNAL_BYTES});
                    INSERT INTO reserve VALUES (zeroblob({_RESERVE_BYTES}));
                    COMMIT;
                    PRAGMA secure_delete = OFF;
                    DROP TABLE reserve;
                """)
            self._connection.rollback()


def _text(value: object) -> str:
    """SQLite refuses the lone surrogates that stand for a file name's odd bytes."""
    return str(value).encode(errors="replace").decode()
