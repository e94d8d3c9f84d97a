"""A window with each camera's latest painted frame."""

from __future__ import annotations

import math
import os
import sys
import threading
from typing import Any, NamedTuple, Protocol

import cv2

from lensflow.core.errors import OutputError
from lensflow.core.frame import Pixels, Size
from lensflow.core.result import Result
from lensflow.core.sink import BlockingSink
from lensflow.sinks.output import Renderer
from lensflow.vision.captions import lettered

_LEAST_WIDTH = 640


def has_screen() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))


class Hint(NamedTuple):
    """What a key does."""

    text: str
    lit: bool = False


class Keys(Protocol):
    def press(self, key: str) -> None: ...

    def hints(self) -> list[Hint]: ...


class Window:
    """A grid of the cameras. Any thread may `post`; macOS wants the rest on the main thread."""

    def __init__(self, remedy: str = "Use --no-show, and --output FILE.") -> None:
        """Raises OutputError, with that `remedy`, if there is no screen."""
        no_screen = OutputError(f"There is no screen to open a window on. {remedy}")
        if not has_screen():
            raise no_screen
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
        import pygame

        self._pygame: Any = pygame
        try:
            pygame.display.init()
        except pygame.error as error:
            raise no_screen from error
        # Without a display that answers, SDL quietly draws to nowhere.
        nowhere = pygame.display.get_driver() in ("offscreen", "dummy")
        if nowhere and not os.environ.get("SDL_VIDEODRIVER"):
            pygame.display.quit()
            raise no_screen
        self._pictures: dict[str, Pixels] = {}
        self._fresh = threading.Event()
        self._hints_hidden = False

    @property
    def is_open(self) -> bool:
        """A process has one display, so closing another Window closes this one too."""
        return bool(self._pygame.display.get_init())

    @property
    def cameras(self) -> list[str]:
        return list(self._pictures)

    def post(self, camera: str, picture: Pixels | None) -> None:
        """Set a camera's picture. None takes the camera out of the window."""
        if picture is None:
            self._pictures.pop(camera, None)
        else:
            self._pictures[camera] = picture
        self._fresh.set()

    def refresh(self, wait: float, keys: Keys | None = None) -> bool:
        """Draw whatever comes within `wait` seconds. False once the user has closed the window."""
        pygame = self._pygame
        fresh = self._fresh.wait(wait)
        self._fresh.clear()
        for event in pygame.event.get():
            pressed = event.key if event.type == pygame.KEYDOWN else None
            if event.type == pygame.QUIT or pressed in (pygame.K_ESCAPE, pygame.K_q):
                return False
            if pressed == pygame.K_h:
                self._hints_hidden, fresh = not self._hints_hidden, True
            elif pressed is not None and keys:
                keys.press(getattr(event, "unicode", "").lower() or pygame.key.name(pressed))
            fresh |= event.type in (pygame.WINDOWSIZECHANGED, pygame.WINDOWEXPOSED)
        if fresh and (pictures := self._pictures.copy()):
            self._draw([pictures[camera] for camera in sorted(pictures)])
            if keys and not self._hints_hidden:
                self._draw_hints(keys.hints())
            pygame.display.flip()
        return True

    def close(self) -> None:
        self._pygame.display.quit()

    def _draw(self, pictures: list[Pixels]) -> None:
        screen = self._pygame.display.get_surface() or self._open(pictures[0])
        columns = math.ceil(math.sqrt(len(pictures)))
        rows = math.ceil(len(pictures) / columns)
        width, height = max(screen.get_width() // columns, 1), max(screen.get_height() // rows, 1)
        screen.fill(0)
        for index, picture in enumerate(pictures):
            size = _fitted(picture, (width, height))
            shown = self._pygame.image.frombuffer(cv2.resize(picture, size), size, "BGR")
            row, column = divmod(index, columns)
            centre = (column + 0.5) * width, (row + 0.5) * height
            screen.blit(shown, shown.get_rect(center=centre))

    def _draw_hints(self, hints: list[Hint]) -> None:
        """List the keys down the right side, in the window alone and in no output."""
        screen = self._pygame.display.get_surface()
        size = max(screen.get_height() // 40, 12)
        top = size // 2
        for hint in hints:
            label = lettered(hint.text, size)
            label = ~label if hint.lit else label
            shown = self._pygame.image.frombuffer(label.tobytes(), label.shape[1::-1], "BGR")
            screen.blit(shown, (screen.get_width() - label.shape[1] - size // 2, top))
            top += len(label) + 2

    def _open(self, picture: Pixels) -> Any:
        display = self._pygame.display
        desktop_width, desktop_height = display.get_desktop_sizes()[0]
        width = min(max(picture.shape[1], _LEAST_WIDTH), int(0.9 * desktop_width))
        size = _fitted(picture, (width, int(0.85 * desktop_height)))
        display.set_caption("lensflow (Q quits)")
        return display.set_mode(size, self._pygame.RESIZABLE)


def _fitted(picture: Pixels, room: Size) -> Size:
    height, width = picture.shape[:2]
    scale = min(room[0] / width, room[1] / height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


class WindowSink(BlockingSink):
    name = "window"
    lossless = False
    backlog = 1

    def __init__(self, window: Window, render: Renderer) -> None:
        self._window = window
        self._render = render

    def write(self, result: Result) -> None:
        self._window.post(result.frame.camera, self._render(result).bgr)
