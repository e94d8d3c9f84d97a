from datetime import datetime

import cv2
import numpy as np
import pytest

import lensflow
from lensflow import Detection
from lensflow.events.alerts.rules import AlertRule
from lensflow.events.ground import Ground
from lensflow.events.step import EventStep
from lensflow.steps.options import Zone
from lensflow.steps.tracking.track import TrackObjects
from support.networks import fixed_detector
from support.scenes import SIZE, YARD, over_time, passer_by, play, showing, thing

PLACES = {
    "zones": {"porch": Zone(points=[[0.5, 0], [1, 0], [1, 1], [0.5, 1]])},
    "lines": {"gate": ((0.5, 1), (0.5, 0))},
}
WALK = over_time(8, lambda t: [thing(100 + 60 * t)])  # which reaches the porch after about 4 s


def alerts(moments, **rule):
    step = EventStep(**PLACES, alerts={"visitor": AlertRule(**rule)})
    return [event for event in play([TrackObjects(), step], moments)[1] if "alert" in event]


@pytest.mark.parametrize(
    ("rule", "when", "message"),
    [
        ({}, [0], "Person in view"),
        ({"labels": "Person", "dwell": 2}, [2], "Person in view"),
        ({"zones": "porch"}, [4], "Person in porch"),
        ({"zones": "porch", "dwell": 3}, [7], "Person in porch"),
        ({"lines": "gate", "direction": "in"}, [4], "Person crossed gate, going in"),
        ({"lines": "gate", "direction": "out"}, [], None),
        ({"zones": "porch", "dwell": 9}, [], None),
        ({"labels": "car"}, [], None),
    ],
)
def test_a_rule_raises_one_alert_when_all_of_it_holds(rule, when, message):
    raised = alerts(WALK, cooldown=0, **rule)
    assert [round(event["media_time"]) for event in raised] == when
    assert all((event["type"], event["message"]) == ("alert", message) for event in raised)


@pytest.mark.parametrize(
    ("gap", "colour", "cooldown", "count"),
    [(8, "red", 0, 1), (8, "cyan", 0, 2), (20, "red", 0, 2), (20, "cyan", 30, 1)],
)
def test_a_visitor_who_is_hidden_for_a_while_is_not_another(gap, colour, cooldown, count):
    coat = {"red": [(20, 20, 230)], "cyan": [(230, 230, 20)]}[colour]
    moments = over_time(2 + gap, lambda t: [thing(100 + 30 * t)] if t < 2 else [])
    later = [(2 + gap + t, *each) for t, *each in over_time(2, lambda t: [thing(400 + 30 * t)])]
    moments += [(t, showing(*found, colours=coat), found) for t, _, found in later]
    assert len(alerts(moments, cooldown=cooldown)) == count


def test_what_is_parked_raises_none_until_it_drives_off():
    def car(t):
        return [thing(400 - 50 * max(t - 12, 0), label="car", size=(120, 60))]

    [alert] = alerts(over_time(16, car), labels="car")
    assert 12 < alert["media_time"] < 14


@pytest.mark.parametrize(
    ("rule", "armed", "unarmed"),
    [
        ({"hours": "9-17"}, ["02T09:00", "02T16:59"], ["02T08:59", "02T17:00"]),
        ({"hours": "22:00 - 06:30"}, ["02T23:00", "03T06:29"], ["02T06:30", "02T21:59"]),
        ({"hours": "22-6", "days": "Fri"}, ["02T23:00", "03T05:00"], ["02T05:00", "03T23:00"]),
        ({"days": "sat, sunday"}, ["03T00:00", "04T23:59"], ["02T23:59", "05T00:00"]),
        ({"hours": "0-1, 23:00-24:00"}, ["02T00:30", "02T23:59"], ["02T01:00"]),
    ],
)
def test_hours_and_days(rule, armed, unarmed):
    moments = [datetime.fromisoformat(f"2026-01-{each}") for each in (*armed, *unarmed)]
    assert list(map(AlertRule(**rule).is_armed, moments)) == [True] * 2 + [False] * len(unarmed)


@pytest.mark.parametrize(("zone", "count"), [("Asia/Tokyo", 1), ("utc", 0)])
def test_a_files_events_have_its_start_time_and_hours_are_the_sites(tmp_path, zone, count):
    events, rule = [], {"night": {"hours": "22-6"}}
    settings = {"start_time": "2026-01-02T15:00Z", "time_zone": zone, "alerts": rule}
    lensflow.run(
        passer_by(tmp_path / "v.mp4"), pipeline="motion", on_event=events.append, **settings
    )
    assert sum(event["type"] == "alert" for event in events) == count
    assert all(event["time"].startswith("2026-01-02T15:00:0") for event in events)


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ({"zones": "prch"}, "no existing zone: 'prch'. Did you mean 'porch'"),
        ({"lines": "gate"}, "no existing line: 'gate'. Add it under 'lines'"),
        ({"labels": "cra"}, "waits for 'cra'.*Did you mean 'car'"),
        ({"hours": "10pm-6am"}, "22:00-06:00"),
        ({"days": "mon-fri"}, "List each one"),
        ({"direction": "in"}, "no 'lines'"),
    ],
)
def test_a_rule_that_could_never_hold_is_refused(tmp_path, clip, rule, fault):
    settings = {
        "model": fixed_detector(tmp_path, "car"),
        "zones": {"porch": [[0, 0], [1, 0], [1, 1]]},
    }
    with pytest.raises(lensflow.ConfigError, match=fault):
        lensflow.run(clip, pipeline="objects", alerts={"visitor": rule}, **settings)


