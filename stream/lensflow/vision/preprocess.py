"""Getting a frame, or a face in it, into a model's input."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from PIL import Image

from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture
from lensflow.core.transform import Floats, Transform
from lensflow.vision import fovea
from lensflow.vision.upscale_tiles import Region

# Bilinear sampling skips pixels when it shrinks by more than this, which turns hair into noise.
_ALIASING_STEP = 3
_SAMPLING_REACH = 2  # pixels
NO_MAP: Any = None  # the type stubs want an array, but an empty one gives a wrong picture


def letterbox(
    picture: Pixels, size: Size, *, pad: int = 0, centred: bool = True, fill: float = 1
) -> tuple[Pixels, Transform]:
    """Fit the whole picture into `size`, in proportion, and fill the rest with grey `pad`."""
    height, width = picture.shape[:2]
    scale = fill * min(size[0] / width, size[1] / height)
    inner = max(round(width * scale), 1), max(round(height * scale), 1)
    spare_x, spare_y = size[0] - inner[0], size[1] - inner[1]
    left, top = (spare_x // 2, spare_y // 2) if centred else (0, 0)
    borders = top, spare_y - top, left, spare_x - left
    small = cv2.resize(picture, inner, interpolation=cv2.INTER_LINEAR)
    boxed = cv2.copyMakeBorder(small, *borders, cv2.BORDER_CONSTANT, value=(pad, pad, pad))
    return boxed, Transform(np.array([[inner[0] / width, 0, left], [0, inner[1] / height, top]]))


def stretch(picture: Pixels, size: Size) -> tuple[Pixels, Transform]:
    scales = np.divide(size, picture.shape[1::-1])
    return cv2.resize(picture, size), Transform(np.column_stack([np.diag(scales), [0, 0]]))


def centre_crop(picture: Pixels, size: Size, share: float) -> tuple[Pixels, Transform]:
    """Crop the centre and resize it, as classifiers are tested.

    It keeps `share` of the largest part that has the proportions of `size`.
    """
    height, width = picture.shape[:2]
    scale = max(size[0] / width, size[1] / height) / share
    whole = int(width * scale + 1e-6), int(height * scale + 1e-6)
    left, top = (whole[0] - size[0]) // 2, (whole[1] - size[1]) // 2
    x, y = whole[0] / width, whole[1] / height
    box = left / x, top / y, min((left + size[0]) / x, width), min((top + size[1]) / y, height)
    # Pillow's bicubic is what they were tested with, and another filter changes their answers.
    part = Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
    return np.asarray(part), Transform(np.array([[x, 0, -left], [0, y, -top]]))


@dataclass(frozen=True, slots=True, kw_only=True)
class Square:
    """A square by its centre and its side in frame pixels, turned clockwise by radians."""

    x: float
    y: float
    side: float
    angle: float

    def crop(self, size: Size, margin: float, drop: float = 0) -> Transform:
        """The transform to a crop `margin` times as wide as the square, and `drop` sides lower."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        x, y = self.x - drop * self.side * sin, self.y + drop * self.side * cos
        a, b = (each * min(size) / (margin * self.side) for each in (cos, sin))
        rows = [a, b, size[0] / 2 - a * x - b * y], [-b, a, size[1] / 2 + b * x - a * y]
        return Transform(np.array(rows))


@dataclass(frozen=True, slots=True, kw_only=True)
class FaceAlignment(Square):
    """The upright square that CelebA-HQ would cut around a face."""

    @classmethod
    def of(cls, keypoints: Floats) -> FaceAlignment:
        """Align a face by its key points: the right eye, left eye, nose and mouth.

        Both the eye line and the drop to the mouth steer it, because in profile the eyes almost
        meet.
        """
        right_eye, left_eye, _, mouth = keypoints[:4]
        eyes = (right_eye + left_eye) / 2
        across, down = left_eye - right_eye, mouth - eyes
        x, y = (eyes + 0.1 * down).tolist()
        side = max(4 * math.hypot(*across), 3.6 * math.hypot(*down), 1)
        return cls(x=x, y=y, side=side, angle=math.atan2(across[1] - down[0], across[0] + down[1]))


