"""Counts as CSV, for a spreadsheet, or as JSON. Both are made a piece at a time."""

from __future__ import annotations

import codecs
import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice

from lensflow.core.records import Record
from lensflow.storage.counts import COLUMNS, LATER_COLUMNS

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_AT_ONCE = 1000


def as_csv(rows: Iterable[Record]) -> Iterator[bytes]:
    """In UTF-8, with the mark by which Excel knows that.

    A spreadsheet does not read a time that has an offset, so that has a column of its own.
    """
    yield codecs.BOM_UTF8 + ",".join([*COLUMNS, "offset", *LATER_COLUMNS]).encode() + b"\r\n"
    for batch in _batches(rows):
        csv.writer(text := io.StringIO()).writerows(
            [
                row["time"][:16].replace("T", " "),
                *(_cell(row.get(column)) for column in COLUMNS[1:]),
                f"UTC{row['time'][19:]}",
                *map(row.get, LATER_COLUMNS),
            ]
            for row in batch
        )
        yield text.getvalue().encode(errors="replace")


def as_json(rows: Iterable[Record]) -> Iterator[bytes]:
    yield b"["
    for number, batch in enumerate(_batches(rows)):
        yield b", " * bool(number) + json.dumps(batch)[1:-1].encode()
    yield b"]"


def _batches(rows: Iterable[Record]) -> Iterator[list[Record]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, _ROWS_AT_ONCE)), [])


def _cell(value: object) -> object:
    """A spreadsheet would run a name such as `=cmd` as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
