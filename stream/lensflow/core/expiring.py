"""Lets a Detection reach its frame's large data, without keeping that for ever.

Programs collect the detections of a whole video, and must not collect its frames with them.
"""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar

from lensflow.core.errors import LensflowError
from lensflow.core.frame import Frame

T = TypeVar("T")

_MOST_PIXELS = 150_000_000
_MOST_VALUES = 500


class Expiring(Generic[T]):
    """Holds a value while its frame is among the latest, and then only while its Result does."""

    def __init__(self, value: T, frame: Frame) -> None:
        self._strong: T | None = value
        self._weak = weakref.ref(value)
        _latest.add(self, max(frame.width * frame.height, _MOST_PIXELS // _MOST_VALUES))

    def __call__(self) -> T:
        return self._weak() or _expired()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy does not take the value along."""
        return _nothing_held, ()


def _nothing_held() -> Callable[[], NoReturn]:
    return _expired


def _expired() -> NoReturn:
    raise LensflowError(
        "This face no longer has its frame, from which its mask and landmarks are worked out. "
        "Read them sooner, or keep the whole Result."
    )


class _Latest:
    def __init__(self) -> None:
        self._entries: deque[tuple[weakref.ref[Expiring[Any]], int]] = deque()
        self._pixels = 0
        self._lock = threading.Lock()

    def add(self, expiring: Expiring[Any], pixels: int) -> None:
        with self._lock:
            self._entries.append((weakref.ref(expiring), pixels))
            self._pixels += pixels
            while self._pixels > _MOST_PIXELS and len(self._entries) > 1:
                oldest, freed = self._entries.popleft()
                self._pixels -= freed
                if alive := oldest():
                    alive._strong = None


_latest = _Latest()
