from dataclasses import replace

import cv2
import numpy as np
import pytest

from lensflow.core.step import Step
from lensflow.events.step import EventStep
from lensflow.steps.detection.gate import MotionGate
from lensflow.steps.detection.motion import Motion
from lensflow.steps.tracking.track import TrackObjects
from support.scenes import YARD, over_time, play, showing, thing

NOISE = np.random.default_rng(0).normal(0, 5, (3, *YARD.shape)).astype(np.float32)
SIDEWAYS = np.linspace(0, 1, YARD.shape[1], dtype=np.float32)[None, :, None]
LIGHTS = {
    "steady": lambda picture, t: picture,
    "switched": lambda picture, t: picture * (0.45 if t % 6 > 3 else 1),
    "fading": lambda picture, t: picture * (1 + 0.6 * np.sin(t)),
    "lifted": lambda picture, t: picture + 50 * np.sin(t),
    "flickering": lambda picture, t: picture * (1.25 if round(5 * t) % 2 else 1),
    "warmer": lambda picture, t: picture * (1 - 0.3 * np.sin(t), 1, 1 + 0.3 * np.sin(t)),
    "one-sided": lambda picture, t: picture * (1 + 0.5 * np.sin(t) * SIDEWAYS),
}


def filmed(moments, light="steady"):
    return [
        (t, np.clip(LIGHTS[light](picture + NOISE[n % 3], t), 0, 255).astype(np.uint8), found)
        for n, (t, picture, found) in enumerate(moments)
    ]


class Model(Step):
    """Takes away the scene's detections where a detector would not have run."""

    name = "model"

    async def process(self, result):
        return replace(result, objects=()) if result.gated else result


def gated(moments, **options):
    return play([MotionGate(**options), Model(), TrackObjects(), EventStep()], moments)


@pytest.mark.parametrize("light", LIGHTS)
def test_each_episode_is_one_event_whatever_the_light_does(light):
    def walker(t):
        return [thing(100 * (t % 9))] if 2 <= t % 9 < 4 else []

    moments = [(t, picture, []) for t, picture, _ in filmed(over_time(18, walker), light)]
    _, events = play([Motion(), EventStep()], moments)
    assert [(event["type"], round(event["media_time"])) for event in events] == [
        *(("new", 2), ("end", 7), ("new", 11), ("end", 16))
    ]
    assert events[0]["box"] == pytest.approx([200, 200, 260, 300], abs=25)


