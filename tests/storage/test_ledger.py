import json
import math
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.errors import ConfigError
from lensflow.core.records import timestamp
from lensflow.storage import database
from lensflow.storage.database import Database
from lensflow.storage.ledger import Consumer, Ledger
from lensflow.storage.search import Query, search
from lensflow.system.metrics import OutputMetrics

LARGE = {"padding": "x" * 3_000_000}  # more than the file has in reserve


def event(name, kind="update", subject="a", **more):
    return {
        "id": name,
        "type": kind,
        "object_id": subject,
        "camera": "door",
        "label": "cat",
        **more,
    }


def waiting(opened, consumer="mqtt"):
    return [json.loads(text)["id"] for _, text in opened.waiting(consumer, 9999)]


def latest(opened, query=None):
    query = query or Query()
    return opened.unsaved(query) + opened.read(lambda db: search(db, query, 9999))


def deliver_all(opened):
    while rows := opened.waiting("mqtt", 100):
        opened.acknowledge("mqtt", rows[-1][0])


def fill_the_disk(opened, pages=1):
    opened._database._connection.execute(f"PRAGMA max_page_count = {pages}")


@pytest.fixture
def metrics():
    return OutputMetrics("outbox")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "1.sqlite"


@pytest.fixture
def start(path, metrics):
    def start(*consumers, limit=math.inf, **more):
        return Ledger(Database(path), consumers or [Consumer("mqtt", True, limit)], metrics, **more)

    return start


def test_events_stay_in_order_until_they_are_delivered(start):
    first = start()
    first.append([event(name) for name in "abc"])
    first.set("switches", {"door": False})
    first.acknowledge("mqtt", first.waiting("mqtt", 1)[0][0])
    second = start()  # with no close, as after a crash
    second.append([event("d")])
    assert (waiting(second), second.section("switches")) == (list("bcd"), {"door": False})


def test_a_consumer_gets_only_the_events_of_runs_that_it_was_in(start):
    mqtt, callback = Consumer("mqtt", durable=True), Consumer("callback", durable=False)
    start(mqtt, callback).append([event("a")])
    start(callback).append([event("b")])
    last = start(mqtt, callback)
    last.append([event("c")])
    assert (waiting(last), waiting(last, "callback")) == (["a", "c"], ["c"])
    assert [each["id"] for each in latest(last, Query(filters={"camera": "door"}))] == list("cba")


def test_a_full_outbox_gives_up_its_oldest_and_says_so(start, metrics, caplog):
    opened = start(limit=3)
    for name in "abcde":
        opened.append([event(name)])
    assert (waiting(opened), waiting(start()), metrics.dropped) == (list("cde"), list("cde"), 2)
    assert "full at 3 events" in caplog.text


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 9)), max_size=12))
def test_the_history_expires_and_no_waiting_event_with_it(rounds):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_EXPIRING_AT_ONCE", 4)
        opened = Ledger(Database(None), [Consumer("mqtt", True)], OutputMetrics("outbox"))
        added = done = 0
        for more, delivered in rounds:
            opened.append([event(added + number) for number in range(more)])
            added, done = added + more, min(done + delivered, added + more)
            opened.acknowledge("mqtt", done)
            assert not opened.expire(before=0)
            while opened.expire(before=math.inf):
                pass
            assert waiting(opened) == list(range(done, added))
            kept = [each["id"] for each in latest(opened)]
            assert kept[::-1] == list(range(done, added))


def test_what_a_crash_left_open_is_closed_once(start):
    entered = [event("2", "zone_enter", zone=zone) for zone in ("porch", "path")]
    left = event("3", "zone_leave", zone="path", dwell=2, box=[1, 2, 3, 4])
    others = event("4", "new", "b"), event("5", "end", "b"), event("6", "update", "b")
    start().append([event("1", "new"), *entered, left, *others, event("7", "doorbell", "c")])
    opened = start()
    assert opened.objects.counts() == {("door", None, "cat"): 1, ("door", "porch", "cat"): 1}
    endings = list(opened.objects.endings("crash"))
    assert [(e["type"], e.get("zone")) for e in endings] == [("zone_leave", "porch"), ("end", None)]
    assert (endings[1]["object_id"], endings[1]["box"]) == ("a", [1, 2, 3, 4])
    assert "dwell" not in endings[0]
    opened.append(endings)
    assert not start().objects.entries


def test_a_value_that_json_lacks_is_cleaned_and_costs_no_other_event(start, path):
    odd = event("b", score=math.nan, data={"depth": np.float32("inf"), "at": np.arange(2)})
    start().append([event("a"), odd, event("c", camera="caf\udce9")])
    opened = start()
    assert waiting(opened) == list("abc") and not list(path.parent.glob("*.damaged-*"))
    assert latest(opened)[1] == event("b", score=None, data={"depth": None, "at": [0, 1]})


