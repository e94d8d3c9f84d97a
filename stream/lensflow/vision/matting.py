"""Turns a model's coarse opinion into an alpha matte whose edges are the picture's own.

Near the model's outline, each pixel is compared with the subject's colour and the background's,
as they are close by. That is done only in the tiles that the outline crosses.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats, Transform
from lensflow.vision.compositing import Cutout, Edge, Tiles
from lensflow.vision.preprocess import footprint
from lensflow.vision.upscale_tiles import Region

SURE = 6.0  # a logit beyond this is not overruled by colour

_CELLS = 4  # across a tile
_MARGIN = 8  # of the model's cells, in which the background's colour is sampled
_SAMPLED = 2.0  # the least logit, either way, of a cell whose colour is taken as typical
_NEAR, _FAR = (5, 5), (17, 17)
_COLOUR_WEIGHT = 3.0  # in logits, of a pixel that has exactly the subject's colour
_NOISE = 14.0  # grey levels; differences of colour below it say little
_SOFTNESS = 5.6  # logits from clear to opaque
_LEVELS = 127.5 / SURE  # for each logit, where those are held in bytes


@dataclass(frozen=True, slots=True)
class _Survey:
    """The part of a picture around a subject, on a grid of cells."""

    box: tuple[int, int, int, int]
    tiles: Size  # how many across and down
    logits: Pixels  # as bytes: 0 is -SURE, and 255 is SURE
    picture: Pixels
    subject: Pixels  # its typical colour nearby
    background: Pixels


@dataclass(frozen=True, slots=True)
class _Trimap:
    """What is surely a subject, what is surely not, and the tiles between."""

    region: Region
    alpha: Pixels  # 0 or 255
    edge: Tiles
    logits: Pixels  # of those tiles, as are the typical colours
    subject: Pixels
    background: Pixels

    def cutout(self, picture: Pixels) -> Cutout:
        pixels, alpha = self.edge.gather(picture[self.region]), self.alpha.copy()
        opacity = _opacity(self.logits, pixels, self.subject, self.background)
        self.edge.scatter(opacity, alpha)
        return Cutout(self.region, alpha, Edge(self.edge, opacity, pixels, self.subject))


class Refiner:
    """Cuts out what logits favour, pixel by pixel. Give it a video's frames in their order.

    While a model rests, and gives the same logits again, most of the work is used again too.
    """

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats, _Trimap | Cutout | None] | None = None

    def __call__(self, picture: Pixels, logits: Floats, transform: Transform) -> Cutout | None:
        """Cut out one frame's subject. `transform` leads from the picture to the logits' grid."""
        last = self._last
        if not (last and last[0] is logits and np.array_equal(last[1], transform.matrix)):
            last = self._last = logits, transform.matrix, _trimap(picture, logits, transform)
        return last[2].cutout(picture) if isinstance(last[2], _Trimap) else last[2]


def _trimap(picture: Pixels, logits: Floats, transform: Transform) -> _Trimap | Cutout | None:
    """A Cutout if nothing is in doubt, and None if there is no subject."""
    if (survey := _survey(picture, logits, transform)) is None:
        return None
    left, top, right, bottom = survey.box
    region, size = np.s_[top:bottom, left:right], (right - left, bottom - top)
    alpha = cv2.resize(survey.logits, size)
    doubtful = cv2.dilate(_doubtful(survey.logits), np.ones((3, 3), np.uint8))
    rows, columns = cv2.resize(doubtful, survey.tiles, interpolation=cv2.INTER_AREA).nonzero()
    if not len(rows):
        return Cutout(region, cv2.threshold(alpha, 127, 255, cv2.THRESH_BINARY)[1])
    width, height = (math.ceil(side / n) for side, n in zip(size, survey.tiles, strict=True))
    places = (
        np.minimum(-(-rows * size[1] // survey.tiles[1]), size[1] - height),
        np.minimum(-(-columns * size[0] // survey.tiles[0]), size[0] - width),
    )
    edge = Tiles(places, (width, height))
    subject, background = (
        _tile_colours(colours, rows, columns, (width, height))
        for colours in (survey.subject, survey.background)
    )
    doubts = edge.gather(alpha)
    cv2.threshold(alpha, 127, 255, cv2.THRESH_BINARY, alpha)
    return _Trimap(region, alpha, edge, doubts, subject, background)


def soft_cutout(picture: Pixels, logits: Floats, transform: Transform) -> Cutout | None:
    """As a Refiner does, but cell by cell. That is quicker, and fine enough for a tint."""
    if (survey := _survey(picture, logits, transform)) is None:
        return None
    left, top, right, bottom = survey.box
    alpha = _opacity(survey.logits, survey.picture, survey.subject, survey.background)
    return Cutout(np.s_[top:bottom, left:right], cv2.resize(alpha, (right - left, bottom - top)))


def _survey(picture: Pixels, logits: Floats, transform: Transform) -> _Survey | None:
    levels = cv2.convertScaleAbs(logits.clip(-SURE, SURE), None, _LEVELS, 127.5)
    x, y, width, height = cv2.boundingRect((levels > 127).view(np.uint8))
    around = Transform(transform.matrix - [[0, 0, x - _MARGIN], [0, 0, y - _MARGIN]])
    extent = width + 2 * _MARGIN, height + 2 * _MARGIN
    left, top, right, bottom = box = footprint(around, extent, (picture.shape[1], len(picture)))
    if not width or left >= right or top >= bottom:
        return None
    tile = max(0.8 / transform.scale, 2) * _CELLS
    tiles = math.ceil((right - left) / tile), math.ceil((bottom - top) / tile)
    grid = tiles[0] * _CELLS, tiles[1] * _CELLS
    steps = (right - left) / grid[0], (bottom - top) / grid[1]
    matrix = transform.from_region(left, top, *steps).between_indices()
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    levels = cv2.warpAffine(levels, matrix, grid, None, flags, cv2.BORDER_REPLICATE)
    small = cv2.resize(picture[top:bottom, left:right], grid)
    coarse, coarse_levels = (
        cv2.resize(each, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for each in (small, levels)
    )
    subject, background = (
        cv2.resize(typical_colours(coarse, where.view(np.uint8)), grid)
        for where in (
            coarse_levels > 127.5 + _SAMPLED * _LEVELS,
            coarse_levels < 127.5 - _SAMPLED * _LEVELS,
        )
    )
    return _Survey(box, tiles, levels, small, subject, background)


def typical_colours(picture: Pixels, where: Pixels) -> Pixels:
    """For each pixel, the mean colour of the nearest among those that `where` marks."""
    solid = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
    marked = cv2.copyTo(solid, where)
    near, far = (cv2.boxFilter(marked, cv2.CV_32F, window) for window in (_NEAR, _FAR))
    sums = cv2.scaleAdd(far, 0.1, near)
    cv2.scaleAdd(solid.astype(np.float32), 1e-4, sums, sums)  # where there is none, its own
    weights = cv2.cvtColor(cv2.extractChannel(sums, 3), cv2.COLOR_GRAY2BGR)
    return cv2.divide(cv2.cvtColor(sums, cv2.COLOR_BGRA2BGR), weights, None, 255, cv2.CV_8U)


def _doubtful(levels: Pixels) -> Pixels:
    """The cells that are not sure, or that lie between two which are sure of opposite things."""
    blurred = cv2.blur(levels, (2, 2))
    return cv2.inRange(blurred, 12, 243)


def _tile_colours(cells: Pixels, rows: Pixels, columns: Pixels, size: Size) -> Pixels:
    """Smooth colours for some tiles of a grid, laid out as `Tiles.gather` lays out pixels."""
    windows = sliding_window_view(cells, (_CELLS, _CELLS, 3))[::_CELLS, ::_CELLS, 0]
    strip = windows[rows, columns].reshape(-1, _CELLS, 3)
    wide = cv2.resize(strip, (size[0], len(strip)))
    return wide.take(np.arange(len(rows) * size[1]) * _CELLS // size[1], 0).reshape(1, -1, 3)


def _opacity(levels: Pixels, pixels: Pixels, subject: Pixels, background: Pixels) -> Pixels:
    from_subject, from_background = (
        cv2.cvtColor(cv2.absdiff(pixels, colours), cv2.COLOR_BGR2GRAY)
        for colours in (subject, background)
    )
    lead = cv2.subtract(from_background, from_subject, dtype=cv2.CV_32F)
    total = cv2.addWeighted(from_background, 1, from_subject, 1, _NOISE, dtype=cv2.CV_32F)
    gain = 255 / _SOFTNESS
    evidence = cv2.divide(lead, total, lead, _COLOUR_WEIGHT * gain)
    slope = gain / _LEVELS
    return cv2.addWeighted(levels, slope, evidence, 1, 127.5 * (1 - slope), dtype=cv2.CV_8U)
