"""Which store a site gets, and what it takes in from the first release."""

import hashlib
import json
import sqlite3
import time
from contextlib import asynccontextmanager, closing
from dataclasses import replace

import pytest

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.records import time_of
from lensflow.storage.identity import SiteIdentity
from lensflow.storage.ledger import Consumer
from lensflow.storage.retention_clock import RetentionClock
from lensflow.storage.search import Query, search
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from support.events import stored_event as event
from support.needs import ROOT

BROKER = "localhost:1883/lensflow"
HOME = {"launch": "/etc/home.yaml", "whole_site": True, "broker": BROKER, "port": 8080}

DOOR_OFF = {"door": {"enabled": False}}


@pytest.fixture
def store(tmp_path):
    @asynccontextmanager
    async def store(**changes):
        identity = SiteIdentity(**HOME | changes)
        consumers = [Consumer(f"mqtt {identity.broker}", durable=True)] if identity.broker else []
        opened = SiteStore(tmp_path, identity, consumers, OutputMetrics("outbox"))
        try:
            await opened.open()
            yield opened
        finally:
            await opened.close()

    return store


def record(name, **more):
    """As the first release wrote one, but without a time."""
    return {k: v for k, v in event(name).to_dict().items() if k != "time"} | more


async def waiting(store):
    return [json.loads(text) for _, text in await store.waiting(store.outbox, 999)]


def old_outbox(folder, broker=BROKER):
    path = folder / f"outbox-{hashlib.sha256(broker.encode()).hexdigest()[:12]}.sqlite"
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript((ROOT / "tests/released/outbox-format-1.sql").read_text())
    return closing(database)


@pytest.mark.parametrize(
    ("changes", "same"),
    [
        ({"broker": "127.0.0.1:1883/lensflow"}, True),
        ({"broker": "127.0.0.1:1883/lensflow", "port": None}, True),
        ({"broker": "localhost:1883/home", "prefix": "home"}, True),
        ({"broker": None}, True),
        ({"broker": None, "port": None}, False),
        ({"launch": "/srv/moved.yaml", "port": 9090}, True),
        ({"launch": "/etc/shop.yaml", "broker": "other:1883/lensflow"}, False),
        ({"launch": "/etc/shop.yaml", "broker": None}, False),
        ({"broker": "localhost:1883/shop", "prefix": "shop", "port": 9090}, False),
    ],
)
async def test_a_site_keeps_its_store_through_a_change_and_another_gets_its_own(
    store, changes, same
):
    async with store() as first:
        first.set("switches", {"door": False})
    async with store(**changes) as second:
        assert (second.path == first.path, second.switches() == DOOR_OFF) == (same, same)


async def test_sites_that_share_a_folder_run_together_and_keep_to_their_own(store):
    shop = {"broker": "other:1883/lensflow", "port": 9090}  # from one file, by a variable
    async with store() as home, store(**shop) as other:
        with pytest.raises(OutputError, match="in use by another lensflow"):
            async with store(launch="/etc/copy.yaml"):
                pass
    async with store(**shop) as second, store() as first:
        assert (first.path, second.path) == (home.path, other.path) and home.path != other.path


async def test_a_second_copy_of_a_site_without_mqtt_keeps_its_own_in_memory(store):
    async with store(broker=None, port=None) as first, store(broker=None, port=None) as second:
        assert first.path and not second.path


async def test_events_for_another_broker_are_pointed_out(store, tmp_path, caplog):
    with old_outbox(tmp_path, "gone:1883/lensflow"):
        pass
    async with store() as first:
        first.append([event("a"), event("b")])
    async with store(launch="/etc/shop.yaml", broker="other:1883/lensflow"):
        assert "holds 1 events for another broker" in caplog.text
        assert "holds 2 events for another broker" in caplog.text


