"""Crossings and stays, summed for each quarter of an hour, which fits every time zone's hours."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta, tzinfo
from functools import cache, partial
from time import time as now
from typing import Any, Literal, TypeAlias

from lensflow.core.records import Record, time_of
from lensflow.storage.search import Query, storable
from lensflow.storage.watching import QUARTER, by_quarter

Period: TypeAlias = Literal["hour", "day"]
Stay: TypeAlias = tuple[Record, float, float]  # its camera, zone and label; and Unix times so far

COUNT_FILTERS = ("camera", "line", "zone", "direction", "label")
COLUMNS = ("time", *COUNT_FILTERS, "count", "occupancy", "dwell", "longest_dwell", "speed")
LATER_COLUMNS = ("peak", "watched")  # which come last, so that the others keep their places

_LONGEST_STAY = 366 * 86_400
_KEYS = ", ".join(COUNT_FILTERS)
_VALUES = "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
_ADD = f"""
    INSERT INTO counts {_VALUES}
    ON CONFLICT (quarter, {_KEYS}, video) DO UPDATE SET
        count = count + excluded.count, occupied = occupied + excluded.occupied,
        measured = measured + excluded.measured, total = total + excluded.total,
        most = max(most, excluded.most)
"""


def add(db: sqlite3.Connection, event: Record, video: str = "") -> None:
    """A crossing or an entry counts when it happens, and a stay's length when that ends."""
    kind = event["type"]
    if kind not in ("line_cross", "zone_enter", "zone_leave"):
        return
    moment, measure = time_of(event), event.get("speed" if kind == "line_cross" else "dwell")
    count, sums = int(kind != "zone_leave"), (0, 0.0, 0.0)
    if kind != "zone_enter" and isinstance(measure, int | float):
        sums = 1, measure, measure
    db.execute(_ADD, (int(moment // QUARTER), *_key_of(event), video, count, 0, *sums))
    if kind == "zone_leave":
        db.executemany(_ADD, _spread(db, event, moment - sums[1], moment, video))


def _spread(
    db: sqlite3.Connection, event: Record, start: float, end: float, video: str = ""
) -> list[tuple[object, ...]]:
    """The time that an object spent in a zone, as a row for each quarter that it touches."""
    key, first = _key_of(event), None
    if video:  # whose events have the times of their processing, unless it has a `start_time`
        sql = "SELECT min(quarter) FROM watched WHERE camera = ? AND video = ?"
        [first] = db.execute(sql, (key[0], video)).fetchone()
    return [
        (max(quarter, first or quarter), *key, video, 0, seconds, 0, 0, 0)
        for quarter, seconds in by_quarter(max(start, end - _LONGEST_STAY), end)
    ]


def quarters_of(query: Query) -> tuple[float, float]:
    """The numbers of the first quarter that the query touches, and of the one after its last."""
    first, last = (max(min(t, 1e12), -1e12) / QUARTER for t in (query.after, query.before))
    return math.floor(first), math.ceil(last)


def rows(
    db: sqlite3.Connection, query: Query, by: Period, zone: tzinfo, stays: Sequence[Stay] = ()
) -> Iterator[Record]:
    """Counts for each period that has any, oldest first. `stays` have not yet ended.

    It holds no lock on the file between rows. One connection serves one such query at a time.
    """
    db.execute("CREATE TEMP TABLE IF NOT EXISTS ongoing AS SELECT * FROM counts WHERE 0")
    db.execute("CREATE INDEX IF NOT EXISTS temp.ongoing_by_quarter ON ongoing (quarter)")
    with db:
        db.execute("DELETE FROM ongoing")
        for stay in stays:
            db.executemany(f"INSERT INTO ongoing {_VALUES}", _spread(db, *stay))
    wanted, values = query.condition(COUNT_FILTERS)
    both = "(SELECT * FROM counts UNION ALL SELECT * FROM ongoing)"
    within = f"FROM {both} WHERE quarter >= ? AND quarter < ? AND {wanted}"
    sums = "sum(count), sum(occupied), sum(measured), sum(total), max(most), max(peak)"
    first, last = quarters_of(query)
    while found := db.execute(
        f"SELECT quarter {within} ORDER BY quarter LIMIT 1", (first, last, *values)
    ).fetchone():
        start, end = _period_around(found[0] * QUARTER, by, zone)
        span = max(start, first * QUARTER), min(end, last * QUARTER)
        stamp = datetime.fromtimestamp(start, zone).isoformat(timespec="seconds")
        seconds = (now() if span[0] < now() < span[1] else span[1]) - span[0]
        first, quarters = int(end // QUARTER), (span[0] // QUARTER, span[1] // QUARTER)
        sql = f"SELECT {_KEYS}, {sums} {within} GROUP BY {_KEYS} ORDER BY {_KEYS}"
        watched = cache(partial(_watched, db, *quarters))
        for row in db.execute(sql, (*quarters, *values)).fetchall():
            yield _row(stamp, seconds, watched(row[0]), row)


def _watched(db: sqlite3.Connection, first: float, last: float, camera: str) -> float | None:
    """Seconds in those quarters. None if they have counts from before such time was recorded."""
    within = "WHERE quarter >= ? AND quarter < ? AND camera = ?"
    sql = f"SELECT min(quarter), sum(seconds) FROM watched {within}"
    since, seconds = db.execute(sql, (first, last, camera)).fetchone()
    if not seconds:
        return None
    sql = f"SELECT 1 FROM counts {within} AND count"
    return None if db.execute(sql, (first, since, camera)).fetchone() else float(seconds)


def _row(stamp: str, seconds: float, watched: float | None, sums: Sequence[Any]) -> Record:
    camera, line, zone, direction, label, count, occupied, measured, total, most, peak = sums
    place = {"line": line, "direction": direction} if line else {"zone": zone}
    row: Record = {"time": stamp, "camera": camera, **place, "label": label, "count": count}
    if zone:
        # A parked car's stay goes on through a short outage, which is not watched.
        row["occupancy"] = round(min(occupied / (watched or seconds), peak or math.inf), 3)
    if measured and zone:
        row |= {"dwell": round(total / measured, 1), "longest_dwell": round(most, 1)}
    elif measured:
        row["speed"] = round(total / measured, 1)
    later = {"peak": peak, "watched": watched and round(watched, 1)}
    return row | {column: value for column, value in later.items() if value}


def _key_of(event: Record) -> list[str]:
    return [storable(event.get(column, "")) for column in COUNT_FILTERS]


def _period_around(moment: float, by: Period, zone: tzinfo) -> tuple[float, float]:
    """Where the clocks change, a day has 23 or 25 hours, and an hour may come twice."""
    local = datetime.fromtimestamp(moment, zone)
    if by == "hour":
        start = moment - 60 * local.minute - local.second
        return start, start + 3600
    today, tomorrow = (
        datetime.combine(local.date() + timedelta(days), time(), zone).timestamp()
        for days in (0, 1)
    )
    return min(today, moment), max(tomorrow, moment + QUARTER)
