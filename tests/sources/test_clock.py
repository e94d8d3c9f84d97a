from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.sources.clock import Backlog, MediaClock
from lensflow.sources.sound_clock import SoundClock


def times(stamps, arrivals=None):
    clock, arrivals = MediaClock(), arrivals or [None] * len(stamps)
    return [clock.tick(stamp, 0.1, at) for stamp, at in zip(stamps, arrivals, strict=True)]


@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1), st.booleans())
def test_media_time_starts_at_zero_and_never_goes_back(stamps, live):
    found = times(stamps, [100 + n / 10 for n in range(len(stamps))] if live else None)
    assert found[0] == 0
    assert all(earlier < later for earlier, later in pairwise(found))


def test_a_files_gaps_are_kept_and_its_jumps_back_are_not():
    assert times([50, 50.1, 80, 3, 3.2, None]) == pytest.approx([0, 0.1, 30, 30.1, 30.3, 30.4])


def test_stamps_out_of_order_do_not_stretch_the_video():
    assert times([0, 0.2, 0.1, 0.3, 0.5, 0.4, 0.6])[-1] == pytest.approx(0.6)


def test_a_cameras_leap_is_replaced_by_the_time_that_passed():
    found = times([None, 7, 7.1, 9000, 9000.1], [1, 1.1, 1.2, 1.5, 1.6])
    assert found == pytest.approx([0, 0.1, 0.2, 0.5, 0.6])


def test_a_decoder_that_is_too_slow_skips_to_a_recent_key_frame():
    backlog, now, skipped, worst = Backlog(), 0.0, [], 0.0
    for index in range(600):  # 30 a second, and 50 ms to decode each
        stamp = index / 30
        waited, now = max(stamp - now, 0), max(now, stamp)
        skipped.append(backlog.should_skip(stamp, now, waited, keyframe=index % 30 == 0))
        now += 0 if skipped[-1] else 0.05
        worst = max(worst, now - stamp)
    assert worst < 1.2
    assert 0.3 < sum(skipped) / 600 < 0.6
    assert all(n % 30 == 0 for n in range(1, 600) if skipped[n - 1] and not skipped[n])


def test_a_camera_whose_clock_is_slow_is_not_taken_for_a_backlog():
    backlog = Backlog()
    assert not any(backlog.should_skip(n / 25, n / 5, 0.19, keyframe=False) for n in range(99))


@pytest.mark.parametrize("astray", [-3, -1.5, -0.5, 0.5, 3, 9000])
def test_stray_stamps_do_not_stretch_a_cameras_time(astray):
    stamps = [n / 10 + astray * (n % 23 == 22) for n in range(200)]
    assert times(stamps, [n / 10 for n in range(200)])[-1] == pytest.approx(19.9, abs=0.01)


def test_a_gap_that_arrives_late_in_a_burst_is_believed():
    arrivals = [0, 0.1, 4, 4, 4.1]
    assert times([0, 0.1, 0.2, 4, 4.1], arrivals) == pytest.approx([0, 0.1, 0.2, 4, 4.1])


@pytest.mark.parametrize(
    "stamp_at",
    [
        lambda t: t,
        lambda t: t + 50_000,
        lambda t: 1.04 * t,
        lambda t: 0.96 * t,
        lambda t: t - 5 * (t > 20),
        lambda t: t - 0.7 * (t > 20),
        lambda t: t - 3 * (round(10 * t) % 23 == 22),
    ],
    ids=["right", "hours away", "fast", "slow", "stepped back", "stepped a little", "strays"],
)
def test_sound_stays_beside_the_video(stamp_at):
    clock, moments = SoundClock(most_lead=1, may_drift=True), [n / 10 for n in range(600)]
    lags = [abs(clock.place(stamp_at(t), 0.1, t, 0) - t) for t in moments]
    assert max(lags[250:]) < 0.35


def test_sound_that_comes_in_bursts_keeps_its_own_stamps():
    clock, moments = SoundClock(most_lead=1, may_drift=True), [n / 10 for n in range(600)]
    assert [clock.place(t, 0.1, t // 0.8 * 0.8, 0) for t in moments] == moments