def test_an_object_whose_label_changes_is_counted_under_the_new_one(start):
    ledger = start()
    labels = {"new": "car", "update": "truck"}
    ledger.append([event(k, type=k, object_id="one", label=v) for k, v in labels.items()])
    [(camera, _, label)] = ledger.objects.counts()
    assert label == "truck" and ledger.get("labels", camera, []) == ["car", "truck"]


def test_an_unreadable_row_is_set_aside_and_the_others_are_not(start, path, caplog):
    first = start()
    first.append([event(name) for name in "abc"])
    first.close()
    path.write_bytes(path.read_bytes().replace(b'{"id": "b"', b'\xff\0id": "b"'))
    assert waiting(start()) == ["a", "c"] and "1 unreadable rows" in caplog.text
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("SELECT count(*) FROM set_aside").fetchone() == (1,)


def test_a_full_disk_does_not_matter_until_the_reserve_is_used(start, metrics):
    opened = start()
    fill_the_disk(opened)
    opened.append([event(number, padding="x" * 400) for number in range(2000)])
    assert (metrics.failed, len(waiting(start()))) == (0, 2000)


def test_the_room_for_a_full_disk_is_renewed_as_the_history_grows(start, metrics):
    opened = start()
    opened.append([event("a", **LARGE)])
    opened.tend()
    fill_the_disk(opened)
    opened.append([event("b", padding="x" * 1_000_000)])
    assert opened.is_saved and not metrics.failed


def test_while_the_disk_is_full_events_are_delivered_from_memory(start, metrics):
    opened = start()
    opened.append([event("a")])
    fill_the_disk(opened)
    opened.append([event(name, **LARGE) for name in "bc"])
    assert (metrics.failed, waiting(opened)) == (1, list("abc"))
    assert [each["id"] for each in latest(opened)] == list("cba")
    opened.acknowledge("mqtt", 2)
    fill_the_disk(opened, pages=99_999)
    opened.close()
    assert waiting(start()) == ["c"]


@pytest.mark.parametrize("clean", [True, False], ids=["stopped", "killed"])
def test_with_a_full_disk_no_object_ends_twice_and_no_total_goes_back(start, clean):
    opened = start()
    opened.append([event("1", "new")])
    fill_the_disk(opened)
    crossing = event("2", "line_cross", line="gate", direction="in", **LARGE)
    opened.append([crossing, event("3", "end")])
    deliver_all(opened)
    if clean:
        opened.close()
    again = start()
    assert (waiting(again), again.objects.entries) == ([], {})
    assert again.get("line_totals", "door", {}) == {"gate/in": 1}


def test_a_stop_with_a_full_disk_says_what_is_lost_and_a_lost_end_comes_again(
    start, metrics, caplog
):
    opened = start()
    opened.append([event("1", "new")])
    fill_the_disk(opened)
    opened.append([event("2", **LARGE), event("3", "end")])
    opened.close()
    assert "2 waiting events are lost" in caplog.text and metrics.dropped == 2
    again = start()
    assert (waiting(again), list(again.objects.entries)) == (["1"], ["a"])


def test_a_full_disk_is_offered_no_more_with_each_event(start, monkeypatch):
    def refuse(_, changes):
        offered.append(len(changes.events) + len(changes.state))
        raise sqlite3.OperationalError("database or disk is full")

    opened, offered = start(retry_seconds=0), []
    monkeypatch.setattr(Database, "commit", refuse)
    for number in range(1000):
        opened.append([event(number, "new", str(number)), event(number, "end", str(number))])
    assert sum(offered[-10:]) == sum(offered[200:210])


