"""Copies every row that can still be read out of a damaged store."""

from __future__ import annotations

import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any

from lensflow.storage import words

_ROWS_AT_ONCE = 2000
_LARGEST_KEY = 1 << 40
# Each table's key, in whose order its own pages are read, so that no index is needed.
_KEYS = {
    "kinds": ("rowid",),
    "events": ("rowid",),
    "pending": ("sequence", "consumer"),
    "state": ("section", "key"),
    "counts": ("quarter", "camera", "line", "zone", "direction", "label", "video"),
    "watched": ("rowid",),
    "heat": ("rowid",),
    "signatures": ("rowid",),
    "unseen": ("kind", "time", "sequence"),
    "set_aside": ("rowid",),
}
_LOST_KINDS = """
    INSERT OR IGNORE INTO kinds
    SELECT kind, camera, type, label, coalesce(json_extract(record, '$.zone'), '') FROM events
    WHERE kind NOT IN (SELECT kind FROM kinds) AND json_valid(record) GROUP BY kind
"""

Row = tuple[Any, ...]


def salvage(damaged: sqlite3.Connection, fresh: sqlite3.Connection) -> list[str]:
    """`fresh` has the same tables. Returns those of which a part could not be read."""
    with suppress(sqlite3.DatabaseError):
        damaged.execute("PRAGMA writable_schema = ON")  # or a file that was cut short gives nothing
    readers = [_TableReader(damaged, table, keys) for table, keys in _KEYS.items()]
    with fresh:
        for reader in readers:
            for rows in reader.batches():
                marks = ", ".join("?" * len(rows[0]))
                with suppress(sqlite3.IntegrityError):
                    fresh.executemany(
                        f"INSERT OR IGNORE INTO {reader.table} VALUES ({marks})", rows
                    )
        fresh.execute(_LOST_KINDS)
        words.add_all(fresh)
        fresh.execute("DELETE FROM unseen WHERE sequence NOT IN (SELECT sequence FROM events)")
        fresh.execute(
            "DELETE FROM signatures WHERE object_id NOT IN (SELECT object_id FROM visits)"
        )
    return [reader.table for reader in readers if reader.met_damage]


class _TableReader:
    def __init__(self, db: sqlite3.Connection, table: str, keys: Sequence[str]) -> None:
        self.table, self.met_damage = table, False
        self._db, self._keys = db, keys

    def batches(self) -> Iterator[list[Row]]:
        """Forwards up to any damage, and then backwards from each readable place beyond it."""
        start: Row | None = ()
        while start is not None:
            reached = yield from self._run(start, ">")
            if self._read(reached, ">", 1) == []:
                return
            self.met_damage, start = True, self._beyond(reached)
            yield from self._run(start or (), "<=")

    def _run(self, start: Row, way: str) -> Generator[list[Row], None, Row]:
        """Until the end, or a page that cannot be read. Returns the last key."""
        most, ends = _ROWS_AT_ONCE, set[Row]()
        while most and (found := self._read(start, way, most)) != []:
            if found is None:
                most //= 2
                continue
            start, way = found[-1][: len(self._keys)], way[0]
            if start in ends:  # its pages lead in a circle
                break
            ends.add(start)
            yield [row[len(self._keys) :] for row in found]
        return start

    def _beyond(self, key: Row) -> Row | None:
        """A key past the damage, by steps that double. None if there is no way to step."""
        first, step = key[0] if key else 0, 1
        while isinstance(first, int) and step < _LARGEST_KEY:
            if (found := self._read((first + step,), ">", 1)) == []:
                break
            if found and isinstance(found[0][0], int) and found[0][0] > first:
                return found[0][: len(self._keys)]
            step *= 2
        return None

    def _read(self, key: Row, way: str, most: int) -> list[Row] | None:
        """Each row after its key. None where it meets damage."""
        order = ", ".join(f"{each} {'ASC' if way == '>' else 'DESC'}" for each in self._keys)
        compared, marks = ", ".join(self._keys[: len(key)]), ", ".join("?" * len(key))
        where = f"WHERE ({compared}) {way} ({marks})" if key else ""
        query = (
            f"SELECT {', '.join(self._keys)}, * FROM {self.table} {where} ORDER BY {order} LIMIT ?"
        )
        try:
            return self._db.execute(query, (*key, most)).fetchall()
        except sqlite3.DatabaseError:
            return None