async def test_the_first_releases_files_are_taken_in_once_despite_bad_rows(store, tmp_path):
    with old_outbox(tmp_path) as outbox:
        for text in (
            json.dumps(record("nan", score=float("nan"))),
            "{cut",
            json.dumps(record("z")),
        ):
            outbox.execute("INSERT INTO events (record) VALUES (?)", [text])
        outbox.execute("INSERT INTO notes VALUES ('crossings', '{\"door/line/gate/in\": 7}')")
    lines = [json.dumps(record(name)) for name in ("old", "z")]
    (tmp_path / "web-events-8080.jsonl").write_text("\n".join([*lines, '{"id": "cut']))
    for _ in range(2):
        async with store() as opened:
            *events, ending = await waiting(opened)
            assert [each["id"] for each in events] == ["first", "nan", "z"]
            assert (ending["type"], ending["object_id"], ending["reason"]) == ("end", "a", "crash")
            listed = [each["id"] for each in await opened.latest(Query(), 99)]
            assert [each for each in listed if each != ending["id"]] == ["z", "nan", "first", "old"]
            assert not await opened.read(lambda db: search(db, Query(unseen=True), 9))
            assert (opened.switches(), opened.line_totals("door")) == (
                DOOR_OFF,
                {("gate", "in"): 7},
            )
    assert len(list(tmp_path.glob("*.imported"))) == 2


async def test_an_outbox_that_the_first_release_is_using_is_left_to_it(store, tmp_path):
    with old_outbox(tmp_path) as outbox:
        outbox.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OutputError, match="in use by another lensflow"):
            async with store():
                pass
    async with store() as opened:
        assert (await waiting(opened))[0]["id"] == "first"


@pytest.mark.parametrize("broker", ["trial:1883/lensflow", None])
async def test_waiting_events_outlast_a_run_with_another_broker_or_none(store, caplog, broker):
    async with store() as first:
        first.append([event("a")])
    async with store(broker=broker) as trial:
        assert await waiting(trial) == []
    assert ("holds 1 events for another broker" in caplog.text) == bool(broker)
    async with store(launch="/etc/home.yaml" if broker else "/srv/moved.yaml") as again:
        assert await waiting(again) == [event("a").to_dict()]


async def test_an_upgrade_on_a_full_disk_starts_and_leaves_the_outbox_for_later(
    store, tmp_path, monkeypatch, caplog
):
    def full(path, **_):
        connection = sqlite3.connect(path or ":memory:", check_same_thread=False)
        connection.execute(f"PRAGMA max_page_count = {1 if path else 999}")
        return connection

    with old_outbox(tmp_path) as old:
        old.execute("REPLACE INTO notes VALUES ('off', '[\"door\"]')")
    with monkeypatch.context() as patch:
        patch.setattr("lensflow.storage.database.connect", full)
        patch.setattr("lensflow.storage.store._ROOM_FOR_A_STORE", 1 << 60)
        async with store() as first:
            assert (first.path, first.switches()) == (None, DOOR_OFF)
    async with store() as second:
        assert second.path and await waiting(second) and "found empty" not in caplog.text


async def test_a_webhook_that_is_left_out_keeps_its_events_for_as_long_as_was_last_said(
    tmp_path, monkeypatch
):
    async def run(consumers, events=(), **days):
        store = SiteStore(tmp_path, SiteIdentity(**HOME), consumers, OutputMetrics("o"), **days)
        await store.open()
        store.append(events).result()
        store._expire()
        found = len(await store.latest(Query(), 9)), store.backlog("webhook shop")
        await store.close()
        return found

    def days_later(days):
        monkeypatch.setattr(RetentionClock, "surely_past", lambda _: time.time() + days * 86_400)

    await run([Consumer("webhook shop", durable=True)], [event("1", type="bell")], days=365)
    days_later(40)
    assert await run([]) == (1, 1)
    days_later(400)
    assert await run([]) == (0, 0)


