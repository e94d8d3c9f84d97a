"""Blending pictures in 8 bits, and only where they have to be blended."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from lensflow.core.frame import Pixels, Size
from lensflow.vision.upscale_tiles import Region

Colour: TypeAlias = tuple[int, int, int]  # BGR

_TILE = 32


@dataclass(frozen=True, slots=True)
class Tiles:
    """Some tiles of a picture. Gathered, they take one call of OpenCV for all."""

    places: tuple[Pixels, Pixels]  # each one's top row, and each one's left column
    size: Size

    def __len__(self) -> int:
        return len(self.places[0])

    def gather(self, picture: Pixels) -> Pixels:
        """All their pixels, as one row. OpenCV converts short rows up to ten times as slowly."""
        tiles: Pixels = self._windows(picture)[self.places]
        return tiles.view(np.uint8).reshape(1, -1, *picture.shape[2:])

    def scatter(self, strip: Pixels, picture: Pixels) -> None:
        windows = self._windows(picture)
        windows[self.places] = strip.reshape(-1).view(windows.dtype).reshape(-1, self.size[1])

    def _windows(self, picture: Pixels) -> Pixels:
        """A view of the tile at each pixel. A tile's row is one item, which is copied at once."""
        rows = picture.reshape(len(picture), -1)
        width, step = self.size[0] * picture.strides[1], picture.strides[1]
        count = len(picture) - self.size[1] + 1, picture.shape[1] - self.size[0] + 1
        windows = as_strided(
            rows, (*count, self.size[1], width), (rows.strides[0], step, rows.strides[0], 1)
        )
        return windows.view(f"V{width}")[..., 0]


@dataclass(frozen=True, slots=True)
class Edge:
    """The tiles that a subject's outline crosses, and what they hold, gathered."""

    tiles: Tiles
    alpha: Pixels
    pixels: Pixels
    subject: Pixels  # its own colour nearby


@dataclass(frozen=True, slots=True)
class Cutout:
    """A subject's opacity in one region of a picture. Elsewhere it is clear."""

    region: Region
    alpha: Pixels
    edge: Edge | None = None  # if there is one, the alpha is 0 or 255 outside it

    def paste(self, picture: Pixels, onto: Pixels) -> None:
        """Lay the subject, from the picture that it was cut from, over another, in place."""
        source, target, edge = picture[self.region], onto[self.region], self.edge
        if edge is None:
            blend(target, source, self.alpha, target)
            return
        mixed = blend(
            edge.tiles.gather(target), blend(edge.subject, edge.pixels, edge.alpha), edge.alpha
        )
        cv2.copyTo(source, self.alpha, target)
        edge.tiles.scatter(mixed, target)

    def clear_fringe(self, picture: Pixels, whole: Pixels) -> None:
        """Take the old background's colour out of the half-clear pixels, in place.

        `whole` is the opacity of all cutouts together: this one's edge may lie inside another.
        """
        if edge := self.edge:
            part, alpha = picture[self.region], edge.tiles.gather(whole[self.region])
            cleared = blend(edge.subject, edge.pixels, alpha)
            edge.tiles.scatter(cleared, part)


def tiles_under(alpha: Pixels) -> tuple[Tiles, Tiles]:
    """The tiles that are opaque throughout, and the others in which anything is not clear."""
    height, width = (min(side, _TILE) for side in alpha.shape)
    step = 4 if min(alpha.shape) > 12 * _TILE else 1  # a large alpha has no fine detail
    samples = np.ascontiguousarray(alpha[::step, ::step])
    window = np.ones((height // step, width // step), np.uint8)
    tops = np.arange(0, len(alpha), height).clip(max=len(alpha) - height)
    lefts = np.arange(0, alpha.shape[1], width).clip(max=alpha.shape[1] - width)
    least, most = (
        extreme(samples, window, anchor=(0, 0))[np.ix_(tops // step, lefts // step)]
        for extreme in (cv2.erode, cv2.dilate)
    )
    opaque, mixed = (
        Tiles((tops[rows], lefts[columns]), (width, height))
        for rows, columns in map(np.nonzero, (least == 255, (least < 255) & (most > 0)))
    )
    return opaque, mixed


def blend(under: Pixels, over: Pixels, alpha: Pixels, out: Pixels | None = None) -> Pixels:
    share = cv2.cvtColor(alpha, cv2.COLOR_GRAY2BGR)
    shown = cv2.multiply(over, share, scale=1 / 255)
    cv2.bitwise_not(share, share)
    return cv2.add(shown, cv2.multiply(under, share, share, 1 / 255), out)


def plain(size: Size, colour: Colour) -> Pixels:
    row = np.full((1, size[0], 3), colour, np.uint8)
    return row.repeat(size[1], 0)


def whole_alpha(cutouts: Iterable[Cutout], frame: Size, size: Size | None = None) -> Pixels:
    """The opacity of them all over a whole frame, at that frame's size or at a smaller."""
    size = size or frame
    whole = np.zeros(size[::-1], np.uint8)
    for cutout in cutouts:
        rows, columns = (
            slice(part.start * small // large, -(-part.stop * small // large))
            for part, small, large in zip(cutout.region, size[::-1], frame[::-1], strict=True)
        )
        part = whole[rows, columns]
        cv2.add(part, cv2.resize(cutout.alpha, part.shape[::-1]), part)
    return whole
