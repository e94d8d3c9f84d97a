"""Lets a Detection reach its frame's large data, without keeping that for ever.

Programs collect the detections of a whole video, and must not collect its frames with them.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any, Generic, TypeVar

from lensflow.core.errors import LensflowError
from lensflow.core.frame import Frame

T = TypeVar("T")

_MOST_PIXELS = 100_000_000
_MOST_FRAMES = 300


class NotCopied:
    """It is None in a pickle, a deep copy or `dataclasses.asdict`, to keep those small."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class Expiring(NotCopied, Generic[T]):
    """Holds a value while its frame is among the latest, and then only while its Result does."""

    def __init__(self, value: T, frame: Frame) -> None:
        self._strong: T | None = value
        self._weak = weakref.ref(value)
        _latest.add(self, frame)

    def __call__(self) -> T:
        if (value := self._weak()) is None:
            raise LensflowError(
                "This face no longer has its frame, from which its mask and landmarks are worked "
                "out. Read them sooner, or keep the whole Result."
            )
        return value


class _Latest:
    def __init__(self) -> None:
        self._frames: dict[object, tuple[int, list[weakref.ref[Expiring[Any]]]]] = {}
        self._pixels = 0
        self._lock = threading.Lock()

    def add(self, expiring: Expiring[Any], frame: Frame) -> None:
        key = frame.camera, frame.index, frame.timing.decoded_at
        with self._lock:
            if key not in self._frames:
                pixels = max(frame.width * frame.height, _MOST_PIXELS // _MOST_FRAMES)
                self._make_room(pixels)
                self._frames[key] = pixels, []
            self._frames[key][1].append(weakref.ref(expiring))

    def _make_room(self, pixels: int) -> None:
        self._pixels += pixels
        while self._frames and self._pixels > _MOST_PIXELS:
            freed, holders = self._frames.pop(next(iter(self._frames)))
            self._pixels -= freed
            for holder in holders:
                if alive := holder():
                    alive._strong = None


_latest = _Latest()
