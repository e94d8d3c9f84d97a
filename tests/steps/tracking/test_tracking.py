from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lensflow
from lensflow.core.parked import ParkedObject
from lensflow.core.step import Step
from lensflow.events.step import EventStep
from lensflow.steps.options import Zone
from lensflow.steps.tracking.track import TrackObjects
from support.media import write_video
from support.networks import fixed_detector
from support.scenes import YARD, over_time, play, showing, thing

RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
UPWARDS = ((0.5, 1), (0.5, 0.5))  # so "in" is rightwards


def watch(moments, **options):
    return play([TrackObjects(), EventStep(**options)], moments)


def kinds(events):
    return [event["type"] for event in events]


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_one_visit_is_one_new_and_one_end_at_any_rate(rate):
    _, events = watch(over_time(10, lambda t: [thing(50 + 80 * t)] if 1 <= t < 5 else [], rate))
    new, end = events
    assert (kinds(events), new["object_id"]) == (["new", "end"], end["object_id"])
    assert new["media_time"] == pytest.approx(1.4, abs=0.11)
    assert end["media_time"] == pytest.approx(8 - 1 / rate, abs=0.21)
    assert (end["reason"], end["duration"]) == ("gone", pytest.approx(4 - 1 / rate, abs=0.01))


def test_dropped_frames_and_a_short_occlusion_keep_the_track():
    moments = over_time(8, lambda t: [] if 5 < t < 6.8 else [thing(50 + 60 * t)])
    results, events = watch(moments[:8] + moments[18:])
    assert {each.track for result in results for each in result.objects} == {1}
    assert kinds(events) == ["new", "end"]


def test_two_who_pass_each_other_keep_their_own_tracks():
    results, _ = watch(over_time(6, lambda t: [thing(100 + 70 * t), thing(520 - 70 * t, 305)]))
    assert {tuple(each.track for each in result.objects) for result in results} == {(1, 2)}


def test_a_car_that_rushes_at_the_camera_is_one_track():
    def car(t):
        nearness = 1 / (2.6 - t)
        return [thing(320, 10 + 130 * nearness, label="car", size=(50 * nearness,) * 2)]

    results, _ = watch(over_time(2.4, car))
    assert {each.track for result in results for each in result.objects} == {1}


def test_a_weak_detection_keeps_a_track_but_starts_none():
    results, _ = watch(over_time(9, lambda t: [thing(99, score=0.9 if 1 <= t < 2 else 0.2)]))
    assert [[each.track for each in result.objects] for result in results] == [[]] * 5 + [[1]] * 40


def test_a_flicker_is_no_event():
    assert watch(over_time(9, lambda t: [thing(99)] if t % 2 == 0 else []))[1] == []


@pytest.mark.parametrize(
    ("seconds", "labels"),
    [(2, "new:car end:car"), (6, "new:car update:truck update:truck end:truck")],
)
def test_a_vehicle_has_one_box_and_the_label_and_score_of_its_whole_life(seconds, labels):
    def vehicle(t):
        both = [thing(99, label="car", score=0.8), thing(100, label="truck", score=0.6)]
        return both if t < 1 else both[1:]

    _, events = watch(over_time(seconds, vehicle))
    assert ["{type}:{label}".format(**event) for event in events] == labels.split()
    assert len({event["object_id"] for event in events}) == 1
    assert events[-1]["score"] == pytest.approx(0.6 + 0.2 / seconds, abs=0.001)


