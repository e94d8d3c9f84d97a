"""The index of events by their words, in SQLite's FTS5."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from lensflow.core.errors import ConfigError
from lensflow.core.records import Record

# The fields of an event that are searched. A new one needs only its name here.
FIELDS = ("label", "name", "plate", "colour", "description", "alert", "amends", "top_labels")
TABLE = """
    CREATE VIRTUAL TABLE words USING fts5(
        text, tokenize = 'porter unicode61 remove_diacritics 2', columnsize = 0
    );
"""
MATCHING = "SELECT rowid FROM words WHERE words MATCH ?"

_OF_A_MAPPING = ("label", "alert")
_TERM = re.compile(r'"([^"]*)"|([^\s"]+)')
_WORD = re.compile(r"[^\W_]+")
# These scripts put no spaces between words, so each of their characters is one.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def add(db: sqlite3.Connection, sequence: int, event: Record) -> None:
    text = " ".join(text for field in FIELDS for text in _texts_in(event.get(field)))
    db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (sequence, _spaced(text)))


def add_all(db: sqlite3.Connection) -> None:
    """Index every event that can be read, while none is indexed."""
    for sequence, text in db.execute("SELECT sequence, record FROM events"):
        with suppress(ValueError, TypeError, AttributeError):
            add(db, sequence, json.loads(text))


def expression_for(typed: str) -> str:
    """FTS5's query for all of the words. Only quotes and a final `*` have a meaning in them."""
    terms = ["".join(each) for each in _TERM.findall(typed)]
    parts = [(_WORD.findall(_spaced(term)), "*" * term.endswith("*")) for term in terms]
    if not (parts := [(words, star) for words, star in parts if words]):
        raise ConfigError(f"There is no word in {typed!r}. Search for letters or digits.")
    each_word = " ".join(f'"{" ".join(words)}"{star}' for words, star in parts)
    joined = "".join(word for words, _ in parts for word in words)  # as a number plate is stored
    return f'({each_word}) OR "{joined}"{parts[-1][1]}'


def matching(events: Sequence[Record], expression: str) -> list[Record]:
    """Those that match, of events that are in no index."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(TABLE)
        for place, event in enumerate(events):
            add(db, place, event)
        return [events[place] for (place,) in db.execute(f"{MATCHING} ORDER BY 1", [expression])]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and value:  # a classifier's answers, the best first
        yield from _texts_in(value[0])
    elif isinstance(value, dict):
        yield from (text for key in _OF_A_MAPPING for text in _texts_in(value.get(key)))


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text.encode(errors="replace").decode())
