import json
from types import SimpleNamespace

import pytest

from lensflow.storage.retention_clock import RetentionClock

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
BEGAN = 1.8e9


@pytest.fixture
def machine(tmp_path):
    """`aged` runs a clock for a while, and gives the days that it is sure have passed in all."""

    def aged(running=0, *, leap=0, restart=False):
        if restart:
            own.clock.save()
        own.wall += leap
        if restart:
            own.clock = start()
        own.clock.now()
        own.wall, own.steady = own.wall + running, own.steady + running
        return round((own.clock.surely_past() - BEGAN) / DAY, 1)

    def start():
        return RetentionClock(tmp_path / "1.clock", lambda: (own.wall, own.steady))

    own = SimpleNamespace(wall=BEGAN, steady=0, aged=aged, start=start)
    own.clock = start()
    return own


def test_a_pause_counts_for_a_day_at_most_once_the_clock_has_stood(machine):
    assert machine.aged(leap=DAY / 2, restart=True) == 0
    assert machine.aged(HOUR) == 0.5
    assert machine.aged(HOUR, leap=60 * DAY, restart=True) == 1.6
    machine.aged(leap=60 * DAY, restart=True)
    assert machine.aged(leap=90, restart=True) == 1.6


@pytest.mark.parametrize("restart", [True, False])
@pytest.mark.parametrize("wrong_by", [YEAR, -YEAR, DAY / 2])
def test_a_clock_that_is_wrong_and_put_right_again_and_again_ages_nothing(
    machine, wrong_by, restart
):
    for _ in range(5):
        machine.aged(120, leap=wrong_by, restart=restart)
        assert machine.aged(120, leap=-wrong_by) == 0
    assert machine.aged(DAY) == 1


def test_a_file_that_is_found_gets_the_stamp_of_its_time(machine):
    written = []
    for leap in (0, YEAR, -YEAR - DAY / 2):
        machine.aged(DAY, leap=leap, restart=True)
        written.append((machine.wall - 600, machine.clock.now() - 600))
    machine.aged(restart=True)
    for wall, stamp in written[1:]:
        assert machine.clock.stamp_of(wall) == pytest.approx(stamp, abs=1)
    assert machine.clock.stamp_of(written[0][0]) >= written[0][1]  # that time came twice


def test_a_leap_that_version_1_doubted_stays_uncounted(machine, tmp_path):
    machine.wall += YEAR
    saved = {"version": 1, "time": BEGAN, "wall": machine.wall, "doubt_until": BEGAN + 3 * DAY}
    (tmp_path / "1.clock").write_text(json.dumps(saved))
    clock = machine.start()
    assert (clock.surely_past(), clock.stamp_of(BEGAN - DAY)) == (BEGAN, BEGAN - DAY)
