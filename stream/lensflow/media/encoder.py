"""Encodes pictures into a container's video stream."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import av
import cv2
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from lensflow.core.frame import Pixels
from lensflow.core.picture import Picture
from lensflow.media.planes import BT601, BT709, Colours, Planes, as_i420, even, fitted


class Codec(NamedTuple):
    name: str
    options: Mapping[str, str]
    pixel_format: str = "yuv420p"
    bt601: bool = False  # OpenCV converts to those colours four times as fast as FFmpeg to BT.709


TICK = Fraction(1, 90_000)
H264 = Codec("libx264", {"preset": "superfast", "tune": "zerolatency", "crf": "21"})
# Written in fragments, which survive a crash, and made an ordinary MP4 by a clean end.
MP4_FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000"}

_RGB = 0
_ROUNDED = Interpolation.BILINEAR | Interpolation.ACCURATE_RND  # or every copy is a shade darker


class Encoder:
    """Encodes and muxes one video stream. It has the size of the first picture, into which others
    are letterboxed, and the matrix of that picture's planes where the codec can take them."""

    def __init__(
        self,
        container: OutputContainer,
        codec: Codec,
        first: Picture,
        period: float,
        take: Callable[[av.Packet[Any]], None] | None = None,
    ) -> None:
        """Its packets go to `take`, if that is given, in place of the container."""
        rate = Fraction(1 / (period or 0.04)).limit_denominator(1001)
        os.environ.setdefault("SVT_LOG", "0")  # or the AV1 encoder prints its settings
        stream = container.add_stream(codec.name, rate, dict(codec.options))
        assert isinstance(stream, av.VideoStream)
        self.stream, self._take, self._size = stream, take or container.mux, even(first.size)
        context = stream.codec_context
        context.width, context.height = self._size
        context.pix_fmt, context.time_base = codec.pixel_format, TICK
        self._colours = Colours(BT601 if codec.bt601 else BT709)
        if isinstance(first, Planes) and codec.pixel_format == "yuv420p":
            self._colours = Colours(first.colours.matrix)  # many players ignore a full range's tag
        context.color_primaries = context.color_trc = BT709
        context.colorspace, context.color_range = self._colours.matrix, self._colours.range
        if codec.pixel_format.startswith("bgr"):
            context.colorspace, context.color_range = _RGB, ColorRange.JPEG
        if codec.name == "libx265" and container.format.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # the only one that Apple's players take
        stream.time_base = TICK
        self._pixel_format, self._bt601 = codec.pixel_format, codec.bt601
        self._reformatter = VideoReformatter()
        self._last_tick, self._frames = -1, 0
        self._durations: dict[int | None, int] = {}  # by time stamp, since frames change places

    def add(
        self,
        picture: Picture,
        seconds: float,
        duration: float,
        *,
        key: bool = False,
        alpha: Pixels | None = None,
    ) -> None:
        """Encode a picture. The `alpha` is kept if the codec has room for it."""
        planes = self._planes_of(picture, alpha)
        planes.pts = self._last_tick = max(round(seconds / TICK), self._last_tick + 1)
        planes.time_base = TICK
        if key:
            planes.pict_type = PictureType.I
        self._durations[planes.pts] = round(duration / TICK)
        self._frames += 1
        self._encode(planes)

    def flush(self) -> None:
        self._encode(None)

    def _planes_of(self, picture: Picture, alpha: Pixels | None) -> av.VideoFrame:
        """Always a new frame: the decoder's has its own time, type and side data, and is shared."""
        form, colours = self._pixel_format, self._colours
        planes = picture if isinstance(picture, Planes) and picture.size == self._size else None
        if form == "yuv420p" and (planes or self._bt601):
            frame = av.VideoFrame.from_numpy_buffer(as_i420(picture, self._size, colours), form)
            frame.colorspace, frame.color_range = colours.matrix, colours.range
            return frame
        if alpha is not None and form.startswith(("yuva", "bgra")):
            pixels = fitted(cv2.merge([picture.bgr(), alpha]), self._size)
            frame = av.VideoFrame.from_ndarray(pixels, "bgra")
        elif planes and planes.colours.matrix == colours.matrix and form.startswith("yuv"):
            frame = planes.frame_of(planes.arrays())
        else:
            frame = av.VideoFrame.from_ndarray(fitted(picture.bgr(), self._size), "bgr24")
        if form.startswith("bgr"):
            return self._reformatter.reformat(frame, format=form, threads=1)
        return self._reformatter.reformat(
            frame,
            format=form,
            dst_colorspace=Colorspace.ITU709 if colours.matrix == BT709 else Colorspace.ITU601,
            dst_color_range=colours.range,
            interpolation=_ROUNDED,
            threads=1,
        )

    def _encode(self, planes: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(planes):
            packet.duration = self._durations.pop(packet.pts, 0)  # or the last would have none
            if planes is None and self._frames <= 2:  # for so few, x265 leaves its delay unset
                packet.dts = packet.pts
            self._take(packet)
