"""Where on a vehicle its plate most likely is, even if that is too blurred to be found as text."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Frame
from lensflow.vision.text_lines import TextLine

_WIDTH = 160  # to which the vehicle is scaled. The other lengths are in those pixels
_STROKE = np.ones((1, 7), np.uint8)  # wider than a letter's
_WINDOW, _NEXT_ROW = (32, 6), 10
_ROOF = 0.35  # of the vehicle's height, which has no plate
_PLATE = 0.28, 0.07  # a usual one's sides, as shares of the vehicle's width


def likeliest_spot(frame: Frame, vehicle: Box, apart_from: Sequence[Box] = ()) -> TextLine | None:
    """The patch with the most upright strokes, and the fewest above and below it."""
    left, top = max(vehicle[0], 0), max(vehicle[1], 0)
    part = frame.crop(vehicle)
    height, width = part.shape[:2]
    if not (width and 0.2 < height / width < 5):
        return None
    scale = _WIDTH / width
    small = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    closed, opened = (
        cv2.morphologyEx(grey, way, _STROKE) for way in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    strokes = cv2.subtract(closed, opened)
    # By the root, so that many faint strokes outweigh a lamp's few strong ones.
    upright = np.sqrt(cv2.erode(strokes, np.ones((2, 1), np.uint8)), dtype=np.float32)
    for box in apart_from:
        x1, y1, x2, y2 = (np.subtract(box, (left, top) * 2) * scale).clip(0).astype(int)
        upright[y1 : y2 + 1, x1 : x2 + 1] = 0
    dense = cv2.blur(upright, _WINDOW, borderType=cv2.BORDER_CONSTANT)
    around = np.pad(dense, ((_NEXT_ROW, _NEXT_ROW), (0, 0)))
    scores = dense - (around[: -2 * _NEXT_ROW] + around[2 * _NEXT_ROW :]) / 2
    scores[: int(_ROOF * len(scores))] = 0
    middle = 1 - np.linspace(-1, 1, scores.shape[1]) ** 2 / 2  # where most plates are
    _, best, _, (x, y) = cv2.minMaxLoc(scores * middle)
    centre = complex(left + (x + 0.5) / scale, top + (y + 0.5) / scale)
    across, down = (share * width for share in _PLATE)
    return TextLine(centre=centre, way=1, width=across, height=down, score=0) if best > 0 else None
