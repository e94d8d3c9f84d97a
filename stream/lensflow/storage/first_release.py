"""Takes in the files of the first release: its outbox, and its list of events for the page.

Each is renamed to `NAME.imported` once its content is in the store.
"""

from __future__ import annotations

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.records import Record, json_safe
from lensflow.storage import unseen
from lensflow.storage.database import (
    SEARCHABLE,
    StateKey,
    check_pages,
    connect,
    is_damage,
    move_aside,
)
from lensflow.storage.identity import SiteIdentity, warn_of_waiting
from lensflow.storage.ledger import Ledger
from lensflow.storage.search import Query, search, storable
from lensflow.storage.sections import LABELS, LINE_TOTALS, MQTT, SWITCHES
from lensflow.system.files import writing

log = logging.getLogger("lensflow")

_OUTBOX_FORMAT = 1
_MOST_KNOWN = 200_000  # more than an outbox held


@dataclass(slots=True)
class _Content:
    history: list[Record] = field(default_factory=list)
    waiting: list[Record] = field(default_factory=list)
    objects: dict[str, Record] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    unreadable: list[tuple[str, str]] = field(default_factory=list)


def earlier_files(state_dir: Path, identity: SiteIdentity) -> list[Path]:
    """Those that this site left, and that have not been taken in."""
    paths = []
    if identity.broker:
        digest = hashlib.sha256(identity.broker.encode()).hexdigest()[:12]
        paths.append(state_dir / f"outbox-{digest}.sqlite")
    if identity.port:
        paths.append(state_dir / f"web-events-{identity.port}.jsonl")
    return [path for path in paths if path.is_file()]


def import_files(paths: list[Path], ledger: Ledger, outbox: str) -> None:
    """`outbox` is the consumer that gets the events which were waiting."""
    content = _read(paths)
    # A crash may have come between an earlier import and its renaming of the files.
    known = {
        event["id"] for event in ledger.read(lambda db: search(db, Query(), _MOST_KNOWN)) or ()
    }
    listed = known | {event["id"] for event in content.waiting}
    events: list[tuple[Record, tuple[str, ...]]] = [
        *((event, ()) for event in content.history if event["id"] not in listed),
        *((event, (outbox,)) for event in content.waiting if event["id"] not in known),
    ]
    if content.unreadable:
        log.error("%d unreadable rows of %s are set aside.", len(content.unreadable), paths[0])
    state = dict(_state_in(content.notes, ledger))
    if ledger.adopt(events, content.objects, state, content.unreadable):
        ledger.read(lambda db: _mark_as_seen(db, (event for event, _ in events)))
        for path in filter(Path.exists, paths):
            with writing(path):
                path.replace(f"{path}.imported")
                Path(f"{path}-journal").unlink(missing_ok=True)
            log.info("%s is taken into the site's store.", path)


def _mark_as_seen(db: sqlite3.Connection, events: Iterable[Record]) -> None:
    with db:
        unseen.remove(db, {storable(event["object_id"]) for event in events})


def read_state(paths: list[Path], ledger: Ledger) -> None:
    """Take only the switches and totals, for a store in memory. The files stay for a later run."""
    ledger.adopt([], {}, dict(_state_in(_read(paths).notes, ledger)), [])


def warn_of_old_outboxes(state_dir: Path) -> None:
    """Point out those of other brokers or prefixes, if events wait in them."""
    for other in sorted(state_dir.glob("outbox-*.sqlite")):
        with suppress(sqlite3.Error), closing(sqlite3.connect(other, timeout=0)) as database:
            if waiting := database.execute("SELECT count(*) FROM events").fetchone()[0]:
                warn_of_waiting(other, waiting)


def _read(paths: list[Path]) -> _Content:
    content = _Content()
    for path in paths:
        read = _read_outbox if path.suffix == ".sqlite" else _read_page_events
        read(path, content)
    return content


def _read_outbox(path: Path, content: _Content) -> None:
    try:
        with closing(connect(path)) as database:
            database.executescript("BEGIN EXCLUSIVE; COMMIT;")
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > _OUTBOX_FORMAT:
                raise ConfigError(f"{path} has the unknown format {version}. Move it away.")
            check_pages(database)
            if version:
                _read_tables(database, content)
    except sqlite3.Error as error:
        if is_damage(error):
            log.error("%s is damaged (%s). It is kept as %s.", path, error, move_aside(path))
        elif error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise OutputError(f"{path} is in use by another lensflow. Stop that one.") from None
        else:
            raise OutputError(f"Cannot read {path}: {error}. Check 'state_dir'.") from None


def _read_tables(database: sqlite3.Connection, content: _Content) -> None:
    for (text,) in database.execute("SELECT record FROM events ORDER BY sequence"):
        if event := _event_in(text, content):
            content.waiting.append(event)
    query = "SELECT object_id, zone, record FROM unfinished ORDER BY zone != '', rowid"
    for subject, zone, text in database.execute(query):
        if event := _event_in(text, content):
            entry = content.objects.setdefault(subject, {"last": event, "zones": []})
            if zone:
                entry["zones"].append(zone)
    for key, text in database.execute("SELECT key, value FROM notes"):
        try:
            content.notes[key] = json.loads(text)
        except ValueError:
            content.unreadable.append(("outbox", text))


def _read_page_events(path: Path, content: _Content) -> None:
    with writing(path):
        lines = path.read_text(errors="replace", encoding="utf-8").splitlines()
    content.history += filter(None, (_event_in(line, content) for line in lines if line.strip()))


def _event_in(text: str, content: _Content) -> Record | None:
    with suppress(ValueError):
        event = json_safe(json.loads(text))  # which may have NaN in it
        if isinstance(event, dict) and event.keys() >= {"id", *SEARCHABLE}:
            return event
    content.unreadable.append(("first release", text))
    return None


def _state_in(notes: dict[str, Any], ledger: Ledger) -> Iterator[tuple[StateKey, Any]]:
    yield from (((SWITCHES, camera), False) for camera in notes.get("off", ()))
    yield from (((LABELS, camera), labels) for camera, labels in notes.get("labels", {}).items())
    yield from (
        ((MQTT, key), notes[key]) for key in notes.keys() & {"topics", "entities", "client"}
    )
    totals = {camera: dict(each) for camera, each in ledger.section(LINE_TOTALS).items()}
    for topic, total in notes.get("crossings", {}).items():
        camera, _, way = topic.split("/", 2)
        own = totals.setdefault(camera, {})
        own[way] = max(own.get(way, 0), total)
    yield from (((LINE_TOTALS, camera), each) for camera, each in totals.items())
