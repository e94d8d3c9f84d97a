"""Whose files are whose, and what a library does about its disks."""

import asyncio
import os
import shutil
import sqlite3
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from lensflow.config.settings import ConfigFile
from lensflow.core.errors import OutputError
from lensflow.recording.disks import Disk
from lensflow.recording.index import Entry, MediaIndex
from lensflow.recording.outlook import outlooks
from lensflow.site.tenancy import limits_of
from lensflow.system.monitor import SiteMonitor
from support.library import DAY, days_ago, library_in, plant
from support.needs import wait_for
from support.tunables import tune

KINDS = "recording", "clip", "snapshot"


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    tune(monkeypatch, library_exit=60)
    tune(monkeypatch, retention_pass=0.05)


def run(folder, *arguments, **settings):
    """One pass."""
    asyncio.run((library := library_in(folder, *arguments, **settings)).close())
    return library


def of_each_kind(folder, camera, days):
    return [plant(folder / f"{kind}s" / camera, kind, "alert", days_ago(days)) for kind in KINDS]


def test_a_site_deletes_what_has_expired_of_its_own_and_nothing_else(tmp_path):
    old, new = (of_each_kind(tmp_path, "door", days) for days in (31, 13))
    others = of_each_kind(tmp_path, "yard", 99)
    for path in old:
        others.append(shutil.copy2(path, path.with_stem("mine")))
    run(tmp_path)
    assert [path.exists() for path in (*old, *new, *others)] == [False] * 3 + [True] * 9


def test_two_sites_with_a_door_each_keep_to_their_own(tmp_path):
    inherited = of_each_kind(tmp_path, "door", 5)
    home = run(tmp_path)
    shop = run(
        tmp_path, "shop", record_days=1, record_alert_days=1, record_event_days=1, clip_days=1
    )
    own = plant(shop.prepare("recording", "door"), "recording", "quiet", days_ago(0.1))
    assert own.parts[-3] == "door+shop" and all(path.exists() for path in inherited)
    for library, path in ((home, inherited[0]), (shop, own)):
        [segment] = library.segments("door", 0, time.time())
        assert segment.path_in(tmp_path / "recordings") == path
    (own.parent.parent / ".owner").write_text("")
    assert (
        len(shop.segments("door", 0, time.time()))
        == len(home.segments("door", 0, time.time()))
        == 1
    )


@pytest.mark.parametrize(
    "owner", [{"left_to_others": ["door"]}, {"adopts": False}, {"inherits": False}]
)
def test_a_trial_does_not_inherit_the_folders_of_a_site_that_has_not_run_since(tmp_path, owner):
    files = of_each_kind(tmp_path, "door", 40)[:1]
    run(tmp_path, "trial", owner=owner)
    assert files[0].exists()
    run(tmp_path, cameras={"yard": "y"}, owner={"inherited": ["door"]})
    assert not files[0].exists()


def test_a_renamed_camera_keeps_its_recordings_and_a_new_one_of_its_old_name_gets_none(tmp_path):
    def count(camera):
        return len(library.segments(camera, 0, time.time()))

    of_each_kind(tmp_path, "door", 1)
    library = run(tmp_path, cameras={"door": "a"})
    library.move_in(replace(library.tenancy, cameras={"front": "a"}, writers={}))
    plant(library.prepare("recording", "front"), "recording", "quiet", days_ago(0.1))
    assert (count("front"), count("door")) == (2, 1)
    library = run(tmp_path, cameras={"porch": "a", "front": "b"})
    assert (count("porch"), count("front")) == (2, 0)
    assert library.prepare("recording", "front").name == "front+home"


