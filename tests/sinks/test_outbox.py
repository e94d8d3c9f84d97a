import json
import sqlite3
from contextlib import closing

import pytest

from lensflow.core.errors import ConfigError, OutputError
from lensflow.core.metrics import OutputMetrics
from lensflow.sinks.mqtt.database import warn_of_orphans
from lensflow.sinks.mqtt.outbox import Outbox
from support.needs import ROOT


def event(name, kind="update", subject="a", **more):
    return {"id": name, "type": kind, "object_id": subject, "camera": "door", **more}


def waiting(outbox):
    return [json.loads(text)["id"] for _, text in outbox.waiting(1000)]


@pytest.fixture
def metrics():
    return OutputMetrics("outbox")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox-1.sqlite"


def test_events_stay_in_order_until_they_are_delivered(path, metrics):
    outbox = Outbox(path, 99, metrics)
    outbox.add([event(name) for name in "abc"], {"off": ["door"]})
    outbox.delivered(outbox.waiting(1)[0][0])
    assert outbox.close() == 2
    outbox = Outbox(path, 99, metrics)
    outbox.add([event("d")])
    assert (waiting(outbox), outbox.note("off", [])) == (list("bcd"), ["door"])


def test_a_full_outbox_gives_up_its_oldest_and_says_so(path, metrics, caplog):
    outbox = Outbox(path, 3, metrics)
    for name in "abcde":
        outbox.add([event(name)])
    assert (waiting(outbox), metrics.dropped) == (list("cde"), 2)
    assert "full at 3 events" in caplog.text


def test_what_a_crash_left_open_is_closed_once(path, metrics):
    outbox = Outbox(path, 99, metrics)
    entered = [event("2", "zone_enter", zone=zone) for zone in ("porch", "path")]
    left = event("3", "zone_leave", zone="path", box=[1, 2, 3, 4])
    outbox.add([event("1", "new"), *entered, left, event("4", "new", "b"), event("5", "end", "b")])
    outbox.delivered(6)
    outbox.close()
    outbox = Outbox(path, 99, metrics)
    endings = outbox.left_open()
    assert [(e["type"], e.get("zone")) for e in endings] == [("zone_leave", "porch"), ("end", None)]
    assert (endings[1]["object_id"], endings[1]["box"]) == ("a", [1, 2, 3, 4])
    outbox.add(endings)
    assert outbox.left_open() == []


def test_while_the_disk_is_full_events_are_delivered_from_memory(path, metrics):
    outbox = Outbox(path, 99, metrics)
    outbox.add([event("a")])
    outbox._database.execute("PRAGMA max_page_count = 1")
    outbox.add([event(name, padding="x" * 9000) for name in "bc"])
    assert (metrics.failed, waiting(outbox)) == (1, ["a"])
    outbox.delivered(1)
    assert waiting(outbox) == ["b", "c"]
    outbox.delivered(2)
    outbox._database.execute("PRAGMA max_page_count = 9999")
    assert outbox.close() == 1
    assert waiting(Outbox(path, 99, metrics)) == ["c"]


def test_an_outbox_has_one_owner(path, metrics):
    first = Outbox(path, 9, metrics)
    with pytest.raises(OutputError, match="in use by another lensflow"):
        Outbox(path, 9, metrics)
    first.close()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"rubbish" * 999,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + b"\xff" * (len(content) - 4096),
        lambda content: content.replace(b'{"id": "7"', b'\0\0id": "7"'),
    ],
)
def test_a_damaged_outbox_is_set_aside_whole(path, metrics, caplog, spoil):
    outbox = Outbox(path, 999, metrics)
    outbox.add([event(str(number)) for number in range(500)])
    outbox.close()
    damaged = spoil(path.read_bytes())
    path.write_bytes(damaged)
    outbox = Outbox(path, 99, metrics)
    outbox.add([event("a")])
    [aside] = path.parent.glob("*.damaged-*")
    assert (aside.read_bytes(), waiting(outbox)) == (damaged, ["a"])
    assert str(aside) in caplog.text


def test_an_emptied_outbox_is_reported(path, metrics, caplog):
    path.touch()
    Outbox(path, 9, metrics).close()
    assert "was found empty" in caplog.text


def test_a_later_format_is_left_alone(path, metrics):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ConfigError, match="Upgrade lensflow"):
        Outbox(path, 9, metrics)
    assert list(path.parent.glob("*.damaged-*")) == []


def test_an_outbox_of_format_1_opens_whole(path, metrics):
    with closing(sqlite3.connect(path)) as database:
        database.executescript((ROOT / "tests/sinks/outbox-format-1.sql").read_text())
    outbox = Outbox(path, 9, metrics)
    assert waiting(outbox) == ["first"]
    assert [ending["object_id"] for ending in outbox.left_open()] == ["a"]
    assert outbox.note("off", []) == ["door"]


def test_events_for_another_broker_are_pointed_out(path, metrics, caplog):
    outbox = Outbox(path, 9, metrics)
    outbox.add([event("a")])
    outbox.close()
    warn_of_orphans(path.with_name("outbox-2.sqlite"))
    assert "holds 1 events for another broker" in caplog.text
