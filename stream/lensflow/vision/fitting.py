"""Getting a frame, or a face in it, into a model's input."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats, Transform

# Bilinear sampling skips pixels when it shrinks by more than this, which turns hair into noise.
_ALIASING_STEP = 3


def letterbox(
    picture: Pixels, size: Size, *, pad: int = 0, centred: bool = True
) -> tuple[Pixels, Transform]:
    """Fit the whole picture into `size`, in proportion, and fill the rest with grey `pad`."""
    height, width = picture.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    inner = max(round(width * scale), 1), max(round(height * scale), 1)
    spare_x, spare_y = size[0] - inner[0], size[1] - inner[1]
    left, top = (spare_x // 2, spare_y // 2) if centred else (0, 0)
    borders = top, spare_y - top, left, spare_x - left
    small = cv2.resize(picture, inner, interpolation=cv2.INTER_LINEAR)
    boxed = cv2.copyMakeBorder(small, *borders, cv2.BORDER_CONSTANT, value=(pad, pad, pad))
    return boxed, Transform(np.array([[inner[0] / width, 0, left], [0, inner[1] / height, top]]))


def align_face(keypoints: Floats, size: Size, margin: float) -> Transform:
    """The upright crop that frames a face as CelebA-HQ does, `margin` times as wide.

    The key points are the right eye, left eye, nose and mouth. Both the eye line and the drop to
    the mouth steer it, because in profile the eyes almost meet.
    """
    right_eye, left_eye, _, mouth = keypoints[:4]
    eyes = (right_eye + left_eye) / 2
    across, down = left_eye - right_eye, mouth - eyes
    angle = math.atan2(across[1] - down[0], across[0] + down[1])
    side = margin * max(4 * math.hypot(*across), 3.6 * math.hypot(*down), 1)
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, sin], [-sin, cos]]) * min(size) / side
    return Transform(np.column_stack([turn, np.array(size) / 2 - turn @ (eyes + 0.1 * down)]))


def footprint(transform: Transform, size: Size, within: Size) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the frame pixels that a model input of `size` touches."""
    corners = transform.to_frame(np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]]) * size)
    left, top = np.clip(np.floor(corners.min(0)), 0, within).astype(int).tolist()
    right, bottom = np.clip(np.ceil(corners.max(0)), 0, within).astype(int).tolist()
    return left, top, right, bottom


def cut(picture: Pixels, transform: Transform, size: Size, *, pad: int) -> Pixels:
    """Sample the picture through the transform. What lies outside it is grey `pad`."""
    if transform.scale < 1 / _ALIASING_STEP:
        step = int(0.75 / transform.scale)
        left, top, right, bottom = footprint(transform, size, (picture.shape[1], picture.shape[0]))
        columns, rows = (right - left) // step, (bottom - top) // step
        if columns and rows:
            region = picture[top : top + rows * step, left : left + columns * step]
            picture = cv2.resize(region, (columns, rows), interpolation=cv2.INTER_AREA)
            transform = transform.from_region(left, top, step, step)
    return cv2.warpAffine(picture, transform.between_indices(), size, borderValue=(pad, pad, pad))
