import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.errors import ConfigError
from lensflow.core.records import timestamp
from lensflow.storage import counts, heat, open_objects
from lensflow.storage.database import MIGRATIONS, Database, Transaction
from lensflow.storage.open_objects import OpenObjects
from lensflow.storage.search import EVENT_FILTERS, Query, search
from lensflow.storage.tables import as_csv

BEGINNING = ("new", "zone_enter")
BERLIN, KATHMANDU = ZoneInfo("Europe/Berlin"), ZoneInfo("Asia/Kathmandu")


def at(text):
    return datetime.fromisoformat(text).timestamp()


def event(time, type="line_cross", **more):
    time = timestamp(at(time) if isinstance(time, str) else time)
    place = {"line": "gate", "direction": "in"} if type == "line_cross" else {}
    return {"camera": "door", "label": "person", "object_id": "a", "type": type, "time": time} | (
        place | more
    )


def holding(events):
    database = Database(None)
    database.commit(Transaction([(n, each, ()) for n, each in enumerate(events, 1)]))
    return database.read(lambda db: db)


def counted(events, by="hour", zone=UTC, stays=(), **query):
    return list(counts.rows(holding(events), Query(**query), by, zone, stays))


_FIELDS = {key: st.sampled_from("ab") for key in EVENT_FILTERS}


@given(
    st.lists(st.fixed_dictionaries({**_FIELDS, "time": st.integers(0, 9)}), max_size=30),
    st.fixed_dictionaries({}, optional=_FIELDS),
    *[st.integers(0, 10)] * 4,
)
def test_a_search_gives_what_reading_them_all_would(fields, filters, after, before, limit, offset):
    events = [event(**each, id=n) for n, each in enumerate(fields)]
    query = Query(filters=filters, after=after, before=before)
    wanted = sorted(query.among(events), key=lambda e: (e["time"], e["id"]), reverse=True)
    assert search(holding(events), query, limit, offset) == wanted[offset : offset + limit]


@pytest.mark.parametrize(
    "typed",
    ["2026-01-02T15:00", "2026-01-02 15:00", "2026-01-02t14:00z", "2026-01-02T16:00:00 02:00"],
)
def test_a_time_is_the_sites_unless_it_says_otherwise(typed):
    assert Query.read({"after": typed}, (), BERLIN).after == at("2026-01-02T14:00Z")


@pytest.mark.parametrize("typed", ["yesterday", "02/01/2026", "2026-13-01", "0001-01-01"])
def test_a_time_that_cannot_be_read_gets_an_example(typed):
    with pytest.raises(ConfigError, match=r"'before' cannot be read.*2026-01-02T15:04"):
        Query.read({"before": typed}, (), BERLIN)


def test_crossings_are_counted_by_the_sites_own_hours_and_days():
    events = [event(f"2026-01-01T{clock}Z") for clock in ("18:14", "18:15", "19:14", "19:15")]
    assert [(row["time"], row["count"]) for row in counted(events, zone=KATHMANDU)] == [
        ("2026-01-01T23:00:00+05:45", 1),
        ("2026-01-02T00:00:00+05:45", 2),
        ("2026-01-02T01:00:00+05:45", 1),
    ]
    assert [row["count"] for row in counted(events, "day", KATHMANDU)] == [1, 3]
    assert [row["count"] for row in counted(events, after=at("2026-01-01T19:00Z"))] == [2]
    assert not counted(events, filters={"label": "car"})


def test_the_hour_that_comes_twice_has_two_rows_and_its_day_has_25():
    events = [event("2026-10-25T00:30Z"), event("2026-10-25T01:30Z")]
    times = [row["time"][11:] for row in counted(events, zone=BERLIN)]
    assert times == ["02:00:00+02:00", "02:00:00+01:00"]
    stay = event("2026-10-25T23:00Z", "zone_leave", zone="bay", dwell=25 * 3600)
    assert counted([stay], "day", BERLIN)[0]["occupancy"] == 1


def test_a_stay_is_shared_among_its_hours_and_one_that_goes_on_counts_too(monkeypatch):
    monkeypatch.setattr(counts, "now", lambda: at("2026-01-01T12:30Z"))
    today = at("2026-06-01T09:00Z")
    monkeypatch.setattr(open_objects, "time", SimpleNamespace(time=lambda: today))
    events = [
        event("2026-01-01T10:45Z", "zone_enter", zone="till", dwell=0),
        event("2026-01-01T11:30Z", "zone_leave", zone="till", dwell=2700),
    ]
    (objects := OpenObjects()).update(
        objects.changes_for(event("2026-01-01T11:54Z", kind, zone="till") for kind in BEGINNING)
    )
    stays = objects.stays(today + 36 * 60)  # as it is for a file of long ago
    rows = counted(events, stays=stays)
    assert [(row["count"], row["occupancy"], row.get("dwell")) for row in rows] == [
        *((1, 0.25, None), (0, 0.6, 2700), (0, 1, None))
    ]


def test_names_stay_text_in_a_csv():
    name = '=HYPERLINK("x"), ü'
    rows = counted([event("2026-01-01T10:45Z", camera=name, speed=s) for s in (30, 50)])
    [row] = csv.DictReader(io.StringIO(b"".join(as_csv(rows)).decode("utf-8-sig")))
    assert (row["camera"], row["time"]) == (f"'{name}", "2026-01-01 10:00")
    assert (row["count"], row["speed"], row["offset"]) == ("2", "40.0", "UTC+00:00")


def test_heat_is_where_objects_went_in_that_period():
    across, down = [[0, 0.5], [1, 0.5]], [[0.5, 0], [0.5, 1]]
    paths = {100: across, 200: down, 300: "odd", 9000: [[0.1, 0.1]]}
    db = holding([event(time, "end", path=path) for time, path in paths.items()])
    cells = heat.total(db, Query(filters={"camera": "door"}, before=900))
    assert (cells.sum(), cells[18, 32], cells[3, 6]) == (64 + 36, 2, 0)


def test_the_first_format_is_migrated_with_its_events_searchable_and_counted(tmp_path):
    crossing = event("2026-01-01T10:45Z")
    with closing(sqlite3.connect(tmp_path / "1.sqlite")) as old, old:
        old.executescript(f"{MIGRATIONS[0]} PRAGMA user_version = 1;")
        rows = [(1, json.dumps(crossing)), (2, "{torn")]
        old.executemany("INSERT INTO events VALUES (?, 'door', 'line_cross', '', 'a', ?)", rows)
    db = Database(tmp_path / "1.sqlite").read(lambda db: db)
    query = Query(filters={"camera": "door"}, after=at("2026-01-01T10:00Z"))
    assert search(db, query, 9) == [crossing]
    assert [row["count"] for row in counts.rows(db, query, "day", UTC)] == [1]
