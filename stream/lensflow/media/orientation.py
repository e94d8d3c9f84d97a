"""Turns a decoder's frames into upright BGR with square pixels, which FFmpeg leaves to us."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from lensflow.core.frame import Pixels, Size
from lensflow.core.lazy import Lazy
from lensflow.media.filters import ToneMapper, is_hdr

# The quick conversion is a level dark and repeats each chroma sample, which shows when enlarged.
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_UNTAGGED = 2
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


class Converter:
    """Converts one stream's frames to BGR, lazily, on whichever thread wants the pixels.

    Scaling or cropping the decoder's planes first would save about 3%, for a second kind of frame.
    """

    def __init__(self, *, exact: bool = False, hd_is_bt709: bool = True) -> None:
        # FFmpeg's exact way is five times as fast to planes, and packing those is quick.
        forms = {"gbrp": _EXACT, "bgr24": None} if exact else {"bgr24": None}
        self._stages = [(VideoReformatter(), form, method) for form, method in forms.items()]
        self._hd_is_bt709 = hd_is_bt709
        self._tone_mapper = ToneMapper()
        self._orientation = Orientation()
        self._lock = threading.Lock()

    def defer(self, frame: av.VideoFrame, aspect: float) -> tuple[Size, Lazy[Pixels]]:
        """Return the frame's display size, and its pixels, which are converted on first use."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            self._orientation = Orientation.from_display_matrix(bytes(matrix))
        orientation = self._orientation
        aspect = 1 if abs(aspect - 1) <= _NEARLY_SQUARE else aspect
        width, height = max(round(frame.width * aspect), 1), frame.height
        is_hd = frame.width >= 1280 or frame.height > 576  # as players tell
        if frame.colorspace == _UNTAGGED and is_hd and self._hd_is_bt709:
            frame.colorspace = Colorspace.ITU709

        def convert() -> Pixels:
            with self._lock:
                latest = self._tone_mapper.apply(frame) if is_hdr(frame) else frame
                for reformatter, form, method in self._stages:
                    latest = reformatter.reformat(
                        latest, width, height, form, interpolation=method, threads=1
                    )
            return orientation.apply(latest.to_ndarray())

        return (height, width) if orientation.transpose else (width, height), Lazy(convert)
