from types import SimpleNamespace

import pytest

from lensflow.core.errors import OutputError
from lensflow.sinks.window import Hint, Window
from support.media import numbered, quadrants


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    window = Window()
    yield window
    window.close()


def test_cameras_are_shown_side_by_side_in_their_true_colours(window):
    window.post("a", quadrants())
    window.post("b", numbered(20))
    assert window.refresh(0)
    screen = window._pygame.display.get_surface()
    assert screen.get_size() == (640, 480)
    found = [
        tuple(screen.get_at(point))[:3] for point in ((50, 150), (50, 330), (480, 240), (9, 9))
    ]
    assert found == [(255, 0, 0), (0, 0, 255), (100, 100, 100), (0, 0, 0)]


def test_q_closes_it(window):
    pygame = window._pygame
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_q))
    assert not window.refresh(0)


def test_without_a_screen_the_remedy_is_named():
    with pytest.raises(OutputError, match="Use --no-show, and --output FILE"):
        Window()


def test_other_keys_are_passed_on_and_h_hides_their_hints(window):
    pygame, pressed = window._pygame, []
    keys = SimpleNamespace(press=pressed.append, hints=lambda: [Hint("1 blur")])

    def hints_shown():
        window.post("a", numbered(20))
        window.refresh(0, keys)
        return bool((pygame.surfarray.array3d(pygame.display.get_surface()) != 100).any())

    assert hints_shown()
    for key, character in ((pygame.K_1, "1"), (pygame.K_UP, ""), (pygame.K_h, "h")):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key, unicode=character))
    assert not hints_shown() and pressed == ["1", "up"]
