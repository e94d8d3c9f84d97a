"""Tracks that are judged against a fixed camera's scene."""

import itertools

import cv2
import numpy as np
import pytest

from lensflow import Frame
from lensflow.core.parked import ParkedObject
from lensflow.core.picture import Picture
from lensflow.events.alerts.rules import AlertRule
from lensflow.events.step import EventStep
from lensflow.steps.tracking.track import TrackObjects
from lensflow.steps.tracking.tracker import Tracker
from lensflow.vision import background
from support.scenes import YARD, play, thing

FIGURE = np.random.default_rng(5).integers(0, 255, (10, 4, 3), np.uint8)


def drawn(*things, on=YARD):
    picture = on.copy()
    for each in things:
        left, top, right, bottom = map(round, each.box)
        picture[top:bottom, left:right] = cv2.resize(FIGURE, (right - left, bottom - top))
    return picture


def watch(seconds, moment_at, rate=5, parked=()):
    """`moment_at` gives a time's picture and detections."""
    times = (np.arange(round(seconds * rate)) / rate).tolist()
    steps = TrackObjects(background=True), EventStep(alerts={"any": AlertRule(cooldown=0)})
    steps[0].context = steps[1].context
    steps[0].context.parked.update((each.object_id, each) for each in parked)
    return play(steps, [(t, *moment_at(t)) for t in times])


def told(events, kind="new"):
    return [(event["label"], event["media_time"]) for event in events if event["type"] == kind]


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_a_weak_box_that_walks_is_someone(rate):
    def moment(t):
        found = [thing(60 + 70 * t, score=0.3)] if t >= 1 else []
        return drawn(*found), found

    results, events = watch(6, moment, rate)
    assert len(told(events)) == len(told(events, "alert")) == 1
    [(_, since)] = told(events)
    assert [bool(each.objects) for each in results] == [
        each.frame.media_time >= since - 1e-3 for each in results
    ]


@pytest.mark.parametrize(
    "moment",
    [
        pytest.param(lambda t: (YARD, [thing(60 + 70 * t, score=0.4)]), id="over nothing"),
        pytest.param(lambda t: (drawn(x := thing(60 + 70 * t, score=0.15)), [x]), id="too weak"),
        pytest.param(
            lambda t: (drawn(x := thing(300 + 12 * np.sin(3 * t), score=0.45)), [x]), id="swaying"
        ),
    ],
)
def test_other_weak_boxes_are_nobody(moment):
    results, events = watch(6, moment)
    assert not events and not any(each.objects for each in results)


def test_snow_is_nobody():
    random = np.random.default_rng(1)

    def moment(_):
        places = random.uniform((50, 150, 0.1), (590, 350, 0.6), (2, 3))
        flakes = [
            thing(x, y, score=s, size=random.uniform((9, 20), (50, 120))) for x, y, s in places
        ]
        return drawn(*flakes), flakes

    assert watch(30, moment)[1] == []


def test_a_shadow_is_nobody():
    gravel = cv2.add(YARD, np.random.default_rng(4).integers(0, 50, YARD.shape, np.uint8))

    def moment(t):
        shadow, picture = thing(60 + 70 * t, score=0.65), gravel.copy()
        left, top, right, bottom = map(round, shadow.box)
        picture[top:bottom, left + 8 : right - 8] //= 2
        return (picture, [shadow]) if t > 1 else (gravel, [])

    assert watch(6, moment)[1] == []


def test_a_weak_person_on_a_sure_dog_is_only_the_dog():
    def moment(t):
        dog = thing(60 + 70 * t, label="dog", size=(80, 60))
        return drawn(dog), [dog, thing(70 + 70 * t, score=0.4, size=(40, 60))]

    assert [label for label, _ in told(watch(6, moment)[1])] == ["dog"]


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_a_statue_is_no_visitor_through_noise_shaking_and_a_lamp(rate):
    statue, random = thing(300, score=0.95), np.random.default_rng(2)
    noise = random.normal(0, 5, (4, *YARD.shape))

    def moment(t):
        picture = np.roll(drawn(statue), random.integers(3), 1) + noise[random.integers(4)]
        is_lit = t % 4 > 1.5
        return (picture / (1 if is_lit else 40)).clip(0, 255).astype(np.uint8), [statue] * is_lit

    assert watch(8, moment, rate)[1] == []


def test_a_statue_does_not_come_to_life_as_someone_passes_in_front():
    statue = thing(300)

    def moment(t):
        found = [statue, *([thing(130 + 25 * t, 330, size=(60, 150))] if 2 < t < 12 else [])]
        return drawn(*found), found

    events = watch(20, moment)[1]
    assert len(told(events)) == 1 and told(events, "end")[0][1] < 16


@pytest.mark.parametrize(("radius", "score"), [(14, 0.65), (4, 0.9)])
def test_someone_who_is_there_from_the_start_is_reported_on_stirring(radius, score):
    def moment(t):
        picture = drawn(sitter := thing(300, score=score))
        if t > 6:
            cv2.circle(picture, (300, 215 + round(4 * t) % 9), radius, (250, 250, 250), cv2.FILLED)
        return picture, [sitter]

    [(_, since)] = told(watch(10, moment)[1], "alert")
    assert 6 < since < 7.5


@pytest.mark.parametrize(("score", "announced"), [(0.9, 1), (0.6, 0)])
def test_a_car_that_has_always_been_there_needs_a_sure_score_and_raises_no_alert(score, announced):
    car = thing(300, label="car", score=score)
    results, events = watch(9, lambda t: (drawn(car), [car]))
    assert len(results[-1].objects) == announced
    assert (len(told(events)), told(events, "alert")) == (announced, [])