def jolted(picture, t):
    shift = (2.5, -4) if round(5 * t) % 3 == 0 else (0, 0)
    move = cv2.getRotationMatrix2D((0, 0), shift[0] / 10, 1)
    move[:, 2] = shift
    return cv2.warpAffine(picture, move, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def glitched(picture, t):
    return (
        cv2.rectangle(picture, (400, 20), (600, 90), (255, 0, 255), -1) if t % 2 == 1 else picture
    )


def pulsing(picture, t):
    return cv2.circle(picture, (400 + 30 * int(t % 5), 50), 14, (255, 255, 255), -1)


@pytest.mark.parametrize("fault", [jolted, glitched, pulsing])
def test_a_fault_of_the_camera_neither_starts_an_episode_nor_prolongs_one(fault):
    fence = (np.indices(YARD.shape[:2]) // 24).sum(0)[..., None] % 2 * np.uint8(70)
    walking = over_time(18, lambda t: [thing(100 * (t % 9))] if 2 <= t % 9 < 4 else [])
    moments = [
        (t, fault((picture // 2 + fence).astype(np.uint8), t), []) for t, picture, _ in walking
    ]
    _, events = play([Motion(), EventStep()], moments)
    assert [event["type"] for event in events] == ["new", "end"] * 2
    times = [event["media_time"] for event in events]
    assert times == pytest.approx([2.4, 7, 11.4, 16], abs=0.25)  # a frame


def test_slow_movement_and_a_camera_that_repeats_its_frames_are_motion():
    slow = over_time(8, lambda t: [thing(100 + 2 * t)])
    repeating = over_time(4, lambda t: [thing(100 + 40 * (round(5 * t) // 2))])
    for moments in (slow, repeating):
        _, events = play([Motion(), EventStep()], [(t, picture, []) for t, picture, _ in moments])
        assert [event["type"] for event in events] == ["new", "end"]


def test_motion_in_an_ignored_area_is_none():
    moments = [(t, p, []) for t, p, _ in over_time(3, lambda t: [thing(50 + 50 * t)])]
    left = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))
    assert play([Motion(ignore=(left,)), EventStep()], moments)[1] == []


def test_an_empty_scene_is_mostly_gated_and_the_gate_can_be_off():
    moments = filmed(over_time(20, lambda _: []))
    assert sum(not result.gated for result in gated(moments)[0]) == 8 + 3
    assert not any(result.gated for result in gated(moments[:20], motion_gate=False)[0])


def test_a_car_parked_from_the_start_is_found_kept_and_ended_when_it_has_gone():
    car = thing(300, label="car", size=(120, 60))
    results, events = gated(filmed(over_time(50, lambda t: [car] if t < 40 else [])))
    assert [(event["type"], round(event["media_time"])) for event in events] == [
        *(("new", 0), ("update", 6), ("end", 43))
    ]
    assert all(result.objects for result in results[:200])
    assert sum(result.gated for result in results) > 200


def test_someone_who_stands_still_is_kept_although_the_model_misses_them_at_times():
    moments = over_time(20, lambda t: [thing(100 + 50 * min(t, 2))])
    moments = [(t, picture, [] if 3.3 < t < 9 else found) for t, picture, found in moments]
    _, events = gated(moments)
    assert [(event["type"], event.get("reason")) for event in events] == [
        *(("new", None), ("end", "stream_ended"))
    ]


@pytest.mark.parametrize(("there_after", "ends_at"), [(True, 59.8), (False, 43)])
def test_a_parked_car_outlasts_a_lorry_in_front_of_it(there_after, ends_at):
    car, lorry = thing(300, label="car", size=(120, 60)), thing(300, 340, size=(300, 200))

    def moment(t):
        if 12 <= t < 40:
            return t, showing(car, lorry), []
        return (t, showing(car), [car]) if t < 12 or there_after else (t, YARD, [])

    results, events = gated([moment(step / 5) for step in range(300)])
    assert [(event["type"], event["media_time"]) for event in events] == [
        *(("new", 0.4), ("update", 6.4), ("end", pytest.approx(ends_at, abs=0.5)))
    ]
    assert ["stationary" in results[n].to_dict()["objects"][0] for n in (5, 55)] == [False, True]
    assert not any(result.objects for result in results[60:200])


def test_a_parked_car_outlasts_a_lorry_although_its_last_box_was_astray():
    car, lorry = thing(300, label="car", size=(120, 60)), thing(300, 340, size=(300, 200))
    moments = over_time(12, lambda _: [car])
    moments += [(12, showing(car), [thing(325, label="car", size=(120, 60))])]
    moments += [(n / 5, showing(car, lorry), []) for n in range(61, 100)]
    moments += [(n / 5, showing(car), [car]) for n in range(100, 110)]
    _, events = play([TrackObjects(), EventStep()], moments)
    assert [event["type"] for event in events] == ["new", "update", "end"]


def test_someone_small_who_paces_about_is_never_taken_for_scenery():
    moments = over_time(30, lambda t: [thing(300 + 14 * np.sin(2 * t), size=(6, 12))])
    faint = [(t, cv2.addWeighted(picture, 0.5, YARD, 0.5, 0), f) for t, picture, f in moments]
    results, _ = gated(faint)
    assert not any(result.gated for result in results)


def test_a_change_of_the_whole_picture_opens_the_gate():
    moments = [(n / 5, YARD[::-1].copy() if n >= 15 else YARD, []) for n in range(16)]
    assert [result.gated for result in gated(moments)[0][14:]] == [True, False]


def test_something_small_opens_the_gate():
    results, _ = gated(filmed(over_time(4, lambda t: [thing(99, size=(8, 20))] if t >= 3 else [])))
    assert [result.gated for result in results[14:16]] == [True, False]
