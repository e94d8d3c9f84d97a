"""The watched time and the peaks of a run that has no database, beside its file of events."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lensflow.core.records import Record, time_of
from lensflow.storage.watching import Watching
from lensflow.system.files import write_atomically

_VERSION = 1
_LONGEST_RUN = 366 * 86_400


def write_beside(events: Path, db: sqlite3.Connection, last_event: str) -> None:
    """It holds the id of the `last_event`, so that it is not taken for another run's."""
    if seconds := db.execute("SELECT quarter, camera, seconds FROM watched").fetchall():
        peaks = db.execute("SELECT quarter, camera, zone, label, peak FROM counts WHERE peak")
        content = {"version": _VERSION, "last_event": last_event, "watched": seconds}
        text = json.dumps(content | {"peaks": peaks.fetchall()})
        write_atomically(_beside(events), text.encode())


def watching_of(path: Path, events: Sequence[Record]) -> Watching:
    """What was written beside these events. Or else each camera watched up to its last one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        content, found = json.loads(_beside(path).read_bytes()), Watching()
        if (content["version"], content["last_event"]) == (_VERSION, events[-1]["id"]):
            found.seconds |= {(int(q), str(c)): float(s) for q, c, s in content["watched"]}
            found.peaks |= {(int(q), c, z, kind): int(n) for q, c, z, kind, n in content["peaks"]}
            return found
    found = Watching()
    timed = (each for each in events if isinstance(each.get("media_time"), int | float))
    latest = {str(each["camera"]): each for each in sorted(timed, key=lambda e: e["media_time"])}
    for camera, event in latest.items():
        if 0 < event["media_time"] < _LONGEST_RUN:
            found.add(camera, time_of(event), event["media_time"], {})
    return found


def _beside(events: Path) -> Path:
    return events.with_name(f"{events.name}.watched")
