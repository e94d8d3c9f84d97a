"""Events grouped by their object, as the page lists them and marks them on a timeline."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace
from itertools import count, islice

from lensflow.core.errors import ConfigError
from lensflow.core.records import Record, time_of
from lensflow.storage import likeness, unseen, words
from lensflow.storage.search import KIND_COLUMNS, Query, search, storable, subjects

_EVENTS_AT_ONCE = 200
_MOST_OF_A_VISIT = 50  # of its latest events
_MOST_COUNTED = 99  # of unseen visits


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
                found.append(_visit(db, event))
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
        _visit(db, first) | {"likeness": score}
        for other, score in ranked.items()
        if other in wanted
        and (not query.unseen or unseen.has(db, other))
        and (first := _first_match(db, query, other))
    )
    return list(islice(found, limit))


def count_unseen(db: sqlite3.Connection, query: Query) -> Record:
    """Their `count`, whether there are `more` than it goes up to, and `through` which event."""
    through, query = unseen.latest_sequence(db), replace(query, unseen=True)
    found, most = set[str](), 2 * _EVENTS_AT_ONCE
    while len(found) <= _MOST_COUNTED:
        found = set(some := subjects(db, query, most := 2 * most))
        if len(some) < most:
            break
    more = len(found) > _MOST_COUNTED
    return {"count": min(len(found), _MOST_COUNTED), "more": more, "through": through}


def _visit(db: sqlite3.Connection, event: Record) -> Record:
    subject = storable(event["object_id"])
    return {"event": event, "events": events_of(db, subject), "seen": not unseen.has(db, subject)}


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


def marks(db: sqlite3.Connection, query: Query) -> dict[str, list[float]]:
    """The Unix times of the `new` and the `alert` events, in order: of each second, the first."""
    of_kind, values = query.condition(KIND_COLUMNS)
    sql = f"""
        SELECT min(time) FROM events INDEXED BY events_by_kind
        WHERE kind IN (SELECT kind FROM kinds WHERE {of_kind} AND type = ?)
            AND time >= ? AND time < ?
        GROUP BY CAST(time AS INTEGER) ORDER BY 1
    """
    span = query.after, query.before
    return {
        type_: [time for (time,) in db.execute(sql, (*values, type_, *span))]
        for type_ in ("new", "alert")
    }


def kinds(db: sqlite3.Connection) -> list[Record]:
    """Each camera, label and zone that have occurred together, as choices for filters."""
    rows = db.execute("SELECT DISTINCT camera, label, zone FROM kinds")
    return [dict(zip(("camera", "label", "zone"), row, strict=True)) for row in rows]
