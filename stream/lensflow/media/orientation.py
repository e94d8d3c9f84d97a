"""Turns a decoder's frames into upright pictures with square pixels, which FFmpeg leaves to us."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from lensflow.core.picture import Picture, Pixels, Size
from lensflow.media.filters import ToneMapper, is_hdr
from lensflow.media.planes import BT601, BT709, Colours, Planes

# The quick conversion is a level dark and repeats each chroma sample, which shows when enlarged.
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_UNTAGGED = 2
_MATRICES = {BT709: BT709, _UNTAGGED: BT601, 5: BT601, BT601: BT601}  # 5 is PAL's name for it
# A scaler records its rounding as a pixel aspect, such as 1280:1281 for 854x480. Nobody can see
# that, and resampling for it would soften the picture, change its size and move every box.
_NEARLY_SQUARE = 0.01


@dataclass(frozen=True, slots=True)
class Orientation:
    """A rotation or mirroring, as a transpose followed by flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_display_matrix(cls, matrix: bytes) -> Orientation:
        """The quarter turn nearest to a matrix that sends (x, y) to (ax + cy, bx + dy)."""
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @classmethod
    def clockwise(cls, degrees: int) -> Orientation:
        return cls(transpose=degrees in (90, 270), flip_x=degrees in (90, 180), flip_y=degrees > 90)

    def apply(self, pixels: Pixels) -> Pixels:
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.flip_x and self.flip_y:
            return cv2.flip(pixels, -1)
        if self.flip_x:
            return cv2.flip(pixels, 1)
        if self.flip_y:
            return cv2.flip(pixels, 0)
        return pixels

    def turn(self, picture: Picture) -> Picture:
        size = picture.size[::-1] if self.transpose else picture.size
        return picture.edited(lambda pixels, _: self.apply(pixels), size)


class Converter:
    """Makes a Picture of each of one stream's frames. The work is done when it is first read."""

    def __init__(self, *, exact: bool = False, hd_is_bt709: bool = True) -> None:
        self._exact, self._hd_is_bt709 = exact, hd_is_bt709
        self._tone_mapper = ToneMapper()
        self._orientation: Orientation | None = None
        self._lock = threading.Lock()

    def orient_by(self, frame: av.VideoFrame) -> None:
        """Turn the pictures from now on as this frame asks, if it does."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            self._orientation = Orientation.from_display_matrix(bytes(matrix))

    def picture_of(self, frame: av.VideoFrame, aspect: float) -> Picture:
        """Planes, if they can show the frame as it is meant to be seen, and otherwise BGR."""
        self.orient_by(frame)
        aspect = 1 if abs(aspect - 1) <= _NEARLY_SQUARE else aspect
        size, form = (max(round(frame.width * aspect), 1), frame.height), frame.format
        is_hd = frame.width >= 1280 or frame.height > 576  # as players tell
        if frame.colorspace == _UNTAGGED and is_hd and self._hd_is_bt709:
            frame.colorspace = BT709
        is_yuv = len(form.components) == 3 and not form.is_rgb and frame.colorspace in _MATRICES
        if is_yuv and not (self._exact or is_hdr(frame) or size[0] % 2 or size[1] % 2):
            full = frame.color_range == ColorRange.JPEG or form.name.startswith("yuvj")
            colours = Colours(_MATRICES[frame.colorspace], full)
            picture: Picture = Planes(size, colours, lambda: _planar(frame, size, colours))
        else:
            picture = Picture(size, lambda: self._bgr(frame, size))
        return self._orientation.turn(picture) if self._orientation else picture

    def _bgr(self, frame: av.VideoFrame, size: Size) -> Pixels:
        if is_hdr(frame):
            with self._lock:
                frame = self._tone_mapper.apply(frame)
        if self._exact:  # FFmpeg's exact way is five times as fast to planes, which pack quickly
            frame = VideoReformatter().reformat(
                frame, *size, "gbrp", interpolation=_EXACT, threads=1
            )
        return VideoReformatter().reformat(frame, *size, "bgr24", threads=1).to_ndarray()


def _planar(frame: av.VideoFrame, size: Size, colours: Colours) -> av.VideoFrame:
    """The frame in three 8-bit planes of that size. Most are so already, and are not copied."""
    form = frame.format
    wanted = (
        f"yuv{420 if form.chroma_height(2) == 1 else 422 if form.chroma_width(2) == 1 else 444}p"
    )
    if form.name.replace("j", "") == wanted and frame.width == size[0]:
        return frame
    ranges = {"src_color_range": colours.range, "dst_color_range": colours.range}
    return VideoReformatter().reformat(frame, *size, wanted, threads=1, **ranges)