@pytest.mark.parametrize(
    ("cameras", "is_named", "same"),
    [({"door": "a"}, False, True), ({"door": "b"}, False, False), ({"door": "b"}, True, True)],
)
def test_a_site_that_has_lost_its_state_finds_its_recordings_and_a_namesake_does_not(
    tmp_path, cameras, is_named, same
):
    video = {"record_dir": tmp_path / "video"}
    folder = run(tmp_path / "lost", "site", {"door": "a"}, **video).prepare("recording", "door")
    old, last = (plant(folder, "recording", "quiet", days_ago(days)) for days in (9, 5))
    for each in (folder, *folder.iterdir()):
        os.utime(each, (days_ago(5),) * 2)
    owner = {"id": "new", "is_named": is_named}
    library = run(tmp_path / "new", "site", cameras, owner=owner, **video)
    assert (old.exists(), last.exists()) == (not same, True)
    assert len(library.segments("door", 0, time.time())) == same


@pytest.mark.parametrize("spoil", ["removed", "damaged", "later", "no room"])
def test_the_index_is_rebuilt_from_the_folders(tmp_path, spoil):
    files = [
        plant(tmp_path / "clips/door", "clip", "event", days_ago(days)) for days in (4, 3, 2, 1)
    ]
    run(tmp_path)
    files.pop().unlink()
    index = tmp_path / "index/home.sqlite"
    if spoil == "damaged":
        index.write_bytes(index.read_bytes()[:4096] + b"\xff" * 40_000)
    elif spoil == "later":
        sqlite3.connect(index).execute("PRAGMA user_version = 9").connection.close()
    else:
        shutil.rmtree(index.parent)
        if spoil == "no room":
            index.parent.touch()
    library = run(tmp_path, clip_megabytes=0.002)
    assert [path.exists() for path in files] == [False, True, True]
    assert library.metrics_of("clip").dropped == 1


def test_files_that_the_user_has_deleted_count_no_more(tmp_path):
    files = [plant(tmp_path / "clips/door", "clip", "event", days_ago(days)) for days in (3, 2, 1)]
    run(tmp_path)
    files.pop().unlink()
    run(tmp_path, clip_megabytes=0.002)
    assert all(path.exists() for path in files)


def test_video_stops_on_a_full_disk_and_says_so_until_there_is_room(tmp_path, monkeypatch):
    room, monitor = SimpleNamespace(free=1000), SiteMonitor()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room)
    library = library_in(tmp_path, monitor=monitor)
    assert "is full" in wait_for(lambda: monitor.storage and monitor.storage[""].faults)[0]
    with pytest.raises(OutputError, match="no recordings are saved"):
        library.prepare("recording", "door")
    assert library.prepare("snapshot", "door").is_dir()
    room.free = 1e9
    wait_for(lambda: not monitor.storage[""].faults)
    assert library.prepare("recording", "door").is_dir()
    asyncio.run(library.close())


def test_the_outlook_gives_the_days_that_a_disk_holds(tmp_path):
    def outlook(free, rate=None):
        [text] = outlooks(index, limits, {"recording": Disk(1, free)}, roots, 99 * DAY, rate)
        return text.removeprefix("video has room for ")

    index, limits, roots = MediaIndex(None), limits_of(ConfigFile(), 30), {"recording": "video"}
    assert outlook(2010e9, 2e6) == (
        "2,000.0 GB, or 12 days of all video at 16 Mbit/s. If a tenth of it has motion, that keeps "
        "quiet video for 3 days, motion for 14 days, alerts for 30 days."
    )
    for minute in range(1, 24 * 180):  # a day of one camera, in which half has motion
        stamp, importance = 99 * DAY - 20 * minute, "event" if minute % 2 else "quiet"
        index.add(
            Entry(
                tmp_path / str(minute) / "00-00-00.000_20.000_h264-0000_quiet.mp4",
                "recording",
                importance,
                stamp,
                10_000_000,
            )
        )
    assert outlook(10e9 + (183.6 - 43.2) * 1e9) == (
        "183.6 GB, or 4.2 days of all video at 4 Mbit/s. That keeps "
        "quiet video for 1.5 days (of 3), motion for 7 days (of 14), alerts for 15 days (of 30)."
    )
