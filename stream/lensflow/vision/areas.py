"""Polygons that are given in fractions of a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np

from lensflow.core.detection import Point
from lensflow.core.frame import Pixels

Polygons: TypeAlias = Sequence[Sequence[Point]]

_MARGIN = 2  # pixels, since colour is stored for pairs of them


def filled(areas: Polygons, pixels: Pixels, level: int = 0) -> Pixels:
    """A copy of the picture or plane, with the areas and a thin margin at that level."""
    picture = pixels.copy()
    for area in areas:  # singly, or their overlaps would be left out
        corners = [np.multiply(area, picture.shape[1::-1]).round().astype(np.int32)]
        cv2.fillPoly(picture, corners, (level,) * 3)
        cv2.polylines(picture, corners, True, (level,) * 3, 2 * _MARGIN)
    return picture


def turned(areas: Polygons, degrees: int) -> Polygons:
    """Where the areas are once the picture is turned clockwise, by a multiple of 90 degrees."""
    for _ in range(degrees % 360 // 90):
        areas = [[(round(1 - y, 6), x) for x, y in area] for area in areas]
    return areas


def outlines(areas: Polygons, degrees: int = 0) -> set[frozenset[Point]]:
    """The turned areas, in a form that is equal whichever corner each begins with."""
    return {
        frozenset((round(x, 3), round(y, 3)) for x, y in area) for area in turned(areas, degrees)
    }


def lie_within(inner: Polygons, outer: Polygons) -> bool:
    """Whether the outer areas have all of the inner ones, to about a thousandth of the picture."""
    if outlines(inner) <= outlines(outer):
        return True
    bare = np.ones((1000, 1000), np.uint8)
    return not (filled(outer, bare) > filled(inner, bare)).any()
