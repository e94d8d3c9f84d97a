"""One decoded picture."""

from __future__ import annotations

import time as clock
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

# Always uint8. OpenCV's type stubs do not keep a dtype, so none is declared here.
Pixels: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]  # width, height


def read_only(pixels: Pixels) -> Pixels:
    view = pixels.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Frame:
    """An upright picture with square pixels, and where and when it came from."""

    camera: str
    index: int  # counts decoded frames from 0
    width: int
    height: int
    media_time: float = 0.0  # seconds on the source's clock, from its first frame
    time: float = field(default_factory=clock.time)  # Unix time of decoding
    file: Path | None = None

    _pixels: Callable[[], Pixels] = field(repr=False)
    _decoded_at: float = field(default_factory=clock.perf_counter, repr=False)
    _duration: float = field(default=0.0, repr=False)  # seconds that it is meant to be shown
    _file_time: float | None = field(default=None, repr=False)  # on the clock of the file's sound
    # Only a still picture has one: its name without the ending, unique within its source.
    _stem: str | None = field(default=None, repr=False)

    @property
    def bgr(self) -> Pixels:
        """(height, width, 3) uint8, read-only. Converted from the decoder's form on first use."""
        return read_only(self._pixels())

    @property
    def size(self) -> Size:
        return self.width, self.height