DOOR, TEST = {"door": "1"}, {"test": "2"}
RECORDER = {"launch": "a", "whole_site": False, "keeps_video": True, "broker": None}


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({}, {"launch": "/srv/moved.yaml", "cameras": DOOR | TEST}, True),
        ({}, {"cameras": TEST}, True),
        ({}, {"launch": "/etc/trial.yaml", "cameras": TEST}, False),
        ({}, {"launch": "door.mp4", "whole_site": False}, False),
        ({"broker": None}, {"launch": "/etc/trial.yaml", "broker": None, "cameras": TEST}, False),
        ({"whole_site": False}, {"launch": "b.mp4", "whole_site": False, "cameras": TEST}, True),
        ({}, {"launch": "/etc/shop.yaml", "cameras": {"door": "another source"}}, False),
        (RECORDER, RECORDER | {"launch": "b", "cameras": {"door": "2"}}, False),
        (RECORDER, RECORDER | {"launch": "another password", "port": 1}, True),
        ({}, {"name": "home"}, True),
        ({}, {"name": "site", "launch": "/srv/new.yaml", "broker": None, "port": 1}, True),
        ({"name": "home"}, {"name": "home", "launch": "/b.yaml", "broker": None, "port": 1}, True),
        ({"name": "home"}, {}, True),
        ({"name": "home"}, {"name": "shop"}, False),
        ({"name": "home"}, {"launch": "/etc/copy.yaml"}, False),
    ],
)
async def test_a_site_is_known_by_its_name_or_its_file_and_a_trial_is_another(
    store, first, second, same
):
    async with store(**{"cameras": DOOR} | first) as one:
        pass
    async with store(**{"cameras": DOOR} | second) as other:
        assert (other.path == one.path, other.claim.owner.id == one.claim.owner.id) == (same, same)


async def test_the_quick_start_is_no_longer_the_site_that_grew_out_of_it(store):
    quick = {"launch": "rtsp://door", "whole_site": False, "broker": None, "cameras": DOOR}
    async with store(**quick) as first:
        pass
    async with store(broker=None, cameras=DOOR) as site:
        assert site.path == first.path
    async with store(**quick) as again:
        assert again.path != site.path


async def test_a_name_is_refused_to_a_second_run_and_to_a_file_of_other_cameras(store):
    home = {"name": "home", "broker": None, "cameras": DOOR}
    async with store(**home):
        with pytest.raises(OutputError, match="'home' is running already"):
            async with store(**home):
                pass
    with pytest.raises(ConfigError, match=r"other cameras \(door\)"):
        async with store(**home | {"launch": "/etc/trial.yaml", "cameras": TEST}):
            pass


async def test_a_renamed_camera_keeps_its_events(store):
    async with store() as opened:
        await opened.follow_renames(DOOR)
        opened.append([event("a")])
        opened.set("switches", {"door": False})
        await opened.follow_renames({"front": "1"})
        assert opened.switches() == {"front": {"enabled": False}}
        assert await opened.latest(Query(filters={"camera": "front"}), 9) == [event("a").to_dict()]


async def test_after_a_crash_an_object_ends_when_it_was_last_seen(store):
    async with store() as first:
        first.append([event("a", type="new", time=time.time())]).result()
        seen_at = time.time() + 40
        first._ledger.set("run", {"seen_at": seen_at})
        first._ledger.objects.update({"b": None})  # so that closing notes no later time
    async with store() as second:
        [end] = await second.latest(Query(filters={"type": "end"}), 9)
    assert (end["reason"], time_of(end)) == ("crash", pytest.approx(seen_at, abs=5))


async def test_a_lost_workers_objects_end_unless_parked_or_of_another_camera(store):
    car = event("3", "new", "parked", label="car")
    parked = replace(car, subject=replace(car.subject, stationary=True))
    async with store() as opened:
        opened.append([event("1", "new", "lost"), event("2", "new", "far", camera="yard"), parked])
        opened.end_objects("worker_lost", lambda camera, parked: camera == "door" and not parked)
        [end] = (await waiting(opened))[3:]
        assert (end["object_id"], end["reason"]) == ("lost", "worker_lost")
        assert [each.object_id for each in opened.objects.parked("door")] == ["parked"]


async def test_an_event_that_has_no_record_is_counted_and_costs_no_other(store):
    async with store() as opened:
        opened.append([event("a"), event("b", time="noon"), event("c")])
        assert [each["id"] for each in await waiting(opened)] == ["a", "c"]
        assert opened._metrics.failed == 1
