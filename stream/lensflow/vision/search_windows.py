"""Cutting a large picture into parts that a detector sees at a useful size."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.frame import Size

Window: TypeAlias = tuple[int, int, int, int]  # left, top, right, bottom

_LEAST_GAIN = 1.8  # in magnification, that is worth another scale
_STEP = 3.0  # the most from one scale to the next
_OVERLAP = 0.25  # of a tile. What is larger than that is whole at a coarser scale
_EDGE = 0.005  # of a tile, within which a box counts as cut off
_PART_OF = 0.6  # of the smaller box's area


def tiles_for(frame: Size, model: Size) -> Iterator[Window]:
    """Overlapping windows at each scale below the whole picture's, down to its resolution."""
    shrink = max(frame[0] / model[0], frame[1] / model[1])
    if shrink < _LEAST_GAIN:
        return
    scales = math.ceil(math.log(shrink, _STEP))
    for level in reversed(range(scales)):
        zoom = shrink ** (level / scales)
        width, height = (min(round(m * zoom), side) for m, side in zip(model, frame, strict=True))
        for top in window_starts(frame[1], height):
            for left in window_starts(frame[0], width):
                yield left, top, left + width, top + height


def is_cut_off(found: Detection, tile: Window, frame: Size) -> bool:
    """Whether its box, in the frame, reaches a side of the tile that is not the frame's own."""
    margin = _EDGE * max(tile[2] - tile[0], tile[3] - tile[1])
    sides = zip(found.box, tile, (0, 0, *frame), (1, 1, -1, -1), strict=True)
    return any(side != outer and (edge - side) * way < margin for edge, side, outer, way in sides)


def merged(looks: Sequence[Sequence[Detection]]) -> list[Detection]:
    """Merge several looks: each object once, from the surest. The best come first."""
    ranked = sorted(
        ((each, n) for n, look in enumerate(looks) for each in look),
        key=lambda pair: -pair[0].score,
    )
    kept: list[tuple[Detection, int]] = []
    for each, look in ranked:
        rivals = (other.box for other, n in kept if n != look and other.label == each.label)
        if not any(_same_object(each.box, box) for box in rivals):
            kept.append((each, look))
    return [each for each, _ in kept]


def _same_object(one: Box, other: Box) -> bool:
    """One mostly covers the other. A far smaller one is another object, in front or behind."""
    across, down = (min(one[n + 2], other[n + 2]) - max(one[n], other[n]) for n in (0, 1))
    if across <= 0 or down <= 0:
        return False
    smaller, larger = sorted((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return across * down > _PART_OF * smaller and smaller > larger / 6


def window_starts(length: int, side: int) -> list[int]:
    """Where overlapping windows of that side begin, to cover that length."""
    count = math.ceil((length - side) / (side * (1 - _OVERLAP))) + 1
    starts: list[int] = np.linspace(0, length - side, count).round().astype(int).tolist()
    return starts
