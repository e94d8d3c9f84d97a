"""Events grouped by their object, as the page lists them and marks them on a timeline."""

from __future__ import annotations

import json
import sqlite3
from itertools import count, islice

from lensflow.core.errors import ConfigError
from lensflow.core.records import Record, time_of
from lensflow.storage import likeness, words
from lensflow.storage.search import KIND_COLUMNS, Query, search, storable

_EVENTS_AT_ONCE = 200
_MOST_OF_A_VISIT = 50  # of its latest events
_MOST_MARKS = 5000


def visits(db: sqlite3.Connection, query: Query, limit: int) -> list[Record]:
    """Visits, newest first: each the `event` with which it first matched, and its latest `events`.

    So a visit keeps its place while it goes on. Those at one moment are never split by the limit.
    """
    found: list[Record] = []
    firsts: dict[str, str | None] = {}
    for offset in count(0, _EVENTS_AT_ONCE):
        events = search(db, query, _EVENTS_AT_ONCE, offset)
        for event in events:
            if len(found) >= limit and time_of(event) < time_of(found[-1]["event"]):
                return found
            if (subject := event["object_id"]) not in firsts:
                firsts[subject] = _first_match(db, query, subject).get("id")
            if event["id"] == firsts[subject]:
                found.append({"event": event, "events": events_of(db, subject)})
        if not events:
            break
    return found


def like(db: sqlite3.Connection, subject: str, query: Query, limit: int) -> list[Record]:
    """The visits that are most like that one, as `visits` gives them, each with its `likeness`."""
    if not events_of(db, subject):
        raise ConfigError(
            f"There is no visit {subject[:60]!a}. Give an event's object_id. Old ones are removed."
        )
    ranked = likeness.ranked(db, subject, query)
    wanted = words.among(db, ranked, query.expression) if query.expression else ranked
    found = (
        {"event": first, "events": events_of(db, other), "likeness": score}
        for other, score in ranked.items()
        if other in wanted and (first := _first_match(db, query, other))
    )
    return list(islice(found, limit))


def events_of(db: sqlite3.Connection, subject: str) -> list[Record]:
    """A visit's latest events, newest first."""
    return search(db, Query(filters={"object_id": subject}), _MOST_OF_A_VISIT)


def _first_match(db: sqlite3.Connection, query: Query, subject: str) -> Record:
    """Whatever the query's words, since all of a visit's events have the same. Empty if none."""
    of_kind, values = query.condition(KIND_COLUMNS)
    sql = f"""
        SELECT record FROM events INDEXED BY events_by_object
        WHERE object_id = ? AND time >= ? AND time < ? AND json_valid(record)
            AND kind IN (SELECT kind FROM kinds WHERE {of_kind})
        ORDER BY time, sequence LIMIT 1
    """
    first = db.execute(sql, (storable(subject), query.after, query.before, *values)).fetchone()
    return json.loads(first[0]) if first else {}


def marks(db: sqlite3.Connection, query: Query) -> list[Record]:
    """Each arrival and each alert, oldest first."""
    of_kind, values = query.condition(KIND_COLUMNS)
    sql = f"""
        SELECT time, type, label, object_id FROM events INDEXED BY events_by_kind
        WHERE kind IN (SELECT kind FROM kinds WHERE {of_kind} AND type IN ('new', 'alert'))
            AND time >= ? AND time < ?
        ORDER BY time DESC LIMIT {_MOST_MARKS}
    """
    rows = reversed(db.execute(sql, (*values, query.after, query.before)).fetchall())
    return [dict(zip(("time", "type", "label", "object_id"), row, strict=True)) for row in rows]


def kinds(db: sqlite3.Connection) -> list[Record]:
    """Each camera, label and zone that have occurred together, as choices for filters."""
    rows = db.execute("SELECT DISTINCT camera, label, zone FROM kinds")
    return [dict(zip(("camera", "label", "zone"), row, strict=True)) for row in rows]
