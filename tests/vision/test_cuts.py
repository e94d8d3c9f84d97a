import cv2
import numpy as np
import pytest

from lensflow.vision.cuts import CutDetector


def shot(seed):
    """Another subject each time, before one wall."""
    picture = np.full((180, 320, 3), 128, np.uint8)
    subject = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    picture[15:165, 85:235] = cv2.resize(subject, (150, 150))
    return picture


def transitions(pictures):
    detector = CutDetector()
    return {n: kind for n, each in enumerate(pictures) if (kind := detector.transition(each))}


def test_a_cut_between_like_shots_is_found():
    assert transitions([shot(1)] * 8 + [shot(2)] * 8) == {8: "cut"}


@pytest.mark.parametrize("frames", [6, 25])
def test_so_is_a_dissolve(frames):
    shares = np.linspace(0, 1, frames)
    blends = [cv2.addWeighted(shot(1), 1 - each, shot(2), each, 0) for each in shares]
    assert "dissolve" in transitions([shot(1)] * 8 + blends + [shot(2)] * 8).values()


def test_a_change_of_light_or_a_movement_is_neither():
    assert not transitions([shot(1)] * 8 + [cv2.add(shot(1), 5 * n) for n in range(16)])
    assert not transitions([shot(1)] * 8 + [shot(1) // 2] * 8)
    assert not transitions([np.roll(shot(1), 5 * n, 1) for n in range(24)])
