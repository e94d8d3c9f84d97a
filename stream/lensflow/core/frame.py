"""One decoded picture."""

from __future__ import annotations

import time as clock
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

from lensflow.core.lazy import Lazy

# Always uint8. OpenCV's type stubs do not keep a dtype, so none is declared here.
Pixels: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]  # width, height


def read_only(pixels: Pixels) -> Pixels:
    view = pixels.view()
    view.flags.writeable = False
    return view


def as_jpeg(bgr: Pixels) -> bytes:
    """For a notebook."""
    import cv2

    return cv2.imencode(".jpg", bgr)[1].tobytes()


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ImageMetadata:
    """What a still picture has besides its colours, kept so that a copy of it can have them too."""

    alpha: Pixels | None = None
    grey: bool = False
    profile: bytes | None = None  # ICC
    exif: bytes | None = None  # without the orientation, which has been applied

    def in_colour(self) -> ImageMetadata:
        return replace(self, grey=False, profile=None) if self.grey else self


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    """What outputs need to know of a frame's time, besides its `media_time`. All in seconds."""

    duration: float = 0.0  # for which it is meant to be shown; 0 if that is not known
    decoded_at: float = field(default_factory=clock.perf_counter)  # latency counts from here
    packet_time: float = 0.0  # on the timeline of the camera's packets
    file_time: float | None = None  # on the clock of its file's sound; None if that is muted
    loops: int = 0  # how often its file has been started again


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
    timing: Timing = field(default_factory=Timing, repr=False)
    is_video_file: bool = field(default=False, repr=False)  # so it waits, and drops nothing
    # Only a still picture has one: its name without the ending, unique within its source.
    stem: str | None = field(default=None, repr=False)
    metadata: ImageMetadata = field(default=ImageMetadata(), repr=False)

    @property
    def bgr(self) -> Pixels:
        """(height, width, 3) uint8, read-only. Converted from the decoder's form on first use."""
        return read_only(self._pixels())

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def is_still(self) -> bool:
        """A picture that has nothing to do with the frames before and after it."""
        return self.stem is not None

    def _repr_jpeg_(self) -> bytes:
        return as_jpeg(self.bgr)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled with its pixels, in place of the decoder's frame that gives them."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values["_pixels"] = Lazy(self._pixels)
        return partial(Frame, **values), ()

    def showing(self, pixels: Pixels, metadata: ImageMetadata | None = None) -> Frame:
        """The same moment, with another picture."""
        height, width = pixels.shape[:2]
        metadata = metadata or self.metadata
        return replace(self, width=width, height=height, _pixels=lambda: pixels, metadata=metadata)


def still_frame(pixels: Pixels, metadata: ImageMetadata | None = None, *, index: int = 0) -> Frame:
    """A picture that no camera gave."""
    blank = Frame(camera="array", index=index, width=0, height=0, _pixels=lambda: pixels, stem="")
    return blank.showing(pixels, metadata)
