"""A region of pixels in the forms that JSON can carry: polygons, and COCO's run lengths."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.records import Record

_TOLERANCE = 0.8  # pixels by which a side may cut a corner


def polygons_of(inside: Pixels) -> list[Pixels]:
    """The (n, 2) int32 rings around what is true, the largest first. Holes are rings too."""
    contours, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    ordered = sorted(contours, key=cv2.contourArea, reverse=True)
    rings = (cv2.approxPolyDP(contour, _TOLERANCE, True)[:, 0] for contour in ordered)
    return [ring for ring in rings if len(ring) >= 3]


def run_lengths_of(inside: Pixels) -> Record:
    """What is true, as `pycocotools.mask.encode` writes it."""
    height, width = inside.shape
    left, _, across, _ = cv2.boundingRect(inside.view(np.uint8))
    by_column = cv2.transpose(inside.view(np.uint8)[:, left : left + max(across, 1)]).ravel()
    changes = np.flatnonzero(np.diff(by_column, prepend=np.uint8(0), append=np.uint8(0)))
    ends = changes + left * height
    runs = np.diff(ends[ends < inside.size], prepend=0, append=inside.size)
    runs[3:] -= runs[1:-2].copy()  # each is told from the last of its kind
    return {"size": [height, width], "counts": "".join(map(_letters, runs.tolist()))}


def _letters(number: int) -> str:
    """Five bits to a letter, the lowest first. A sixth says that more follow."""
    text = ""
    while not -16 <= number < 16:
        text += chr(ord("0") + 32 + number % 32)
        number >>= 5
    return text + chr(ord("0") + number % 32)
