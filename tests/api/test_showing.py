import threading

import numpy as np
import pygame
import pytest

import lensflow
from lensflow.core.errors import OutputError
from support.media import numbered, quadrants

RED = 255, 0, 0


@pytest.fixture
def screen(monkeypatch):
    """Gives the colour of a point of the window."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield lambda x, y: tuple(pygame.display.get_surface().get_at((x, y)))[:3]
    pygame.display.quit()


def press(key):
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))


def test_results_and_images_take_each_others_place(screen):
    with lensflow.Pipeline("none") as nothing:
        result = nothing(quadrants())
    assert lensflow.show(result) and screen(9, 9) == RED
    assert lensflow.show(np.full((48, 64), 70, np.uint8)) and screen(9, 9) == (70, 70, 70)
    for picture in (result, quadrants()):
        assert lensflow.show(picture, mirror=True) and screen(630, 9) == RED


def test_cameras_are_side_by_side(screen):
    for result in lensflow.stream([numbered(10)], [numbered(20)], pipeline="none"):
        assert lensflow.show(result)
    assert [screen(160, 240), screen(480, 240)] == [(60, 60, 60), (100, 100, 100)]


@pytest.mark.parametrize("key", [pygame.K_q, pygame.K_ESCAPE])
def test_it_is_false_when_the_user_closes_the_window_and_then_opens_another(screen, key):
    assert lensflow.show(quadrants())
    press(key)
    assert not lensflow.show(quadrants()) and pygame.display.get_surface() is None
    assert lensflow.show(quadrants()) and screen(9, 9) == RED


def test_it_can_wait_until_the_window_is_closed(screen):
    lensflow.show(quadrants())
    threading.Timer(0.1, press, [pygame.K_q]).start()
    assert not lensflow.show(quadrants(), wait=True)


def test_errors_name_the_remedy():
    with pytest.raises(lensflow.ConfigError, match="may have ended"):
        lensflow.show(None)
    with pytest.raises(OutputError, match=r"no screen.*cv2\.imwrite"):
        lensflow.show(quadrants())
