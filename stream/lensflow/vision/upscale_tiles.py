"""Cutting a picture into overlapping tiles."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise, product

from lensflow.core.frame import Size

Region = tuple[slice, slice]  # rows, columns


@dataclass(frozen=True, slots=True)
class Tile:
    """One tile: the region that is read, and the part of it that is kept."""

    read: Region
    kept: Region  # of the picture. Together, the tiles keep each pixel once.

    def kept_at(self, scale: int) -> tuple[Region, Region]:
        """What is kept, within the enlarged tile and within the enlarged picture."""

        def moved(span: slice, origin: int) -> slice:
            return slice((span.start - origin) * scale, (span.stop - origin) * scale)

        (rows, columns), (top, left) = self.kept, (span.start for span in self.read)
        return (moved(rows, top), moved(columns, left)), (moved(rows, 0), moved(columns, 0))


def tiles_of(size: Size, largest: Size, overlap: int) -> list[Tile]:
    """Cover a picture with the fewest equal tiles.

    Each reads `overlap` pixels past what it keeps.
    """
    rows, columns = (_spans(size[axis], largest[axis], overlap) for axis in (1, 0))
    return [Tile((y[0], x[0]), (y[1], x[1])) for y, x in product(rows, columns)]


def _spans(length: int, largest: int, overlap: int) -> list[tuple[slice, slice]]:
    if length <= largest:
        return [(slice(0, length), slice(0, length))]
    overlap = min(overlap, largest // 3)
    count = math.ceil((length - 2 * overlap) / (largest - 2 * overlap))
    stride = math.ceil((length - 2 * overlap) / count)
    side = stride + 2 * overlap
    starts = [min(index * stride, length - side) for index in range(count)]
    edges = [0, *(start + overlap for start in starts[1:]), length]
    kept = (slice(*span) for span in pairwise(edges))
    return [(slice(start, start + side), span) for start, span in zip(starts, kept, strict=True)]