@pytest.mark.parametrize(
    ("spoil", "saved"),
    [
        (lambda content: b"rubbish" * 999, 0),
        (lambda content: content[: content.index(b'{"id": "250"') // 4096 * 4096], 20),
        (lambda content: content[:4096] + b"\xff" * (len(content) - 4096), 0),
    ],
)
def test_a_damaged_file_is_kept_whole_beside_what_could_be_saved(start, path, caplog, spoil, saved):
    first = start()
    first.append([event(str(number)) for number in range(500)])
    first.close()
    path.write_bytes(damaged := spoil(path.read_bytes()))
    opened = start()
    opened.append([event("a")])
    [aside] = (each for each in path.parent.glob("*.damaged-*") if each.name[-1].isdigit())
    *old, new = waiting(opened)
    assert (aside.read_bytes(), new) == (damaged, "a")
    assert old == sorted(old, key=int) and len(old) >= saved
    assert str(aside) in caplog.text


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A store's bytes, and how many rows of the tables that matter each page holds."""
    path = tmp_path_factory.mktemp("filled") / "1.sqlite"
    opened = Ledger(Database(path), [Consumer("mqtt", True)], OutputMetrics("outbox"))
    crossing = {"type": "line_cross", "line": "gate", "direction": "in"}
    opened.append([event(str(n), time=timestamp(1e9 + 900 * n)) | crossing for n in range(600)])
    opened.close()
    with closing(sqlite3.connect(path)) as file:
        file.execute("VACUUM")
        roots = dict(file.execute("SELECT rootpage, name FROM sqlite_master"))
    return path.read_bytes(), roots


@given(st.data())
def test_one_bad_page_costs_only_the_rows_in_it(filled, tmp_path_factory, data):
    content, roots = filled
    page = data.draw(st.integers(2, len(content) // 4096))
    path = tmp_path_factory.mktemp("spoilt") / "1.sqlite"
    path.write_bytes(content[: 4096 * (page - 1)] + bytes(4096) + content[4096 * page :])
    in_it = content[4096 * (page - 1) : 4096 * page].count(b'{"id": ')
    with closing(Database(path)) as repaired:
        found = repaired.read(lambda db: search(db, Query(filters={"camera": "door"}), 999))
        [(crossings,)] = repaired.read(lambda db: db.execute("SELECT total(count) FROM counts"))
    assert len(found) == 600 - in_it or roots.get(page) == "events"
    assert crossings > 450 or roots.get(page) == "counts"


def test_damage_that_is_met_in_a_run_is_repaired(start, path, monkeypatch):
    first = start()
    first.append([event(str(number)) for number in range(500)])
    first.close()
    with closing(sqlite3.connect(path)) as file:
        [(page,)] = file.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events_by_time'")
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))
    monkeypatch.setattr(database, "_CHECKED_BYTES", 0)
    opened = start()
    opened.append([event("a")])
    assert opened.is_saved and len(latest(opened)) == len(waiting(opened)) == 501


def test_a_program_that_is_reading_the_file_holds_up_no_event(start, path, metrics):
    opened = start()
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM events").fetchall()
        opened.append([event("a")])
        opened.tend()
        assert opened.is_saved and not metrics.failed
        opened.close()
    assert waiting(start()) == ["a"]


def test_an_end_comes_once_even_if_the_file_takes_nothing_at_all(start, path):
    opened = start()
    opened.append([event("1", "new")])
    deliver_all(opened)
    opened._database._connection.execute("PRAGMA query_only = ON")
    opened.append([event("2", "end")])
    deliver_all(opened)
    again = start()
    again.append(list(again.objects.endings("crash")))
    assert (waiting(again), again.objects.entries) == ([], {})
    assert not list(path.parent.glob("*.ended.*"))


def test_an_emptied_file_is_reported(start, path, caplog):
    path.touch()
    start()
    assert "was found empty" in caplog.text


def test_a_file_is_migrated_with_its_events_and_a_later_format_is_left_alone(start, path):
    start().append([event("a")])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "CREATE TABLE later (x);"])
        assert waiting(start()) == ["a"]
    with pytest.raises(ConfigError, match="Upgrade lensflow"):
        start()
    assert list(path.parent.glob("*.damaged-*")) == []


def test_an_end_that_the_disk_refused_comes_again_only_for_those_that_missed_it(start):
    both = Consumer("mqtt", durable=True), Consumer("file", durable=True)
    opened = start(*both)
    opened.append([event("1", "new")])
    fill_the_disk(opened)
    opened.append([event("2", **LARGE), event("3", "end")])
    deliver_all(opened)
    again = start(*both)
    again.append(list(again.objects.endings("crash")))
    assert (waiting(again), len(waiting(again, "file")), again.objects.entries) == ([], 2, {})


@pytest.mark.parametrize("section", ["objects", "line_totals", "labels", "switches"])
@pytest.mark.parametrize("value", ["7", '{"last": "x"}', "[1]"])
def test_a_row_of_the_wrong_shape_is_set_aside(start, path, section, value):
    start().append([event("1", "new")])
    with closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.execute("INSERT INTO state VALUES (?, 'shed', ?)", (section, value))
        file.execute("UPDATE events SET record = ?", (value,))
        again = start()
        assert file.execute("SELECT content FROM set_aside").fetchall() == [(value,), (value,)]
    assert list(again.objects.entries) == ["a"] and "shed" not in again.section(section)


def test_a_waiting_event_that_was_set_aside_does_not_block_the_next(start, path):
    start().append([event("1"), event("2")])
    with closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.execute("UPDATE events SET record = '{' WHERE sequence = 2")
    start().append([event("3")])
    assert waiting(start()) == ["1", "3"]