def reach(transform: Transform, size: Size) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of a model input of `size`, in the frame or beyond it."""
    (left, right), (top, bottom) = (
        [start + pick(across * size[0], 0) + pick(down * size[1], 0) for pick in (min, max)]
        for across, down, start in cv2.invertAffineTransform(transform.matrix).tolist()
    )
    return left, top, right, bottom


def footprint(transform: Transform, size: Size, within: Size) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the frame pixels that a model input of `size` touches."""
    edges = zip(reach(transform, size), within * 2, strict=True)
    left, top, right, bottom = (min(max(edge, 0), most) for edge, most in edges)
    return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)


def part_for(picture: Picture, transform: Transform, size: Size) -> tuple[Pixels, Transform]:
    """The BGR pixels that a model input of `size` is sampled from, and the map from those to it.

    Sampling them gives what sampling the whole would, which then need not be converted.
    """
    left, top, right, bottom = footprint(transform, size, picture.size)
    left, top = max(left - _SAMPLING_REACH, 0), max(top - _SAMPLING_REACH, 0)
    right = min(right + _SAMPLING_REACH, picture.size[0])
    bottom = min(bottom + _SAMPLING_REACH, picture.size[1])
    return picture.crop(left, top, right, bottom), transform.from_region(left, top, 1, 1)


def warp_crop(
    picture: Pixels,
    transform: Transform,
    size: Size,
    *,
    pad: int | None,
    strength: float = 0,
    max_step: float = _ALIASING_STEP,
) -> Pixels:
    """Sample the picture through the transform, and through a fovea of that strength.

    What lies outside the picture is grey `pad`, or else its edge, drawn out. A crop whose pixels
    would be more than `max_step` apart is averaged first.
    """
    if (finest := transform.scale * (1 + strength)) < 1 / max_step:
        step = int(0.75 / finest)
        left, top, right, bottom = footprint(transform, size, (picture.shape[1], picture.shape[0]))
        columns, rows = (right - left) // step, (bottom - top) // step
        if columns and rows:
            region = picture[top : top + rows * step, left : left + columns * step]
            picture = cv2.resize(region, (columns, rows), interpolation=cv2.INTER_AREA)
            transform = transform.from_region(left, top, step, step)
    border, fill = cv2.BORDER_REPLICATE if pad is None else cv2.BORDER_CONSTANT, (pad or 0,) * 3
    if not strength:
        matrix = transform.between_indices()
        return cv2.warpAffine(picture, matrix, size, borderMode=border, borderValue=fill)
    back = cv2.invertAffineTransform(transform.matrix) - [0, 0, 0.5]
    places = cv2.transform(fovea.grid(*size, strength), back)
    return cv2.remap(picture, places, NO_MAP, cv2.INTER_LINEAR, None, border, fill)


def paste_back(
    layer: Pixels, transform: Transform, frame: Size, *, blend: bool
) -> Iterator[tuple[Region, Pixels]]:
    """Warp a layer back to the frame, and yield its non-zero region, if any, and its pixels.

    Class numbers must not be blended. Of several channels, the last is the one that counts.
    """
    x, y, width, height = cv2.boundingRect(layer if layer.ndim == 2 else layer[..., -1].copy())
    (x, y), ends = (
        np.maximum([x - 1, y - 1], 0),
        np.minimum([x + width + 1, y + height + 1], layer.shape[1::-1]),
    )
    used = Transform(transform.matrix - [[0, 0, x], [0, 0, y]])
    left, top, right, bottom = footprint(used, (ends[0] - x, ends[1] - y), frame)
    if width and left < right and top < bottom:
        matrix = transform.from_region(left, top, 1, 1).between_indices()
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST)
        # A layer that fills the frame must not fade in its last half pixel.
        border = cv2.BORDER_CONSTANT if matrix[0, 1] else cv2.BORDER_REPLICATE
        extent = right - left, bottom - top
        yield (
            np.s_[top:bottom, left:right],
            cv2.warpAffine(layer, matrix, extent, None, flags, border),
        )
