import pytest

from lensflow.core.errors import OutputError
from lensflow.sinks.window import Window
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
