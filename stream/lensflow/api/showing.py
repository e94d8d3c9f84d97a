"""A window for Python programs, in place of `cv2.imshow`, which a headless OpenCV lacks."""

from __future__ import annotations

import sys
import threading

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels
from lensflow.core.result import Result
from lensflow.sinks.window import Window
from lensflow.sources.arrays import copy_as_bgr
from lensflow.vision.annotate import render

_NO_SCREEN = "Save lensflow.paint(result) with cv2.imwrite, or give lensflow.run an output=."
_IMAGE = ""  # an array's place in the window, which is no camera's
_TICK_SECONDS = 0.02

_lock = threading.Lock()
_window: Window | None = None


def show(picture: Result | Pixels, *, mirror: bool = False, wait: bool = False) -> bool:
    """Show a result as outputs do, or a BGR or grey array. False if the user closed the window.

    Q and Esc close it too, and the next call opens it again. Results of several cameras are shown
    side by side. It returns at once, or with `wait` only when the window is closed.

        for result in lensflow.stream(0):
            if not lensflow.show(result):
                break
    """
    global _window
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        raise ConfigError("macOS has windows only on the main thread. Call lensflow.show there.")
    if isinstance(picture, Result):
        place, pixels = picture.frame.camera, render(picture, mirror=mirror).bgr
    else:
        place, pixels = _IMAGE, copy_as_bgr(picture)
        pixels = pixels[:, ::-1] if mirror else pixels
    with _lock:
        if not (_window and _window.is_open):
            _window = Window(_NO_SCREEN)
        for other in _window.cameras:
            if _IMAGE in (place, other):
                _window.post(other, None)
        _window.post(place, pixels)
        is_open = _window.refresh(0)
        while is_open and wait:
            is_open = _window.refresh(_TICK_SECONDS)
        if not is_open:
            _window.close()
        return is_open
