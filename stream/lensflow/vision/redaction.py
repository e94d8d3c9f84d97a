"""Covering a face, or any other object."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Pixels
from lensflow.vision.compositing import Colour, blend, plain

Cover: TypeAlias = Colour | Literal["pixelate", "blur"]

_BLOCKS = 6  # across a hidden face; more would leave it recognisable
# A detector's box holds only the face. The oval is this much wider and higher, and its centre is
# this much of the box's height further up, to take in the crown, the ears and what is worn there.
_OVAL, _RAISED, _FEATHER = (1.6, 2.0), 0.16, 0.15
_MARGIN = 0.08  # of another object's box, on each side


def hide(picture: Pixels, box: Box, kind: Cover) -> None:
    """Pixelate, blur or fill the head around a face's box, in place.

    The soft edge lies outside the oval.
    """
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2 - _RAISED * (box[3] - box[1])
    side = max(box[2] - box[0], (box[3] - box[1]) / 1.15, 4)
    across, down = (side * stretch / 2 for stretch in _OVAL)
    left, right = (math.floor(x + way * across * (1 + _FEATHER)) for way in (-1, 1))
    top, bottom = (math.floor(y + way * down * (1 + _FEATHER)) for way in (-1, 1))
    left, top = max(left, 0), max(top, 0)
    part = picture[top : max(bottom + 1, 0), left : max(right + 1, 0)]
    if not part.size:
        return
    height, width = part.shape[:2]
    cover = _cover_for(part, kind, 2 * across / _BLOCKS)
    columns, rows = np.arange(width, dtype="f") + left - x, np.arange(height, dtype="f") + top - y
    reach = np.hypot(columns[None] / across, rows[:, None] / down)
    part[:] = blend(
        part, cover, (255 * ((1 + _FEATHER - reach) / _FEATHER).clip(0, 1)).astype("u1")
    )


def hide_box(picture: Pixels, box: Box, kind: Cover) -> None:
    """Pixelate, blur or fill a box and a margin around it, in place."""
    corners = np.reshape(box, (2, 2))
    sides = np.ptp(corners, axis=0)
    (left, top), (right, bottom) = (corners + np.outer((-1, 1), _MARGIN * sides + 1)).clip(0)
    if (part := picture[int(top) : int(bottom), int(left) : int(right)]).size:
        part[:] = _cover_for(part, kind, max(*sides, 4) / _BLOCKS)


def _cover_for(part: Pixels, kind: Cover, block: float) -> Pixels:
    height, width = part.shape[:2]
    if not isinstance(kind, str):
        return plain((width, height), kind)
    blocks = max(round(width / block), 1), max(round(height / block), 1)
    coarse = cv2.resize(part, blocks, interpolation=cv2.INTER_AREA)
    # A blur is made from the same few blocks, so that no detail can be won back from it.
    smoothing = cv2.INTER_CUBIC if kind == "blur" else cv2.INTER_NEAREST
    return cv2.resize(coarse, (width, height), interpolation=smoothing)
