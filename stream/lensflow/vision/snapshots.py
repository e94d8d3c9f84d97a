"""The picture that goes with an event."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.events import Snapshot
from lensflow.core.frame import Frame, Pixels, Size, as_jpeg
from lensflow.core.lazy import Lazy
from lensflow.core.picture import Picture, at_most
from lensflow.vision.annotate import outline

_SIDE, _SHARP_SIDE = 960, 1920


def snapshot_quality(found: Detection, frame: Size) -> float:
    """Score a detection for a snapshot: best if confident, large, and not cut off by the frame."""
    left, top, right, bottom = found.box
    cut_off = min(left, top, frame[0] - right, frame[1] - bottom) < 2
    quality = found.score * math.sqrt(math.sqrt((right - left) * (bottom - top)))
    return quality / 1.5 if cut_off else quality


def shrink(picture: Picture, side: int = _SIDE) -> Pixels:
    """Downscale to at most `side` pixels each way. An open event keeps one of these in memory."""
    return picture.resized(at_most(picture.size, side))


def snapshot_of(
    frame: Frame, subject: Detection | None = None, size: Size | None = None
) -> Snapshot:
    """The whole scene, with this object's box. `size` is the frame's, if it has been shrunk."""
    box = _box_in(subject, size or frame.size) if subject else None
    return Snapshot(jpeg=Photograph(frame, subject, box), box=box)


def small_jpeg(snapshot: Snapshot) -> bytes:
    """Its JPEG, no larger than one from a camera's source. It blocks."""
    jpeg = snapshot.jpeg()
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    return jpeg if bgr is None or max(bgr.shape) <= _SIDE else as_jpeg(shrink(Picture.of(bgr)))


class Photograph(Lazy[bytes]):
    """A snapshot's JPEG. Until that is first used, a sharper picture can take its frame's place."""

    __slots__ = ("_box", "_frame", "_subject")

    def __init__(self, frame: Frame, subject: Detection | None, box: Box | None) -> None:
        super().__init__(lambda: _encoded(shrink(frame.picture), subject, box))
        self._frame: Frame | None = frame
        self._subject, self._box = subject, box

    def __call__(self) -> bytes:
        self._frame = None
        return super().__call__()

    def claim(self) -> Frame | None:
        """Its frame, for the first who asks, and only while it can still be retaken."""
        frame, self._frame = self._frame, None
        return frame

    def retake(self, picture: Picture) -> None:
        """It blocks. The picture shows the same view, in any shape."""
        if not self.is_made:
            jpeg = _encoded(shrink(picture, _SHARP_SIDE), self._subject, self._box)
            with self._lock:
                self._make = self._make and (lambda: jpeg)


def _box_in(found: Detection, frame: Size) -> Box:
    edges = zip(found.box, frame * 2, strict=True)
    left, top, right, bottom = (min(max(edge / side, 0.0), 1.0) for edge, side in edges)
    return left, top, right, bottom


def _encoded(picture: Pixels, found: Detection | None, box: Box | None) -> bytes:
    if found and box:
        picture, (height, width) = picture.copy(), picture.shape[:2]
        place = box[0] * width, box[1] * height, box[2] * width, box[3] * height
        # A name that was drawn here could not be forgotten.
        outline(picture, replace(found, box=place, name=None, plate=None))
    return as_jpeg(picture)
