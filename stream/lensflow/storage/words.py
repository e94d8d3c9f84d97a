"""The index of events by their visits' words, in SQLite's FTS5.

A name, a colour and a description arrive in different events, so every event is indexed under all
that is known of its visit. A row's key begins with its time, and its text ends with its kind, so
that a search reads no more than its page, however common a word is.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from lensflow.core.records import Record
from lensflow.storage import phrases

# The fields of an event that are searched, and how many of each one's latest values a visit keeps.
FIELDS = {
    **dict.fromkeys(("name", "plate", "colour"), 1),  # a later one is a correction
    **dict.fromkeys(("label", "state", "description", "alert", "amends", "top_labels"), 20),
}
TABLE = """
    CREATE VIRTUAL TABLE words USING fts5(
        text, sequence UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2', columnsize = 0
    );
"""

_OF_A_MAPPING = ("label", "alert")
_ROWS_AT_ONCE = 20_000
_Told = dict[str, list[str]]  # a visit's values, by field


def first_key(time: str) -> str:
    """SQL for the least key at a Unix time. An event's has 20 bits of its sequence number too."""
    return f"(CAST(round(1000 * max(min({time}, 8e9), -8e9)) AS INTEGER) << 20)"


def key_of(row: str) -> str:
    return f"({first_key(f'{row}.time')} + ({row}.sequence & 1048575))"


def add(db: sqlite3.Connection, events: Mapping[int, Record]) -> None:
    """Index events that have just been stored, and any earlier ones that they tell more of."""
    due, visits, stored = set(events), dict[str, _Told](), dict[str, _Told]()
    learnt_at: dict[str, int] = {}
    for sequence, event in events.items():
        if (subject := phrases.storable(event["object_id"])) not in visits:
            visits[subject] = stored[subject] = _told_of(db, subject)
        if (told := _with(visits[subject], event)) != visits[subject] or not told:
            visits[subject], learnt_at[subject] = told, sequence
    for subject, sequence in learnt_at.items():
        name, plate = (visits[subject].get(key, [None])[0] for key in ("name", "plate"))
        db.execute(
            "REPLACE INTO visits SELECT ?, ?, ?, ?, kind, time FROM events WHERE sequence = ?",
            (subject, name, plate, json.dumps(visits[subject]), sequence),
        )
        if stored[subject]:
            own = db.execute("SELECT sequence FROM events WHERE object_id = ?", [subject])
            due.update(sequence for (sequence,) in own)
    texts = {subject: _text_of(told) for subject, told in visits.items()}
    sql = f"SELECT {key_of('events')}, object_id, kind, sequence FROM events WHERE sequence = ?"
    rows = sorted(row for sequence in due for row in db.execute(sql, [sequence]))
    db.executemany(  # in the order of their keys, or FTS5 would write a segment for each
        "REPLACE INTO words (rowid, text, sequence) VALUES (?, ?, ?)",
        ((key, f"{texts.get(of, '')} {phrases.kind_term(kind)}", n) for key, of, kind, n in rows),
    )


def add_all(db: sqlite3.Connection) -> None:
    """Index every event that can be read, while none is indexed."""
    rows = db.execute("SELECT sequence, record FROM events ORDER BY sequence")
    while some := rows.fetchmany(_ROWS_AT_ONCE):
        _add_rows(db, some)


def renew(db: sqlite3.Connection, subject: str) -> None:
    """Index a visit afresh, after its stored events have been changed."""
    db.execute("DELETE FROM visits WHERE object_id = ?", [subject])
    sql = "SELECT sequence, record FROM events WHERE object_id = ? ORDER BY sequence"
    _add_rows(db, db.execute(sql, [subject]).fetchall())


def newest(
    db: sqlite3.Connection,
    expression: str,
    span: tuple[float, float],
    limit: int,
    offset: int,
    *,
    also: str = "1",
) -> list[int]:
    """The sequence numbers of the events that match, from one Unix time until before another.

    `also` is SQL for a further condition.
    """
    sql = f"""
        SELECT sequence FROM words WHERE words MATCH ?1
            AND rowid >= {first_key("?2")} AND rowid < {first_key("?3")} AND {also}
        ORDER BY rowid DESC LIMIT ?4 OFFSET ?5
    """
    return [sequence for (sequence,) in db.execute(sql, (expression, *span, limit, offset))]


def among(db: sqlite3.Connection, subjects: Iterable[str], expression: str) -> set[str]:
    """Those of a few stored visits that match."""
    return _matching({subject: _told_of(db, subject) for subject in subjects}, expression)


def matching(events: Sequence[Record], expression: str) -> set[str]:
    """The ids of the visits that match, by events that are in no index, and newest first."""
    visits: dict[str, _Told] = {}
    for event in reversed(events):
        visits[event["object_id"]] = _with(visits.get(event["object_id"], {}), event)
    return _matching(visits, expression)


def _matching(visits: dict[str, _Told], expression: str) -> set[str]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(TABLE)
        rows = ((_text_of(told), place) for place, told in enumerate(visits.values()))
        db.executemany("INSERT INTO words VALUES (?, ?)", rows)
        found = db.execute("SELECT sequence FROM words WHERE words MATCH ?", [expression])
        subjects = list(visits)
        return {subjects[place] for (place,) in found}


def _add_rows(db: sqlite3.Connection, rows: Iterable[tuple[int, str]]) -> None:
    events = {}
    for sequence, text in rows:
        with suppress(ValueError, TypeError):
            if isinstance(event := json.loads(text), dict) and "object_id" in event:
                events[sequence] = event
    add(db, events)


def _told_of(db: sqlite3.Connection, subject: str) -> _Told:
    for (text,) in db.execute("SELECT told FROM visits WHERE object_id = ?", [subject]):
        with suppress(ValueError, TypeError):
            return dict(json.loads(text))
    return {}


def _with(told: _Told, event: Record) -> _Told:
    for field in FIELDS.keys() & event.keys():
        for text in map(phrases.storable, _texts_in(event[field])):
            if text not in (known := told.get(field, [])):
                told = told | {field: [*known, text][-FIELDS[field] :]}
    return told


def _text_of(told: _Told) -> str:
    texts = (text for field in FIELDS for text in told.get(field, ()))
    return phrases.indexed(texts, plate="".join(told.get("plate", ())))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list) and value:  # a classifier's answers, the best first
        yield from _texts_in(value[0])
    elif isinstance(value, dict):
        yield from (text for key in _OF_A_MAPPING for text in _texts_in(value.get(key)))
