import cv2
import numpy as np
import pytest

from lensflow.core.picture import Picture
from lensflow.vision.cuts import CutDetector


def shot(seed):
    """Another subject each time, before one wall."""
    picture = np.full((180, 320, 3), 128, np.uint8)
    subject = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    picture[15:165, 85:235] = cv2.resize(subject, (150, 150))
    return picture


def transitions(pictures):
    detector = CutDetector()
    return {
        n: kind
        for n, each in enumerate(pictures)
        if (kind := detector.transition(Picture.of(each)))
    }


def test_a_cut_between_like_shots_is_found():
    assert transitions([shot(1)] * 8 + [shot(2)] * 8) == {8: "cut"}


@pytest.mark.parametrize("frames", [6, 25])
def test_so_is_a_dissolve(frames):
    shares = np.linspace(0, 1, frames)
    blends = [cv2.addWeighted(shot(1), 1 - each, shot(2), each, 0) for each in shares]
    assert "dissolve" in transitions([shot(1)] * 8 + blends + [shot(2)] * 8).values()


def place(seed, level):
    """Framed as every other: lighter in the middle, and warm."""
    things = np.random.default_rng(seed).integers(-25, 25, (18, 32, 1))
    framing = 50 * np.hanning(32)[None, :, None] + (0, 8, 16)
    return cv2.resize((things + framing + level).astype(np.uint8), (320, 180), interpolation=0)


def test_a_darker_place_is_another_shot_but_a_dimmed_light_is_not():
    light, dark = place(1, 130), place(2, 40)
    assert transitions([light] * 8 + [dark] * 8 + [light] * 8) == {8: "cut", 16: "cut"}
    blends = [cv2.addWeighted(light, 1 - each, dark, each, 0) for each in np.linspace(0, 1, 15)]
    assert "dissolve" in transitions([light] * 8 + blends + [dark] * 8).values()
    assert not transitions([light] * 8 + [place(1, 40)] * 8)


def test_nor_is_the_exposure_that_follows_a_white_car_over_bare_ground():
    grounds = (np.full((180, 320, 3), 40 + 6 * n, np.uint8) for n in range(12))
    assert not transitions(
        cv2.rectangle(ground, (150, 140 - 10 * n), (180, 170 - 10 * n), (255, 255, 255), -1)
        for n, ground in enumerate(grounds)
    )


def test_a_change_of_light_or_a_movement_is_neither():
    assert not transitions([shot(1)] * 8 + [cv2.add(shot(1), 5 * n) for n in range(16)])
    assert not transitions([shot(1)] * 8 + [shot(1) // 2] * 8)
    assert not transitions([np.roll(shot(1), 5 * n, 1) for n in range(24)])
