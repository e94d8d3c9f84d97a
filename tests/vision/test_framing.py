import numpy as np
import pytest

from lensflow.vision.framing import Framing

FRAME = 1280, 720


def face(x, y=300, side=110):
    return x - side / 2, y - side / 2, x + side / 2, y + side / 2


def views(faces_at, seconds, rate=30):
    framing = Framing(1.8)
    times = (np.arange(round(seconds * rate) + 1) / rate).tolist()
    return np.array([framing.view(faces_at(time), FRAME, time) for time in times])


def test_fidgeting_does_not_move_the_view():
    seen = views(lambda time: [face(640 + 25 * np.sin(5 * time))], 6)
    assert np.ptp(seen[45:], axis=0).max() < 30 and np.ptp(seen[150:], axis=0).max() < 0.5


@pytest.mark.parametrize("rate", [10, 30])
def test_a_step_aside_is_followed_in_one_glide_with_no_overshoot(rate):
    seen = views(lambda time: [face(500 if time < 2 else 800)], 7, rate)
    centres = seen[:, ::2].mean(1)
    assert centres[0] == pytest.approx(500) and centres[-1] == pytest.approx(800, abs=2)
    assert np.diff(centres).min() + 1e-6 >= 0 and np.diff(centres).max() * rate < 300


def test_the_view_keeps_its_shape_and_its_limit_inside_the_frame():
    left, top, right, bottom = views(lambda _: [face(20, 20, side=30)], 1)[-1]
    assert (left, top, right, bottom) == pytest.approx((0, 0, 1280 / 1.8, 720 / 1.8))


def test_two_people_are_both_kept():
    left, _, right, _ = views(lambda _: [face(300), face(900)], 1)[-1]
    assert left < 200 and right > 1000


def test_the_view_waits_for_a_lost_face_and_then_widens():
    seen = views(lambda time: [face(500)] if time < 1 else [], 9)
    assert seen[75] == pytest.approx(seen[0]) and seen[-1] == pytest.approx((0, 0, *FRAME), abs=1)
