"""Opens a site's history for a command: a store that may be in use, or a file of events."""

from __future__ import annotations

import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lensflow.core.errors import ConfigError, OutputError, describe
from lensflow.core.records import Record
from lensflow.storage.counts import Stay
from lensflow.storage.database import MIGRATIONS, SEARCHABLE, Database, Transaction, migrate
from lensflow.storage.open_objects import OpenObjects
from lensflow.storage.sections import MASKS, OBJECTS, RUN, SET_ASIDE
from lensflow.storage.set_aside import listed
from lensflow.storage.watched_file import watching_of
from lensflow.vision.areas import Polygons

log = logging.getLogger("lensflow")

_BUSY_SECONDS = 10


@contextmanager
def stored_history(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a site's store, which changes nothing in the file."""
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if not 0 < version <= len(MIGRATIONS):
                remedy = "Upgrade lensflow" if version else "Run the site once"
                raise ConfigError(f"{path} has format {version}. {remedy}, and try again.")
            if version == len(MIGRATIONS):
                yield db
                return
            with closing(sqlite3.connect("")) as copy:  # a temporary file
                db.backup(copy)
                migrate(copy, version)
                yield copy
    except sqlite3.Error as error:
        raise OutputError(f"Cannot read {path}: {error}. Check its permissions.") from None


@contextmanager
def history_in_file(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(Database(None)) as database:
        events = list(_events_in(path))
        numbered = [(number, event, ()) for number, event in enumerate(events, 1)]
        watching = watching_of(path, events)
        # Each camera counts as having read a video, so that no stay begins before it watched.
        watching.videos = {camera: "file" for _, camera in watching.seconds}
        database.commit(Transaction(numbered, watching=watching))
        yield database.read(lambda db: db)


def ongoing_stays(db: sqlite3.Connection) -> list[Stay]:
    rows = db.execute("SELECT key, value FROM state WHERE section = ?", [OBJECTS])
    objects = OpenObjects({key: json.loads(value) for key, value in rows})
    seen = db.execute("SELECT value FROM state WHERE section = ? AND key = 'seen_at'", [RUN])
    return objects.stays(max((json.loads(value) for (value,) in seen), default=0))


def events_set_aside(db: sqlite3.Connection) -> list[Record]:
    rows = db.execute("SELECT key, value FROM state WHERE section = ?", [SET_ASIDE])
    return list(listed({key: json.loads(value) for key, value in rows}))


def masked_areas(db: sqlite3.Connection, camera: str) -> Polygons:
    """The privacy mask with which the camera last ran."""
    rows = db.execute("SELECT value FROM state WHERE section = ? AND key = ?", [MASKS, camera])
    return [area for (value,) in rows for area in json.loads(value)["areas"]]


def _events_in(path: Path) -> Iterator[Record]:
    """The file's events, once each, since a crash may have made a run write some again."""
    seen, unreadable = set[str](), 0
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in filter(str.strip, lines):
                if (event := _event_in(line)) is None:
                    unreadable += 1
                elif event["id"] not in seen:
                    seen.add(event["id"])
                    yield event
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {describe(error)}. Check the path.") from None
    if unreadable and not seen:
        raise ConfigError(f"{path} holds no events. Give a file that 'run --events' wrote.")
    if unreadable:
        log.warning("%d lines of %s are not events, and are left out.", unreadable, path)


def _event_in(line: str) -> Record | None:
    with suppress(ValueError, RecursionError):
        event = json.loads(line)
        if isinstance(event, dict) and event.keys() >= {"id", "time", *SEARCHABLE}:
            return event
    return None
