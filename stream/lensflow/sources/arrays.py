"""A program's own arrays, as a source."""

from __future__ import annotations

import asyncio
import math
import numbers
import threading
import time
from collections.abc import AsyncIterable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeAlias

import cv2
import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels
from lensflow.core.picture import Picture
from lensflow.sources.files.picture_file import MAX_MEGAPIXELS
from lensflow.sources.reader import Decoded, Reader, check_size
from lensflow.system.metrics import CameraMetrics

ARRAYS = "<arrays>"  # stands where another camera has its path or address
FRAME_SECONDS = 1 / 30  # between arrays that have no times

Item: TypeAlias = Pixels | tuple[Pixels, float]
Arrays: TypeAlias = Iterable[Item] | AsyncIterable[Item]

_WANTED = "a uint8 array of (height, width, 3) in BGR order"
_END: Any = object()


def copy_as_bgr(picture: Pixels) -> Pixels:
    """Check an array and copy it as BGR, since the caller may fill the same one again."""
    if not isinstance(picture, np.ndarray):
        hint = " The camera or file may have ended." if picture is None else ""
        raise ConfigError(f"Expected {_WANTED}, and got {type(picture).__name__}.{hint}")
    shape = picture.shape
    channels = shape[2] if len(shape) == 3 else 1
    if (
        picture.dtype != np.uint8
        or picture.ndim not in (2, 3)
        or channels not in (1, 3, 4)
        or 0 in shape
    ):
        raise ConfigError(f"Expected {_WANTED}, and got {picture.dtype} {shape}.")
    check_size("The array", (shape[1], shape[0]), MAX_MEGAPIXELS)
    conversion = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}.get(channels)
    return picture.copy() if conversion is None else cv2.cvtColor(picture, conversion)


def checked_time(seconds: object) -> float:
    if isinstance(seconds, numbers.Real) and math.isfinite(seconds):
        return float(seconds)
    shown = repr(seconds) if isinstance(seconds, float | str) else type(seconds).__name__
    raise ConfigError(f"Expected a frame's time as a number of seconds, and got {shown}.")


def check_arrays(source: object) -> None:
    """Raise ConfigError unless it can be a series of pictures."""
    if isinstance(source, np.ndarray) and source.ndim < 4:
        raise ConfigError(
            f"A source is a series of pictures, and this is one array of {source.shape}. "
            "Put it in a list, or call a lensflow.Pipeline on it."
        )
    if not isinstance(source, Iterable | AsyncIterable) or isinstance(source, bytes):
        raise ConfigError(
            f"Expected a path, an address, a webcam's number, or an iterable that gives {_WANTED} "
            f"for each frame; got {type(source).__name__}."
        )


class OnItsLoop:
    """An async iterable as a plain one, for another thread than that of its event loop."""

    def __init__(self, items: AsyncIterable[Item], loop: asyncio.AbstractEventLoop) -> None:
        self._items, self._loop = items, loop
        self._waiting: Future[Item] | None = None
        self._cancelled = False

    def __iter__(self) -> Iterator[Item]:
        return _pulled(self._items, self._run)

    def cancel(self) -> None:
        """Stop waiting for an item that may never come, and take no more."""
        self._cancelled = True
        if self._waiting:
            self._waiting.cancel()

    def _run(self, work: Coroutine[Any, Any, Item]) -> Item:
        self._waiting = asyncio.run_coroutine_threadsafe(work, self._loop)
        if self._cancelled:  # before there was anything to cancel
            self._waiting.cancel()
        return self._waiting.result()


class ArrayReader(Reader):
    """Takes each item on the camera's own thread: an array, or an array and its time."""

    repeats = False

    def __init__(self, items: Arrays, *, timed_by_arrival: bool) -> None:
        self._items, self._timed_by_arrival = items, timed_by_arrival

    def read(self, stop: threading.Event, metrics: CameraMetrics) -> Iterator[Decoded]:
        duration, last = FRAME_SECONDS, None
        for item in self._plain_items():
            stamp = time.monotonic() if self._timed_by_arrival else None
            if isinstance(item, tuple):
                if len(item) != 2 or not isinstance(item[0], np.ndarray):
                    given = ", ".join(type(each).__name__ for each in item[:4])
                    raise ConfigError(f"Expected an array or (array, seconds), and got ({given}).")
                item, stamp = item[0], checked_time(item[1])
            if stamp is not None and last is not None and 0 < stamp - last < 1:
                duration = stamp - last
            last = stamp
            yield Decoded(picture=Picture.of(copy_as_bgr(item)), stamp=stamp, duration=duration)
            if stop.is_set():  # the next item is the caller's
                return

    def _plain_items(self) -> Iterator[Item]:
        if isinstance(self._items, Iterable):
            yield from self._items
        else:
            with asyncio.Runner() as runner:
                yield from _pulled(self._items, runner.run)


def _pulled(
    items: AsyncIterable[Item], run: Callable[[Coroutine[Any, Any, Item]], Item]
) -> Iterator[Item]:
    iterator = aiter(items)

    async def following() -> Item:
        return await anext(iterator, _END)

    while (item := run(following())) is not _END:
        yield item