@pytest.mark.parametrize(
    ("change", "visits"), [(lambda p: p[::-1, ::-1], 2), (lambda p: p // 3, 1)]
)
def test_a_cut_ends_the_tracks_and_a_lamp_does_not(change, visits, tmp_path):
    clip = write_video(tmp_path / "v.mp4", [YARD] * 6 + [change(YARD).copy()] * 6, rate=5)
    events, model = [], fixed_detector(tmp_path, "car")
    options = {"step_options": {"detect": {"regions": 0}}, "min_area": 0.1}
    lensflow.run(clip, pipeline="objects", model=model, on_event=events.append, **options)
    assert kinds(events) == ["new", "end"] * visits


@pytest.mark.parametrize("there_after", [True, False])
def test_a_parked_car_outlasts_an_outage_and_a_walker_does_not(there_after):
    class Outage(Step):
        async def process(self, result):
            if result.frame.media_time == 100:
                paused.extend(event.to_dict() for step in steps for event in step.pause())
            return result

    car, paused = thing(500, label="car", size=(120, 60)), []
    before = over_time(7, lambda t: [car, thing(50 + 30 * t)])
    after = [(100 + t, *rest) for t, *rest in over_time(6, lambda t: [car] * there_after)]
    steps = [Outage(), TrackObjects(), EventStep()]
    _, events = play(steps, before + after)
    assert [(event["label"], event["reason"]) for event in paused] == [("person", "stream_ended")]
    new, _, end = (event for event in events if event["label"] == "car")
    assert new["object_id"] == end["object_id"]
    assert end["reason"] == ("stream_ended" if there_after else "gone")


def test_a_new_frame_size_ends_what_was_open():
    moments = over_time(1, lambda _: [thing(99)])
    assert kinds(watch([*moments, (1, YARD[:100], [])])[1]) == ["new", "end"]


def test_a_zone_is_entered_after_its_dwell_and_left_before_the_end():
    zones = {"near": Zone(points=RIGHT_HALF), "long": Zone(points=RIGHT_HALF, dwell=2)}
    zones["never"] = Zone(points=RIGHT_HALF, dwell=60)
    _, events = watch(over_time(6, lambda t: [thing(200 + 60 * t, 360)]), zones=zones)
    assert [(e["type"], e.get("zone"), round(e["media_time"], 1)) for e in events] == [
        ("new", None, 0.4),
        ("zone_enter", "near", 2.2),
        ("zone_enter", "long", 4.2),
        ("zone_leave", "near", 5.8),
        ("zone_leave", "long", 5.8),
        ("end", None, 5.8),
    ]
    assert events[3]["dwell"] == 3.6


def test_there_and_back_crosses_in_and_out():
    options = {"lines": {"gate": UPWARDS}, "zones": {"near": Zone(points=RIGHT_HALF)}}
    results, events = watch(over_time(8, lambda t: [thing(400 - 50 * abs(t - 4))]), **options)
    assert [event.get("direction", event["type"]) for event in events] == [
        *("new", "zone_enter", "in", "out", "zone_leave", "end")
    ]
    assert [annotation.caption for annotation in results[-1].annotations] == [
        "near: 0",
        "gate: in 1, out 1",
    ]


def test_a_crossing_before_the_track_is_confirmed_is_told_after_its_new():
    _, events = watch(over_time(1, lambda t: [thing(305 + 150 * t)]), lines={"gate": UPWARDS})
    assert kinds(events) == ["new", "line_cross", "end"]


@pytest.mark.parametrize("start", [320, 260, 380])
def test_jitter_on_a_boundary_raises_nothing(start):
    jitter = np.random.default_rng(0).uniform(-8, 8, 100)

    def loiterer(t):
        return [thing(start + (320 - start) * min(t, 1) + jitter[round(5 * t)] * (t >= 1))]

    options = {"lines": {"gate": UPWARDS}, "zones": {"near": Zone(points=RIGHT_HALF)}}
    visit = ["zone_enter", "zone_leave"] if start == 380 else []
    assert kinds(watch(over_time(20, loiterer), **options)[1]) == ["new", *visit, "end"]


def test_a_line_at_the_bottom_of_the_frame_can_be_crossed():
    moments = over_time(4, lambda t: [thing(99, min(280 + 30 * t, 360))])
    assert kinds(watch(moments, lines={"sill": ((0, 0.99), (1, 0.99))})[1])[1] == "line_cross"


def test_passing_beyond_a_lines_end_is_no_crossing():
    _, events = watch(over_time(5, lambda t: [thing(200 + 60 * t, 170)]), lines={"gate": UPWARDS})
    assert kinds(events) == ["new", "end"]


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(12, 20), max_size=3), max_size=40), st.floats(0.03, 2))
def test_whatever_is_detected_each_new_gets_one_end_and_each_enter_one_leave(places, period):
    found = [[thing(20 * x) for x in each] for each in places]
    moments = [(n * period, showing(*each), each) for n, each in enumerate(found)]
    _, events = watch(moments, zones={"z": Zone(points=RIGHT_HALF)}, lines={"gate": UPWARDS})
    assert len({event["id"] for event in events}) == len(events)
    for subject in {event["object_id"] for event in events}:
        own = [e["type"] for e in events if e["object_id"] == subject and "line" not in e]
        assert own == ["new", *["zone_enter", "zone_leave"] * (len(own) // 2 - 1), "end"]


def test_a_faint_parked_car_is_waited_for_after_a_restart():
    def car(t):
        return [thing(500, label="car", size=(120, 60), score=0.45 if t < 30 else 0.6)]

    step, earlier = EventStep(), replace(car(0)[0], stationary=True)
    parked = ParkedObject(camera="yard", object_id="a", detection=earlier, since=0, zones={})
    step.context.parked["a"] = parked
    _, [end] = play([TrackObjects(), step], over_time(33, car))
    assert (end["object_id"], end["reason"]) == ("a", "stream_ended")
