"""The picture that goes with an event."""

from __future__ import annotations

import math

from lensflow.core.detection import Box, Detection
from lensflow.core.frame import Pixels, Size, as_jpeg
from lensflow.core.picture import Picture, at_most
from lensflow.vision.annotate import outline

_SIDE = 960


def snapshot_quality(found: Detection, frame: Size) -> float:
    """Score a detection for a snapshot: best if confident, large, and not cut off by the frame."""
    left, top, right, bottom = found.box
    cut_off = min(left, top, frame[0] - right, frame[1] - bottom) < 2
    quality = found.score * math.sqrt(math.sqrt((right - left) * (bottom - top)))
    return quality / 1.5 if cut_off else quality


def box_in(found: Detection | None, frame: Size) -> Box | None:
    """Its box in fractions of the frame."""
    if found is None:
        return None
    edges = zip(found.box, frame * 2, strict=True)
    left, top, right, bottom = (min(max(edge / side, 0.0), 1.0) for edge, side in edges)
    return left, top, right, bottom


def shrink(picture: Picture, side: int = _SIDE) -> Pixels:
    """Downscale to at most `side` pixels each way. An open event keeps one of these in memory."""
    return picture.resized(at_most(picture.size, side))


def encode_snapshot(picture: Pixels, found: Detection | None, frame: Size) -> bytes:
    """A JPEG of the whole scene, with this object's box."""
    scale, picture = picture.shape[1] / frame[0], picture.copy()
    if found:
        outline(picture, found.scaled(scale))
    return as_jpeg(picture)