@pytest.mark.parametrize("speed", [5, 30, 50])
def test_speed_in_a_made_up_street_seen_in_perspective(speed):
    corners = np.float32([[0.42, 0.2], [0.58, 0.2], [0.9, 0.9], [0.1, 0.9]])
    to_picture = cv2.getPerspectiveTransform(
        np.float32([[0, 0], [7, 0], [7, 30], [0, 30]]), corners
    )
    jitter = np.random.default_rng(0)

    def car(t):
        along = -2 + speed / 3.6 * t
        wheels = (
            cv2.perspectiveTransform(np.float32([[[2, along], [4, along]]]), to_picture)[0] * SIZE
        )
        (left, bottom), (right, _) = (wheels + jitter.normal(0, 0.3, (2, 2))).tolist()
        return [
            Detection(label="car", score=0.9, box=(left, bottom - (right - left), right, bottom))
        ]

    step = EventStep(
        ground=Ground(points=corners.tolist(), width=7, length=30),
        lines={"gate": ((0, 0.5), (1, 0.5))},
    )
    moments = [(t, YARD, found) for t, _, found in over_time(31 * 3.6 / speed, car, rate=10)]
    _, crossing, end = play([TrackObjects(), step], moments)[1]
    assert [crossing["speed"], end["speed"]] == pytest.approx([speed] * 2, rel=0.05)
    assert end["path"][0][1] < 0.2 < 0.6 < end["path"][-1][1]


def test_one_who_walks_out_is_not_the_next_who_comes_in_the_same_colours():
    moments = over_time(12, lambda t: [thing(20 + 150 * (t % 7))] if t % 7 <= 4 else [])
    assert len(alerts(moments, cooldown=0)) == 2


def seconds_of(raised):
    return [round(event["media_time"]) for event in raised]


def test_a_cooldown_delays_the_alerts_of_those_who_stay_and_drops_only_those_who_went():
    def people(t):
        stays = {100: (0, 2), 250: (5, 30), 400: (6, 30), 550: (7, 9)}
        return [thing(x + 10 * np.sin(t)) for x, (came, went) in stays.items() if came <= t < went]

    raised = alerts(over_time(35, people), cooldown=10)
    assert seconds_of(raised) == pytest.approx([0, 10, 20], abs=1)
    assert [round(event["box"][0], -2) for event in raised] == [100, 200, 400]
    assert [event.get("delay", 0) for event in raised] == pytest.approx([0, 5, 14], abs=0.5)


PACING = over_time(24, lambda t: [thing(300 - 150 * np.cos(t * np.pi / 4))])


@pytest.mark.parametrize(
    ("rule", "when"),
    [
        ({"zones": "porch", "cooldown": 0}, [2, 10, 18]),
        ({"zones": "porch", "cooldown": 13}, [2, 15]),
        ({"lines": "gate", "cooldown": 0}, [2, 6, 10, 14, 18, 22]),
        ({"lines": "gate", "direction": "out", "cooldown": 0}, [6, 14, 22]),
        ({"cooldown": 0}, [0]),
    ],
)
def test_each_entry_and_crossing_raises_an_alert(rule, when):
    assert seconds_of(alerts(PACING, **rule)) == when


def test_a_delayed_alert_says_that_its_object_has_left_the_zone():
    assert alerts(PACING, zones="porch", cooldown=13)[1]["message"] == "Person was in porch"


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        pytest.param((100, 60), (100, 60), 2, id="both go in at one door"),
        pytest.param((100, 60), (600, -60), 2, id="one comes from the far side"),
        pytest.param((440, 60), (620, -60), 2, id="one comes in where the other went out"),
        pytest.param((615, 0), (615, 0), 1, id="one waits at the edge, and is missed"),
    ],
)
def test_people_in_like_clothes_are_told_apart_by_where_they_went(first, second, count):
    def people(t):
        (start, speed), since = (first, t) if t < 9 else (second, t - 9)
        return [thing(start + speed * since)] if since <= 3 else []

    assert len(alerts(over_time(12, people), cooldown=0)) == count


@pytest.mark.parametrize(("second", "count"), [(400, 1), (250, 2)])
def test_a_track_that_breaks_in_a_zone_is_no_entry_unless_it_comes_from_outside(second, count):
    def people(t):
        return [thing(280 + 40 * t)] if t <= 3 else [thing(second + 40 * (t - 8))] * (t >= 8)

    assert len(alerts(over_time(12, people), zones="porch", cooldown=0)) == count
