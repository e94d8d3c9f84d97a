"""Pictures that are held as YUV planes, as decoders give them and encoders take them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from lensflow.core.lazy import Lazy
from lensflow.core.picture import SMALL, Edit, Picture, Pixels, Size, shrunk
from lensflow.vision.compositing import parts_of
from lensflow.vision.preprocess import letterbox
from lensflow.vision.upscale_tiles import Region

BT709, BT601 = 1, 6  # as FFmpeg numbers them
_SETTING_UP = 150_000  # pixels that could be converted in the time that it takes to begin a crop


class Colours(NamedTuple):
    """What the levels of YUV planes mean."""

    matrix: int = BT601
    full_range: bool = False

    @property
    def range(self) -> ColorRange:
        return ColorRange.JPEG if self.full_range else ColorRange.MPEG

    @property
    def black(self) -> tuple[int, int, int]:
        return 0 if self.full_range else 16, 128, 128


class Planes(Picture):
    """A picture with even sides, as a planar 8-bit YUV frame. Its BGR is made from these planes."""

    def __init__(
        self,
        size: Size,
        colours: Colours,
        make: Callable[[], av.VideoFrame],
        arrays: Sequence[Pixels] = (),
    ) -> None:
        """With `arrays`, which are that frame's, it is made only if something needs it."""
        frame = Lazy(make)
        super().__init__(size, lambda: _bgr_of(frame()))
        self.colours, self._frame = colours, frame
        self._cropped = 0  # pixels so far
        self._arrays = held = Lazy(lambda: list(arrays) or _arrays_of(frame()))
        quarter = size[0] // 4, size[1] // 4  # which several steps want, and then share
        self._quarter = Lazy(lambda: [shrunk(each, quarter) for each in held()])

    def new_bgr(self) -> Pixels:
        return super().new_bgr() if self.bgr.is_made else _bgr_of(self._frame())

    def arrays(self) -> list[Pixels]:
        """Views of Y, U and V. The decoder may still refer to them, so they must not be changed."""
        return list(self._arrays())

    def shrunk_arrays(self, size: Size, region: Region | None = None) -> list[Pixels]:
        rows, columns = region = region or np.s_[0 : self.size[1], 0 : self.size[0]]
        fits = not any(
            n % 4 for n in (*self.size, rows.start, rows.stop, columns.start, columns.stop)
        )
        if (
            fits
            and 4 * size[0] <= columns.stop - columns.start
            and 4 * size[1] <= rows.stop - rows.start
        ):
            small = np.s_[rows.start // 4 : rows.stop // 4, columns.start // 4 : columns.stop // 4]
            return [shrunk(each[small], size) for each in self._quarter()]
        return [shrunk(each, size) for each in parts_of(self.arrays(), region)]

    def of_arrays(self, arrays: Sequence[Pixels]) -> Picture:
        size, colours = (arrays[0].shape[1], len(arrays[0])), self.colours
        return Planes(size, colours, lambda: _frame_of(arrays, colours), arrays)

    def levels_of(self, bgr: Pixels) -> Pixels:
        return cv2.transform(bgr, np.linalg.inv(_to_bgr(self.colours))[:3])

    def bgr_of(self, levels: Pixels) -> Pixels:
        return cv2.transform(levels, _to_bgr(self.colours)[:3])

    def resized(self, size: Size, *, grey: bool = False) -> Pixels:
        matrix = _to_bgr(self.colours)
        if grey:
            luma = shrunk(self.arrays()[0], size)
            return cv2.addWeighted(luma, matrix[0, 0], luma, 0, matrix[0] @ (0, 128, 128, 1))
        if 2 * size[0] > self.size[0]:  # then it is quicker to convert the whole
            return super().resized(size)
        return self.bgr_of(cv2.merge(self.shrunk_arrays(size)))

    def crop(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        if left >= right or top >= bottom:
            return np.empty((max(bottom - top, 0), max(right - left, 0), 3), np.uint8)
        self._cropped += (right - left) * (bottom - top) + _SETTING_UP
        if self.bgr.is_made or not max(self._cropped / 2, SMALL) < self.size[0] * self.size[1]:
            return super().crop(left, top, right, bottom)
        # Colour is stored for pairs of pixels, so whole pairs are converted.
        x, y, end_x, end_y = left & ~1, top & ~1, right + right % 2, bottom + bottom % 2
        parts = parts_of(self.arrays(), np.s_[y:end_y, x:end_x])
        return _bgr_of(self.frame_of(parts))[top - y : bottom - y, left - x : right - x]

    def part(self, left: int, top: int, right: int, bottom: int, size: Size) -> Pixels:
        small = self.shrunk_arrays(size, np.s_[top:bottom, left:right])
        return self.bgr_of(cv2.merge(small))

    def edited(self, edit: Edit, size: Size) -> Picture:
        def make() -> av.VideoFrame:
            return self.frame_of(list(map(edit, self.arrays(), self.colours.black)))

        return Planes(size, self.colours, make)

    def frame_of(self, arrays: Sequence[Pixels]) -> av.VideoFrame:
        """Copy planes into a new frame that has this picture's format and colours."""
        return _frame_of(arrays, self.colours)


def even(size: Size) -> Size:
    """An odd side gains a pixel, as 4:2:0 needs."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def fitted(pixels: Pixels, size: Size) -> Pixels:
    """The array at that size: its edge is repeated if it lacks a pixel, or it is letterboxed."""
    right, below = size[0] - pixels.shape[1], size[1] - len(pixels)
    if not (right or below):
        return pixels
    if {right, below} <= {0, 1}:
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return letterbox(pixels, size)[0]


def as_i420(picture: Picture, size: Size, colours: Colours) -> Pixels:
    """4:2:0 planes of an even size, one after another in a new (1.5 * height, width) array."""
    if isinstance(picture, Planes) and picture.size == size:
        (y, u, v), own = picture.arrays(), picture.colours
        u, v = (shrunk(each, (size[0] // 2, size[1] // 2)) for each in (u, v))
    else:
        packed, own = cv2.cvtColor(fitted(picture.bgr(), size), cv2.COLOR_BGR2YUV_I420), Colours()
        if own == colours:
            return packed
        y, u, v = _unpacked(packed)
    packed = np.empty((size[1] * 3 // 2, size[0]), np.uint8)
    new_y, new_u, new_v = _unpacked(packed)
    if own == colours:
        new_y[:], new_u[:], new_v[:] = y, u, v
        return packed
    # Grey stays grey, so only the new Y depends on Y. What U and V add to it is held about 128.
    to_y, to_u, to_v, _ = _between(own, colours)
    for row, target in (to_u, new_u), (to_v, new_v):
        cv2.addWeighted(u, row[1], v, row[2], row[3], target)
    added = cv2.addWeighted(u, to_y[1], v, to_y[2], 128 * (1 - to_y[1] - to_y[2]))
    added = (added * np.uint16(257)).view(np.uint8)  # each byte twice
    for rows in np.s_[::2], np.s_[1::2]:
        cv2.addWeighted(y[rows], to_y[0], added, 1, to_y @ (0, 128, 128, 1) - 128, new_y[rows])
    return packed


def _unpacked(packed: Pixels) -> list[Pixels]:
    height = len(packed) * 2 // 3
    return [packed[:height], *packed[height:].reshape(2, height // 2, -1)]


def _frame_of(arrays: Sequence[Pixels], colours: Colours) -> av.VideoFrame:
    form = {4: "yuv420p", 2: "yuv422p", 1: "yuv444p"}[round(arrays[0].size / arrays[1].size)]
    frame = av.VideoFrame(arrays[0].shape[1], len(arrays[0]), form)
    frame.colorspace, frame.color_range = colours.matrix, colours.range
    for target, each in zip(_arrays_of(frame), arrays, strict=True):
        target[:] = shrunk(each, target.shape[::-1])  # a quarter turn leaves 4:2:2 as 4:4:0
    return frame


def _arrays_of(frame: av.VideoFrame) -> list[Pixels]:
    arrays: list[Pixels] = []
    for plane in frame.planes:  # whose rows are padded, and may be stored from the bottom up
        shape, step = (plane.height, plane.width), plane.line_size
        first = max(-step, 0) * (plane.height - 1)
        arrays.append(np.ndarray(shape, np.uint8, memoryview(plane), first, (step, 1)))
    return arrays


def _bgr_of(frame: av.VideoFrame) -> Pixels:
    return VideoReformatter().reformat(frame, format="bgr24", threads=1).to_ndarray()


@cache
def _between(old: Colours, new: Colours) -> Pixels:
    return np.linalg.solve(_to_bgr(new), _to_bgr(old))


@cache
def _to_bgr(colours: Colours) -> Pixels:
    """The 4x4 matrix from (Y, U, V, 1) to (B, G, R, 1)."""
    red, blue = (0.2126, 0.0722) if colours.matrix == BT709 else (0.299, 0.114)
    luma = np.array([blue, 1 - red - blue, red])
    u, v = ((1, 0, 0) - luma) / (2 - 2 * blue), ((0, 0, 1) - luma) / (2 - 2 * red)
    levels = np.array([255] * 3 if colours.full_range else [219, 224, 224])
    to_yuv = np.column_stack([np.array([luma, u, v]) * levels[:, None] / 255, colours.black])
    return np.linalg.inv(np.vstack([to_yuv, (0, 0, 0, 1)]))
