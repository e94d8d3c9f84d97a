"""The order of deletion. `SimulatedSite` checks each one against the rules as it happens."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.library import DAY
from support.simulated_site import HOUR, SIZES, SimulatedSite

MB = SIZES["recording"]
QUIET, EVENT, ALERT = (("recording", each) for each in ("quiet", "event", "alert"))


def record(site, hours, chance, *, every=1):
    """A segment from each camera at each turn. A tenth have motion or an alert."""
    for _ in range(hours // every):
        site.true += every * HOUR
        for camera in site.cameras:
            [importance] = chance.choices(["quiet", "event", "alert"], [90, 8, 2])
            for kind in ("recording",) if importance == "quiet" else SIZES:
                site.write(camera, kind, importance)
        site.keep_house()


def started(folder, cameras=("door",), capacity=10_000 * MB, **settings):
    site = SimulatedSite(folder, cameras, capacity, **settings)
    site.start()
    return site


SECONDS = st.sampled_from([30, HOUR, 0.6 * DAY, 2 * DAY, 45 * DAY, 400 * DAY])
HAPPENINGS = st.one_of(
    st.tuples(st.just("write"), st.sampled_from([*SIZES]), st.sampled_from(["event", "alert"])),
    st.tuples(st.just("run"), st.sampled_from([1, 6, 30])),
    st.tuples(st.just("pause"), SECONDS, st.booleans(), st.booleans()),
    st.tuples(st.just("clock"), st.just(0) | SECONDS | SECONDS.map(lambda each: -each)),
    st.tuples(st.just("fill"), st.sampled_from([12, HOUR])),
)


@settings(max_examples=40)
@given(st.lists(HAPPENINGS, min_size=8, max_size=30), st.sampled_from([None, 6]))
def test_no_history_of_pauses_and_clock_jumps_changes_the_order(tmp_path_factory, history, limit):
    site = started(tmp_path_factory.mktemp("site"), capacity=12 * MB, record_megabytes=limit)
    chance = random.Random(0)
    for what, *how in history:
        if what == "write":
            site.write("door", *how)
        elif what == "run":
            record(site, 3 * how[0], chance, every=how[0])
        elif what == "pause":
            site.stop(how[0], killed=how[1], index_lost=how[1] and how[2])
        elif what == "clock":
            site.set_the_clock(*how)
        else:
            site.fill_the_disk(*how)
        site.keep_house()
    site.true += 33 * DAY
    site.keep_house()
    assert not site.files and not [*site.folder.rglob("*.mp4"), *site.folder.rglob("*.jpg")]


def test_with_room_each_kind_is_kept_for_its_days(tmp_path):
    site = started(tmp_path)
    for _ in range(4 * 35):
        site.true += DAY / 4
        for group in site.limits.lives:
            site.write("door", *group)
        site.keep_house()
    kept = {group: round(site.days_kept(group)) for group in site.limits.lives}
    assert list(kept.values()) == [3, 14, 30, 14, 30, 14, 30] and not site.tally["early"]


@pytest.mark.parametrize("upset", ["pause", "set back"])
def test_at_its_limit_after_two_days_off_only_quiet_video_goes(tmp_path, upset):
    site = started(tmp_path, record_megabytes=40)
    site.stop(2 * DAY) if upset == "pause" else site.set_the_clock(-2 * DAY)
    for number in range(48):
        site.true += 600
        site.write("door", "recording", "alert" if number % 12 == 0 else "quiet")
        site.keep_house()
    assert (len(site.queues[ALERT]), len(site.queues[QUIET])) == (4, 36)


def test_a_small_disk_is_used_up_to_its_reserve_and_keeps_its_snapshots(tmp_path):
    site = started(tmp_path, "abcd", capacity=100 * MB)
    record(site, 40 * 24, random.Random(1), every=4)
    assert 88 * MB < site.held <= 91 * MB and not site.tally["refused"]
    assert site.days_kept(QUIET) / 3 == pytest.approx(site.days_kept(EVENT) / 14, abs=0.15)
    assert site.days_kept(("snapshot", "event")) > 28


def test_another_program_gets_little_and_no_recent_alert(tmp_path):
    site = started(tmp_path, capacity=1000 * MB)
    for number in range(200):
        site.true += 600
        site.write("door", "recording", "alert" if number % 2 else "quiet")
        site.keep_house()
    assert site.fill_the_disk(12) <= 11 * MB
    site.stop(1)
    assert site.fill_the_disk(12) <= 1 * MB
    site.fill_the_disk(DAY / 2)
    assert len(site.queues[ALERT]) == 100 and len(site.queues[QUIET]) > 70


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("capacity", [5000 * MB, 600 * MB])
def test_a_year_of_eight_cameras(tmp_path, capacity):
    """With one segment an hour from each, where there would be 180."""
    site, chance = started(tmp_path, "abcdefgh", capacity), random.Random(capacity)
    while site.true < 365 * DAY:
        record(site, chance.randint(2, 120), chance)
        match chance.choice(["pause", "kill", "clock", "fill", "unmount"]):
            case "pause":
                site.stop(chance.choice([60, 8 * HOUR, 3 * DAY]))
            case "kill":
                site.stop(30, killed=True, index_lost=chance.random() < 0.2)
            case "clock":
                site.set_the_clock(chance.choice([0, 0, 0, -HOUR, 40 * DAY, -400 * DAY]))
            case "fill":
                held = site.held
                assert site.fill_the_disk(chance.choice([12, HOUR])) < 0.07 * held + 10 * MB
            case "unmount":
                site.mounted = False
                record(site, 5, chance)
                site.mounted = True
    assert site.tally["written"] > 60_000 and bool(site.tally["expired"] > 50_000) == (
        capacity > 1e9
    )
    assert sum(1 for ending in ("mp4", "jpg") for _ in tmp_path.rglob(f"*.{ending}")) == len(
        site.files
    )
