"""One decoded picture."""

from __future__ import annotations

import time as clock
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2

from lensflow.core.picture import Picture
from lensflow.core.picture import Pixels as Pixels
from lensflow.core.picture import Size as Size


def read_only(pixels: Pixels) -> Pixels:
    view = pixels.view()
    view.flags.writeable = False
    return view


def as_jpeg(bgr: Pixels) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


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
    picture: Picture = field(repr=False)
    media_time: float = 0.0  # seconds on the source's clock, from its first frame
    time: float = field(default_factory=clock.time)  # Unix time of decoding
    file: Path | None = None
    source_time: float | None = None  # a video file's time stamp, or the Unix time by RTCP

    timing: Timing = field(default_factory=Timing, repr=False)
    is_video_file: bool = field(default=False, repr=False)  # so it waits, and drops nothing
    redacted: bool = field(default=False, repr=False)  # so outputs carry none of its file's tags
    # Only a still picture has one: its name without the ending, unique within its source.
    stem: str | None = field(default=None, repr=False)
    metadata: ImageMetadata = field(default=ImageMetadata(), repr=False)

    @property
    def bgr(self) -> Pixels:
        """(height, width, 3) uint8, read-only. Converted from the decoder's form on first use."""
        return read_only(self.picture.bgr())

    @property
    def luma(self) -> Pixels:
        """(height, width) uint8 brightness, from 0 for black to 255 for white."""
        return self.resized(self.size, grey=True)

    def resized(self, size: Size, *, grey: bool = False) -> Pixels:
        """Read-only BGR, or luma if `grey`, at that width and height, without aliasing."""
        return read_only(self.picture.resized((size[0], size[1]), grey=grey))

    def crop(self, box: tuple[float, float, float, float]) -> Pixels:
        """Read-only BGR of the part of (left, top, right, bottom) that lies in the frame."""
        edges = zip(box, self.size * 2, strict=True)
        return read_only(self.picture.crop(*(min(max(round(e), 0), most) for e, most in edges)))

    @property
    def size(self) -> Size:
        return self.picture.size

    @property
    def width(self) -> int:
        return self.picture.size[0]

    @property
    def height(self) -> int:
        return self.picture.size[1]

    @property
    def is_still(self) -> bool:
        """A picture that has nothing to do with the frames before and after it."""
        return self.stem is not None

    def _repr_jpeg_(self) -> bytes:
        return as_jpeg(self.bgr)

    def showing(self, pixels: Pixels | Picture, metadata: ImageMetadata | None = None) -> Frame:
        """The same moment, with another picture."""
        picture = pixels if isinstance(pixels, Picture) else Picture.of(pixels)
        return replace(self, picture=picture, metadata=metadata or self.metadata)


def still_frame(pixels: Pixels, metadata: ImageMetadata | None = None, *, index: int = 0) -> Frame:
    """A picture that no camera gave."""
    picture, metadata = Picture.of(pixels), metadata or ImageMetadata()
    return Frame(camera="array", index=index, picture=picture, stem="", metadata=metadata)
