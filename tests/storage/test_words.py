import shutil
from contextlib import closing
from datetime import UTC
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.errors import ConfigError
from lensflow.storage.database import MIGRATIONS, Database, Transaction, connect
from lensflow.storage.reading import stored_history
from lensflow.storage.search import EVENT_FILTERS, Query, search
from lensflow.storage.visits import visits
from support.events import stored_event
from support.scenes import passer_by
from support.site import Site

FIELDS = {
    "courier": {
        "label": "person",
        "description": "A courier carrying two red parcels to the café.",
    },
    "van": {"label": "car", "plate": "AB12CDE", "colour": "red", "camera": "yard"},
    "bell": {"type": "trigger", "label": "door_bell"},
    "ann": {"label": "person", "name": "Ann O'Neil", "description": "一个人拿着包裹"},
    "hat": {"top_labels": [{"label": "helmet"}, {"label": "person"}], "description": 7},
}
EVENTS = [
    stored_event(name, object_id=name, time=1e9 - age).to_dict() | fields
    for age, (name, fields) in enumerate(FIELDS.items())
]


def holding_events(path=None):
    database = Database(path)
    database.commit(Transaction([(n, each, ()) for n, each in enumerate(EVENTS, 1)], stored=0))
    return closing(database)


def found(database, **typed):
    query = Query.read(typed, EVENT_FILTERS, UTC)
    events = database.read(lambda db: search(db, query, 10))
    return " ".join(event["id"] for event in events)


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ({"q": "person"}, "courier ann"),
        ({"q": "RED"}, "courier van"),
        ({"q": "red", "camera": "yard"}, "van"),
        ({"q": "parcel cafe"}, "courier"),
        ({"q": "car"}, "van"),
        ({"q": '"red parcel"'}, "courier"),
        ({"q": '"parcel red"'}, ""),
        ({"q": "ab12 cde"}, "van"),
        ({"q": "AB12*"}, "van"),
        ({"q": "bell"}, "bell"),
        ({"q": "o'neil"}, "ann"),
        ({"q": "包裹"}, "ann"),
        ({"q": "helmet"}, "hat"),
        ({"q": "red OR person"}, ""),
        ({"q": "the red van"}, "van"),
        ({"q": '"van"'}, ""),
        ({"q": "people"}, "courier ann"),
        ({"q": "red ab12 cde"}, "van"),
        ({"q": "a b 12-cde"}, "van"),
        ({"q": "cd"}, "van"),
        ({"q": "abi2"}, "van"),
        ({"q": "ab13"}, ""),
        ({"q": "red", "camera": "shed"}, ""),
        ({"q": "red", "object_id": "van"}, "van"),
        ({"q": "red", "object_id": "ann"}, ""),
        ({"q": "red", "after": "2001-09-09T01:46:40Z"}, "courier"),
        ({"q": "red", "before": "2001-09-09T01:46:40Z"}, "van"),
    ],
)
def test_events_are_found_by_their_words_saved_or_not(typed, names):
    with holding_events() as database:
        assert found(database, **typed) == names
    unsaved = Query.read(typed, EVENT_FILTERS, UTC).among(EVENTS)
    assert " ".join(event["id"] for event in unsaved) == names


@given(st.text('ab"*():^-+ {}\0é\ue000'))
def test_nothing_that_is_typed_is_taken_for_syntax(typed):
    try:
        query = Query.read({"q": typed}, EVENT_FILTERS, UTC)
    except ConfigError:
        assert not any(map(str.isalnum, typed))
    else:
        assert query.among([{"label": "zebra", "object_id": "z"}]) == [] or not typed.strip()


STORY = [
    {"type": "new", "colour": "black"},
    {"type": "alert", "alert": "porch", "colour": "grey, blue"},
    {"type": "update", "name": "Anna"},
    {"type": "end"},
    {"type": "update", "description": "Someone leaves a parcel."},
]


def holding_a_story(path=None):
    database = Database(path)
    for number, fields in enumerate(STORY, 1):
        event = stored_event(str(number), label="person", time=1e9 + number).to_dict() | fields
        database.commit(Transaction([(number, event, ())]))
    return closing(database)


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ({"q": "anna parcel"}, "1"),
        ({"q": "gray porch"}, "1"),
        ({"q": "silver parcel", "type": "alert"}, "2"),
        ({"q": "anna", "after": "2001-09-09T01:46:44Z"}, "4"),
        ({"q": "black"}, None),  # which was corrected
    ],
)
def test_words_from_different_events_find_their_visit_once(typed, first):
    query = Query.read(typed, EVENT_FILTERS, UTC)
    with holding_a_story() as database:
        listed = database.read(lambda db: visits(db, query, 10))
    assert [(each["event"]["id"], len(each["events"])) for each in listed] == [(first, 5)] * bool(
        first
    )


def test_a_store_with_the_earlier_index_gets_the_new_one(tmp_path):
    with holding_a_story(tmp_path / "new.sqlite"), closing(connect(tmp_path / "1.sqlite")) as old:
        old.executescript(f"{''.join(MIGRATIONS[:4])} PRAGMA user_version = 4;")
        old.execute("ATTACH ? AS new", [str(tmp_path / "new.sqlite")])
        old.executescript("INSERT INTO events SELECT * FROM new.events")
    with closing(Database(tmp_path / "1.sqlite")) as database:
        assert found(database, q="anna parcel") == "5 4 3 2 1"


def test_the_index_follows_a_repair_and_an_expiry(tmp_path):
    with holding_events(tmp_path / "1.sqlite") as database:
        database.repair(Exception("for a test"))
        assert found(database, q="parcel") == "courier"
        database.expire(1)
        left = "SELECT 1 FROM words UNION SELECT 1 FROM visits"
        assert database.read(lambda db: db.execute(left).fetchall()) == []


def test_the_last_releases_store_is_searched_without_being_changed(tmp_path):
    sample = Path(__file__).parents[1] / "released/state-daf5eae/sites/1.sqlite"
    with stored_history(copy := Path(shutil.copy(sample, tmp_path))) as db:
        assert len(search(db, Query.read({"q": "motion"}, EVENT_FILTERS, UTC), 100)) == 9
    assert copy.read_bytes() == sample.read_bytes()


def test_the_api_searches_and_refuses_what_it_would_ignore(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path).start({"yard": {}})
    site.run.until(lambda: site.json("/api/events?q=motion&_=1"))
    assert site.json("/api/events?q=zebra") == []
    assert "Did you mean 'label'" in site.send("GET", "/api/events?lable=cat")[1]
    refused = "events?label=a&label=b", "events?q=%22", "counts?type=new", "stats?camera=yard"
    assert {site.status(f"/api/{path}") for path in refused} == {400}
    assert site.status("/cameras/yard/heatmap.jpg?zone=a") == 400
    assert site.status("/cameras/yard/latest.jpg?t=1") == 200
