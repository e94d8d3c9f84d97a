"""What always changes is not motion, and hides nobody."""

import time
from collections import defaultdict

import cv2
import numpy as np
import pytest

import lensflow
from lensflow.events.step import EventStep
from lensflow.steps.detection.gate import MotionGate
from lensflow.steps.detection.motion import Motion
from support.needs import shared
from support.scenes import SIZE, YARD, play

GRAIN = cv2.resize(np.random.default_rng(1).normal(1, 0.12, (90, 160)), SIZE)[..., None]
GROUND = (YARD * GRAIN).clip(0, 255).astype(np.uint8)


def watch(picture_at, seconds):
    """The times at which the detector runs, and those at which episodes of motion begin."""
    moments = [(n / 5, picture_at(n / 5), []) for n in range(5 * seconds)]
    results, events = play([MotionGate(), Motion(), EventStep()], moments)
    ran = [result.frame.media_time for result in results if not result.gated]
    return ran, [event["media_time"] for event in events if event["type"] == "new"]


def clock(pattern="%d/%m %H:%M:%S", scale=0.7, place=(20, 30)):
    def picture_at(t):  # the hour rolls over after 12 s
        text = time.strftime(pattern, time.gmtime(35_988 + t))
        picture = GROUND.copy()
        for n, letter in enumerate(text.replace(";", ":" if t % 1 < 0.5 else " ")):
            corner = place[0] + round(20 * scale * n), place[1]
            cv2.putText(picture, letter, corner, 0, scale, (255, 255, 255), 2)
        return picture

    return picture_at


def leaves(t):
    tree = np.random.default_rng(2).integers(0, 2, (30, 50, 1)) * (120, 150, 120) + 40
    tree = cv2.resize(tree.astype(np.uint8), (400, 240), interpolation=cv2.INTER_NEAREST)
    picture = GROUND.copy()
    picture[:240, :400] = np.roll(tree, round(5 * np.sin(7 * t) + 2 * np.sin(3 * t)), axis=1)
    return picture


def fidgeter(t):
    left = 100 + round(5 * np.sin(3 * t))
    return cv2.rectangle(GROUND.copy(), (left, 5), (left + 50, 160), (30, 30, 30), -1)


def shower(streaks):
    def picture_at(t):
        random, picture = np.random.default_rng(round(5 * t)), GROUND // 2
        for x, y in random.integers((0, 0), SIZE, (streaks, 2)).tolist():
            cv2.line(picture, (x, y), (x + 12, y + 40), (230, 230, 230), 3)
        return picture

    return picture_at


def with_walker(picture_at, since):
    def walked(t):
        picture, left = picture_at(t), round(60 + 50 * (t - since))
        if since <= t < since + 3:
            cv2.rectangle(picture, (left, 10), (left + 30, 80), (20, 20, 230), -1)
        return picture

    return walked


@pytest.mark.parametrize(
    "picture_at",
    [clock(), clock("%H:%M:%S", 1.4, (380, 345)), clock("%H;%M", 1.2), clock("%H;%M;%S", 1)],
    ids=["small", "large", "blinking", "both"],
)
def test_a_printed_clock_leaves_the_detector_at_rest(picture_at):
    ran, episodes = watch(picture_at, 30)
    assert len(ran) < 2 * len(watch(lambda _: GROUND, 30)[0]) and not episodes


@pytest.mark.parametrize("scene", [clock(), leaves, fidgeter], ids=["clock", "leaves", "fidgeter"])
def test_someone_who_walks_where_something_always_changes_is_seen(scene):
    ran, episodes = watch(with_walker(scene, 22), 26)
    assert len([t for t in ran if 17.5 <= t < 22]) <= 2
    assert len([t for t in ran if 22.4 <= t < 25]) == 13
    assert [t for t in episodes if t > 10] == [pytest.approx(22.6, abs=0.5)]


@pytest.mark.parametrize(("gap", "size", "speed"), [(0.5, (55, 28), 170), (1, (16, 8), 50)])
def test_a_busy_road_is_never_taken_for_scenery(gap, size, speed):
    def road(t):
        picture = GROUND.copy()
        for car in range(-20, 60):
            random = np.random.default_rng(car + 20)
            left = round((t - (car + random.uniform(-0.2, 0.2)) * gap) * speed)
            picture[200 : 200 + size[1], max(left, 0) : max(left + size[0], 0)] = random.integers(
                240
            )
        return picture

    assert len(watch(road, 25)[0]) == 125


@pytest.mark.parametrize("streaks", [1, 25], ids=["insect", "rain"])
def test_streaks_are_no_episode_but_a_walker_among_them_is(streaks):
    _, episodes = watch(with_walker(shower(streaks), 15), 19)
    assert episodes == [pytest.approx(15.5, abs=0.5)]


@pytest.mark.parametrize("sweep", [0, 1.5], ids=["all-over", "from-one-side"])
def test_the_sun_coming_out_with_hard_shadows_is_no_episode(sweep):
    lit = cv2.resize(np.random.default_rng(0).random((7, 12)), SIZE, interpolation=cv2.INTER_CUBIC)

    def picture_at(t):
        sun = np.clip((t - 10) / 1.5 - np.linspace(0, sweep, SIZE[0]), 0, 1) * (lit > 0.5)
        exposure = 1 - 0.3 * np.clip((t - 11) / 3, 0, 1)
        return (GROUND * (0.6 + 0.7 * sun[..., None]) * exposure).clip(0, 255).astype(np.uint8)

    assert watch(picture_at, 16)[1] == []


def episodes_in(clip):
    """The media times of each episode's frames."""
    times = defaultdict(list)
    for result in lensflow.stream(shared(f"data/{clip}.mp4"), pipeline="motion"):
        for track in filter(lambda each: each.confirmed and each.seen, result.tracks):
            times[track.detection.track].append(result.frame.media_time)
    return list(times.values())


@pytest.mark.parametrize(
    ("clip", "count"),
    [("cctv/clips/cars-from-above", 3), ("cctv/clips/empty-fire-infrared", 0), ("webcam/chair", 1)],
)
def test_real_footage_has_the_right_number_of_episodes(clip, count):
    assert len(episodes_in(clip)) == count


def test_specks_of_a_changing_exposure_do_not_join_two_episodes():
    results = lensflow.stream(shared("data/cctv/clips/cars-from-above.mp4"), pipeline="none", fps=5)
    moments = [(each.frame.media_time, each.frame.bgr[:, ::-1].copy(), []) for each in results]
    assert [each["type"] for each in play([Motion(), EventStep()], moments)[1]].count("new") == 3


def test_real_leaves_are_soon_learnt():
    [episode] = episodes_in("cctv/clips/empty-trees")
    assert episode[-1] < 9


def test_the_going_of_a_frequent_visitor_is_a_change_like_the_coming():
    visited = cv2.rectangle(GROUND.copy(), (300, 80), (380, 300), (20, 20, 230), -1)
    ran, _ = watch(lambda t: visited if t % 4 >= 3 else GROUND, 22)
    assert {12, 13.4, 16, 17.4, 20, 21.4} <= {round(t, 1) for t in ran}
