import asyncio
import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from lensflow.core.metrics import OutputMetrics
from lensflow.storage import media_store, retention_clock
from lensflow.storage.media_store import MediaStore
from lensflow.storage.retention_clock import RetentionClock
from support.needs import wait_for

DAY = 86_400


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(media_store, "_CLOSING_SECONDS", 30)


@pytest.fixture
def clocks(monkeypatch):
    """The system's two, as the retention clock sees them."""
    now = SimpleNamespace(wall=time.time(), steady=0.0)
    fake = SimpleNamespace(time=lambda: now.wall, monotonic=lambda: now.steady)
    monkeypatch.setattr(retention_clock, "time", fake)
    return now


def leave(folder, name, days_ago):
    path = folder / "clips/door" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(1000))
    os.utime(path, (time.time() - days_ago * DAY,) * 2)
    return path


def started(folder, **limits):
    store = MediaStore(folder, "clip", OutputMetrics("clips"), **limits)
    store.start()
    return store


async def test_the_oldest_go_by_age_and_by_size_and_only_our_own(tmp_path):
    old, middle, new = (leave(tmp_path, f"{days:032}.mp4", days) for days in (9, 3, 1))
    users = leave(tmp_path, "keep.mp4", 99)
    store = started(tmp_path, megabytes=0.0035, days=7)
    await asyncio.to_thread(wait_for, lambda: not old.exists())
    store.add(leave(tmp_path, f"{0:032}.mp4", 0), 2000)
    await store.close()
    assert [path.exists() for path in (middle, new, users)] == [False, True, True]
    assert store.metrics.dropped == 1


async def test_a_lowered_limit_holds_up_no_new_file(tmp_path, monkeypatch):
    def slow(path, **options):
        removing.set()
        go_on.wait(30)
        unlink(path, **options)

    removing, go_on, unlink = threading.Event(), threading.Event(), Path.unlink
    old = [leave(tmp_path, f"{number:032}.mp4", 1) for number in range(20)]
    monkeypatch.setattr(Path, "unlink", slow)
    store = started(tmp_path, megabytes=0.001)
    assert removing.wait(30)
    store.add(new := leave(tmp_path, f"{99:032}.mp4", 0), 1000)
    assert store.renew(new) and all(path.exists() for path in old)
    go_on.set()
    await store.close()
    assert list(new.parent.iterdir()) == [new]


async def test_a_clock_that_has_leapt_by_the_next_start_deletes_no_clip(tmp_path, clocks, caplog):
    clip = leave(tmp_path, f"{1:032}.mp4", 1)
    for _ in range(3):
        await started(tmp_path, megabytes=9, days=14).close()
        clocks.wall = time.time() + 30 * DAY
    assert clip.exists() and "days ahead" in caplog.text


def test_a_leap_is_believed_only_when_all_before_it_has_had_its_time(tmp_path, clocks):
    def after(days):
        clocks.wall, clocks.steady = clocks.wall + days * DAY, clocks.steady + days * DAY
        return round((clock.now() - began) / DAY)

    clock, began = RetentionClock(tmp_path / "clock", 14 * DAY), clocks.wall
    clocks.wall += 30 * DAY
    assert [after(0), after(1)] == [0, 1]
    clocks.wall -= 30 * DAY  # it is put right
    assert after(1) == 2
    clocks.wall += 30 * DAY
    assert [after(0), after(13), after(1)] == [2, 15, 46]
