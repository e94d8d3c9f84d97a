"""Keeps which visits nobody has seen yet.

The table `unseen` has a key for every event of such a visit, in the order of `events_by_kind`, so
that a search among them is as quick as any other. What is not in it counts as seen.
"""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Iterable, Sequence

_KEYS_WHERE = "SELECT kind, time, sequence FROM events WHERE"
_KEYS = f"{_KEYS_WHERE} object_id = ?"
_OF_A_ROW = "SELECT 1 FROM unseen WHERE (kind, time, sequence) = (e.kind, e.time, e.sequence)"
HAS_WORDS_ROW = f"(SELECT EXISTS ({_OF_A_ROW}) FROM events e WHERE e.sequence = words.sequence)"


def add(db: sqlite3.Connection, sequence: int, subject: str, event_type: str) -> None:
    """Follow an event that has just been stored. A visit is unseen from its start or an alert."""
    earlier = _is_unseen_before(db, subject, sequence)
    if earlier or (earlier is None and event_type != "end"):
        db.execute(f"REPLACE INTO unseen {_KEYS_WHERE} sequence = ?", [sequence])
    elif event_type == "alert":
        db.execute(f"REPLACE INTO unseen {_KEYS}", [subject])


def has(db: sqlite3.Connection, subject: str) -> bool:
    return bool(_is_unseen_before(db, subject, math.inf))


def earliest_time(db: sqlite3.Connection) -> float:
    """Of an unseen event, and infinite if there is none."""
    sql = "SELECT min((SELECT min(time) FROM unseen WHERE kind = kinds.kind)) FROM kinds"
    [earliest] = db.execute(sql).fetchone()
    return math.inf if earliest is None else float(earliest)


def latest_sequence(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(sequence), 0) FROM events").fetchone()[0])


def remove(db: sqlite3.Connection, subjects: Iterable[str], through: int | None = None) -> None:
    """Mark visits as seen, but for those that began or raised an alert after event `through`."""
    seen = (each for each in subjects if through is None or not _has_news(db, each, through))
    forget(db, "object_id = ?", ([each] for each in seen))


def forget(db: sqlite3.Connection, where: str, values: Iterable[Sequence[object]]) -> None:
    """Remove the keys of the events that an SQL condition selects, with each of those values."""
    keys = [key for each in values for key in db.execute(f"{_KEYS_WHERE} {where}", each)]
    db.executemany("DELETE FROM unseen WHERE kind = ? AND time = ? AND sequence = ?", keys)


def remove_all(db: sqlite3.Connection, through: int) -> None:
    """As `remove`, for every visit. It reads only the events after `through`."""
    later = db.execute("SELECT object_id FROM events NOT INDEXED WHERE sequence > ?", [through])
    kept = [[each] for (each,) in set(later) if has(db, each) and _has_news(db, each, through)]
    db.execute("DELETE FROM unseen")
    db.executemany(f"INSERT INTO unseen {_KEYS}", kept)


def _has_news(db: sqlite3.Connection, subject: str, through: int) -> bool:
    sql = """
        SELECT min(sequence) > ?2 OR max(sequence > ?2 AND type = 'alert')
        FROM events WHERE object_id = ?1
    """
    return bool(db.execute(sql, (subject, through)).fetchone()[0])


def _is_unseen_before(db: sqlite3.Connection, subject: str, sequence: float) -> bool | None:
    """None if the visit has no event before that one."""
    sql = f"""
        SELECT EXISTS ({_OF_A_ROW}) FROM events e WHERE object_id = ? AND sequence < ?
        ORDER BY sequence DESC LIMIT 1
    """
    row = db.execute(sql, (subject, sequence)).fetchone()
    return bool(row[0]) if row else None
