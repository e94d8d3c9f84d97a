"""Finds events among millions, by time and by any of camera, type, label, zone and words."""

from __future__ import annotations

import heapq
import json
import math
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from itertools import islice

from lensflow.core.records import Record, time_of
from lensflow.storage import phrases, unseen, words
from lensflow.storage.phrases import storable as storable
from lensflow.system.times import span_in

KIND_COLUMNS = ("camera", "type", "label", "zone")
WORDS = "q"
EVENT_FILTERS = (*KIND_COLUMNS, "object_id", WORDS)
_FEW = 2000  # events


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """From `after` up to, and not including, `before`. Both are Unix times."""

    filters: Mapping[str, str] = field(default_factory=dict)
    after: float = -math.inf
    before: float = math.inf
    expression: str | None = None  # for the index of words
    unseen: bool = False  # only the stored events of visits that nobody has seen

    @classmethod
    def read(cls, given: Mapping[str, str | None], filters: Iterable[str], zone: tzinfo) -> Query:
        """From what a user typed. Raises ConfigError."""
        after, before = span_in(given, ("after", "before"), zone)
        wanted = {key: value for key in filters if (value := given.get(key)) is not None}
        typed = wanted.pop(WORDS, "").strip()
        expression = phrases.expression_for(typed) if typed else None
        return cls(filters=wanted, after=after, before=before, expression=expression)

    def among(self, events: Iterable[Record]) -> list[Record]:
        """Those that match, of events that are not in the database, and are newest first."""
        found = list(events)
        if found and self.expression:
            visits = words.matching(found, self.expression)
            found = [event for event in found if event["object_id"] in visits]
        wanted = (event for event in found if self.filters.items() <= event.items())
        return [event for event in wanted if self.after <= time_of(event) < self.before]

    def condition(self, columns: Iterable[str]) -> tuple[str, list[str]]:
        """SQL for those of its filters that are among these columns, and the values for it."""
        given = [column for column in columns if column in self.filters]
        sql = " AND ".join(["1", *(f"{column} = ?" for column in given)])
        return sql, [storable(self.filters[column]) for column in given]


def kind_of(db: sqlite3.Connection, event: Record) -> int:
    values = [storable(event.get(column, "")) for column in KIND_COLUMNS]
    where = " AND ".join(f"{column} = ?" for column in KIND_COLUMNS)
    if known := db.execute(f"SELECT kind FROM kinds WHERE {where}", values).fetchone():
        return int(known[0])
    return db.execute("INSERT INTO kinds VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0


def search(db: sqlite3.Connection, query: Query, limit: int, offset: int = 0) -> list[Record]:
    """The events that match, newest first. A row that cannot be read is passed over."""
    events = []
    for sequence in _sequences(db, query, limit, offset):
        for (text,) in db.execute("SELECT record FROM events WHERE sequence = ?", [sequence]):
            with suppress(ValueError):
                events.append(json.loads(text))
    return events


def subjects(db: sqlite3.Connection, query: Query, limit: int, offset: int = 0) -> list[str]:
    """The `object_id` of each event that `search` would give."""
    return list(_subjects_of(db, _sequences(db, query, limit, offset)).values())


def _subjects_of(db: sqlite3.Connection, sequences: Iterable[int]) -> dict[int, str]:
    sql = "SELECT object_id FROM events WHERE sequence = ?"
    return {sequence: each for sequence in sequences for (each,) in db.execute(sql, [sequence])}


def _few_unseen(db: sqlite3.Connection, query: Query, expression: str) -> list[int] | None:
    """None if they are many. A few are read sooner than all the events that have a common word."""
    if len(sequences := _sequences(db, replace(query, expression=None), _FEW, 0)) == _FEW:
        return None
    own = _subjects_of(db, sequences)
    matching = words.among(db, set(own.values()), expression)
    return [sequence for sequence, subject in own.items() if subject in matching]


def _sequences(db: sqlite3.Connection, query: Query, limit: int, offset: int) -> list[int]:
    of_kind, values = query.condition(KIND_COLUMNS)
    kinds = f"SELECT kind FROM kinds WHERE {of_kind}"
    span, newest = (query.after, query.before), "time >= ? AND time < ? ORDER BY 1 DESC, 2 DESC"
    if "object_id" in query.filters:
        subject = storable(query.filters["object_id"])
        if query.expression and not words.among(db, [subject], query.expression):
            return []
        if query.unseen and not unseen.has(db, subject):
            return []
        own = f"events INDEXED BY events_by_object WHERE object_id = ? AND kind IN ({kinds}) AND"
        values = [subject, *values]
    elif expression := query.expression:
        if query.unseen and (few := _few_unseen(db, query, expression)) is not None:
            return few[offset : offset + limit]
        if values:
            if not (wanted := [kind for (kind,) in db.execute(kinds, values)]):
                return []
            expression = f"({expression}) AND {phrases.of_kinds(wanted)}"
        if not query.unseen:
            return words.newest(db, expression, span, limit, offset)
        span = max(query.after, unseen.earliest_time(db)), query.before
        return words.newest(db, expression, span, limit, offset, also=unseen.HAS_WORDS_ROW)
    elif not values and not query.unseen:
        own = "events WHERE"
    else:  # each kind's index is in order of time already, so only the page itself is read
        table = "unseen" if query.unseen else "events"
        one_kind = f"SELECT time, sequence FROM {table} WHERE kind = ? AND {newest}"
        with ExitStack() as cursors:
            runs = [
                cursors.enter_context(closing(db.execute(one_kind, (kind, *span))))
                for (kind,) in db.execute(kinds, values).fetchall()
            ]
            page = islice(heapq.merge(*runs, reverse=True), offset, offset + limit)
            return [sequence for _, sequence in page]
    sql = f"SELECT time, sequence FROM {own} {newest} LIMIT ? OFFSET ?"
    return [sequence for _, sequence in db.execute(sql, (*values, *span, limit, offset))]
