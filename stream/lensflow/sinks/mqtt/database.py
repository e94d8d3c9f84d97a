"""The outbox's SQLite file: its format, its lock, and what becomes of a damaged one."""

from __future__ import annotations

import hashlib
import logging
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.files import prepare_folder, writing

log = logging.getLogger("lensflow")

FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (sequence INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
-- The latest event of each object that has not ended (zone is ''), and of each zone it is in.
CREATE TABLE unfinished (
    object_id TEXT NOT NULL, zone TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (object_id, zone)
);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def outbox_path(state_dir: Path, owner: str) -> Path:
    """`owner` names the broker and the prefix, so that events never go to another one."""
    return state_dir / f"outbox-{hashlib.sha256(owner.encode()).hexdigest()[:12]}.sqlite"


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def open_database(path: Path) -> sqlite3.Connection:
    """Locked until it is closed or the process dies."""
    prepare_folder(path.parent)
    try:
        return _connect(path)
    except sqlite3.Error as error:
        if is_damage(error):
            return start_afresh(path, error)
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise OutputError(
                f"The outbox {path} is in use by another lensflow. Stop that one, or give this one "
                "its own mqtt.prefix."
            ) from None
        raise OutputError(f"Cannot open the outbox {path}: {error}. Check 'state_dir'.") from None


def start_afresh(path: Path, damage: Exception) -> sqlite3.Connection:
    aside = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    with writing(aside):
        path.replace(aside)
        with suppress(FileNotFoundError):
            Path(f"{path}-journal").replace(f"{aside}-journal")
    message = "The outbox is damaged (%s). It is kept as %s, and a new one is begun."
    log.error(message, damage, aside)
    return _connect(path)


def _connect(path: Path) -> sqlite3.Connection:
    existed = path.exists()
    database = sqlite3.connect(path, timeout=1, check_same_thread=False)
    try:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        # Not WAL: a crash would leave the events in a log that SQLite drops if it is damaged.
        database.execute("PRAGMA journal_mode = DELETE")
        database.execute("PRAGMA synchronous = FULL")  # an event must outlast a power cut too
        database.executescript("BEGIN EXCLUSIVE; COMMIT;")
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise ConfigError(
                f"The outbox {path} has format {version}, and this lensflow reads {FORMAT}. "
                "Upgrade lensflow, or move the file away."
            )
        if version == 0:
            if existed:
                log.error("The outbox %s was found empty. Any events that it held are lost.", path)
            database.executescript(_SCHEMA)
        _verify(database)
    except BaseException:
        database.close()
        raise
    return database


def _verify(database: sqlite3.Connection) -> None:
    [verdict] = database.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(" ".join(verdict.split()))
    for table, column in (("events", "record"), ("unfinished", "record"), ("notes", "value")):
        if database.execute(f"SELECT 1 FROM {table} WHERE NOT json_valid({column})").fetchone():
            raise sqlite3.DatabaseError(f"a row of '{table}' is not JSON")


def warn_of_orphans(path: Path) -> None:
    """After a change of broker or prefix, the old outbox may still hold events."""
    for other in set(path.parent.glob("outbox-*.sqlite")) - {path}:
        with suppress(sqlite3.Error), closing(sqlite3.connect(other, timeout=0)) as database:
            if waiting := database.execute("SELECT count(*) FROM events").fetchone()[0]:
                message = "%s holds %d events for another broker or prefix. They wait for it."
                log.warning(message, other, waiting)