def test_a_doubtful_car_that_an_earlier_run_saw_park_is_still_that_car():
    car = thing(300, label="car", score=0.6)
    parked = ParkedObject(camera="yard", object_id="old", detection=car, since=0, zones={})

    def moment(t):
        found = thing(300 + 60 * max(t - 5, 0), label="car", score=0.6)
        return drawn(found), [found]

    events = watch(9, moment, parked=[parked])[1]
    assert {event["object_id"] for event in events} == {"old"}


def test_someone_who_falls_is_kept_by_weak_boxes():
    def moment(t):
        found = thing(60 + 70 * min(t, 3), score=0.9 if t < 3 else 0.15)
        return drawn(found), [found]

    results, events = watch(60, moment, rate=2)
    assert len(told(events)) == 1 and results[-1].objects


def test_a_track_is_not_left_behind_on_a_post():
    post = thing(400, score=0.3)

    def moment(t):
        walker = [thing(190 + 70 * t)] if 1 < t < 3 else []
        return drawn(post, *walker), [post, *walker]

    assert told(watch(20, moment)[1], "end") == [("person", pytest.approx(6, abs=0.5))]


def test_weak_boxes_do_not_keep_what_only_stirred_for_ever():
    def moment(t):
        picture = drawn(balloons := thing(300, score=0.7 if t < 2 else 0.3))
        cv2.circle(picture, (300, 215 + round(37 * t) % 60), 14, (250, 250, 250), cv2.FILLED)
        return picture, [balloons]

    [(_, ended)] = told(watch(50, moment)[1], "end")
    assert ended < 35


@pytest.mark.parametrize(("score", "announced"), [(0.9, 1), (0.4, 0)])
def test_a_camera_that_pans_goes_by_scores_alone(score, announced):
    def moment(t):
        found = thing(60 + 70 * t, score=score)
        return drawn(found, on=np.roll(YARD, round(70 * t), 1)), [found]

    assert len(told(watch(5, moment)[1])) == announced


def test_its_samples_stay_few_and_reach_far_back():
    scene, picture = background.Background(), Picture.of(YARD[:36, :64])
    for index in range(2000):
        scene.show(Frame(camera="yard", index=index, media_time=index / 2, picture=picture))
    ages = [1000 - each.time for each in scene._samples]
    assert len(ages) == 10 and ages[0] == 1000 and 5 < np.median(ages) < 120


@pytest.mark.parametrize(("score", "count"), [(0.9, 1), (0.7, 0)])
def test_a_sure_person_in_close_up_is_reported_without_moving(score, count):
    sitter = thing(300, 350, score=score, size=(240, 300))
    assert len(told(watch(1, lambda _: (drawn(sitter), [sitter]))[1])) == count


@pytest.mark.parametrize(("score", "frames"), [(0.9, 1), (0.6, 11)])
def test_only_a_sure_arrival_is_reported_at_once(score, frames):
    def moment(t):
        found = [thing(300, score=score)] if t >= 1 else []
        return drawn(*found), found

    assert told(watch(2, moment, 30)[1]) == [("person", pytest.approx(1 + frames / 30, abs=0.01))]


def test_a_visitor_who_keeps_coming_to_the_same_spot_is_never_scenery():
    def moment(t):
        found = [thing(300, score=0.7)] if t % 12 >= 5 else []
        return drawn(*found), found

    assert len(told(watch(96, moment)[1])) == 8


def test_a_box_around_a_crowd_is_nobody_but_someone_who_has_fallen_is():
    def moment(t):
        crowd = thing(250 + 40 * t, 310, score=0.6, size=(300, 120))
        fallen = thing(100 + 40 * t, 100, score=0.6, size=(100, 40))
        people = [thing(150 + 40 * t), thing(350 + 40 * t), fallen]
        return (drawn(*people), [*people, crowd]) if t > 1 else (YARD, [])

    results, _ = watch(3, moment)
    assert sorted(round(each.box[2] - each.box[0]) for each in results[-1].objects) == [40, 40, 100]


@pytest.mark.parametrize(("comes_at", "is_found"), [(1, True), (0, False)])
def test_someone_who_lies_still_is_found_again_after_the_track_broke(comes_at, is_found):
    scene = background.Background()
    tracker = Tracker(3, itertools.count().__next__, scene)
    for t in (n / 5 for n in range(110)):
        found = [thing(300, score=0.7)] if t >= comes_at else []
        picture = Picture.of(drawn(*found))
        if t == 20:
            tracker.cut()
        scene.show(Frame(camera="yard", index=0, media_time=t, picture=picture))
        tracker.update(picture, t, found, [])
    assert [each.confirmed for each in tracker.tracks] == [is_found]


@pytest.mark.parametrize("sigma", [2, 3, 5])
def test_a_statue_does_not_come_to_life_when_the_camera_refocuses(sigma):
    statue = thing(300, score=0.95)

    def moment(t):
        picture = drawn(statue, on=np.full_like(YARD, 120))
        return cv2.GaussianBlur(picture, (0, 0), sigma) if 10 <= t < 12 else picture, [statue]

    assert not watch(16, moment)[1]


def test_a_walker_whose_box_keeps_changing_its_shape_is_someone():
    def moment(t):
        walker = thing(60 + 110 * t, score=0.65, size=(40, 140 if t % 1 else 100))
        return (drawn(walker), [walker]) if t >= 1 else (YARD, [])

    assert len(told(watch(4, moment, rate=2)[1])) == 1


@pytest.mark.parametrize(("since", "score", "news"), [(0, 0.75, 1), (20, 0.75, 0), (20, 0.9, 1)])
def test_scenery_that_is_taken_for_a_car_only_later_needs_a_surer_score(since, score, news):
    car = thing(300, label="car", score=score)
    assert len(told(watch(23, lambda t: (drawn(car), [car] if t >= since else []))[1])) == news
