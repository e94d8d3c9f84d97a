"""A patch's classes as polygons.

A polygon follows the line on which its class and the next best are level, between the model's
cells. Filling polygons takes a fraction of the time that enlarging the scores would.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import cv2
import numpy as np
from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

from lensflow.core.frame import Pixels, Size
from lensflow.core.masks import Patch
from lensflow.core.transform import Floats
from lensflow.vision import fovea
from lensflow.vision.upscale_tiles import Region

SHIFT = 4  # bits of a polygon's coordinates that are fractions of a pixel, as OpenCV takes them

_Heights: TypeAlias = tuple[int, Region, Floats]  # a class, its box, and its lead in that box

_FINEST = 1280
_SMOOTHING = 0.18
_SPILL = 0.45  # pixels by which OpenCV fills beyond a polygon, on average
_RIM_SLOPE = 40.0  # logits for each unit of a patch's weight


@dataclass(frozen=True, slots=True)
class Outline:
    """All of one class in one patch."""

    number: int
    rings: list[Pixels]  # (n, 2) int32 frame pixels, shifted. A ring inside another is a hole
    cells: list[float]  # the area within each, in the model's cells


@dataclass(frozen=True, slots=True)
class _Rings:
    """A patch's rings on its even grid, all in one array for speed."""

    owners: list[int]  # each ring's class
    areas: list[float]
    spans: list[slice]  # of `points`
    points: Floats  # those that were traced, each followed by one on the curve to the next
    before: Pixels  # for each traced point, its neighbours' places among the traced ones
    after: Pixels


def trace(patch: Patch) -> list[Outline]:
    """The outline of each class but the background, the largest first."""
    return _in_frame(patch.derived("trace", lambda: _rings(_leads(patch), patch)), patch)


def _leads(patch: Patch) -> Iterator[_Heights]:
    assert patch.scores is not None
    labels, lead = patch.labels, _lead_of_the_best(patch.scores, patch.labels)
    if patch.weight is not None:
        rim = (_weight_in_cells(patch) - 0.5) * _RIM_SLOPE
        labels, lead = labels * (rim > 0), np.where(labels, np.minimum(lead, np.abs(rim)), lead)
    for label, box in _boxes(labels, patch):
        height = np.where(labels[box] == label, lead[box] + 1e-4, -lead[box] - 1e-4)
        yield patch.number_of(label), box, height


def layers(patch: Patch) -> list[Outline]:
    """Shapes that give the class with the best score at each pixel, if they are filled in turn.

    Each is where its class beats those before it. That is truer to a thin part than `trace` is.
    """
    rings = patch.derived("layers", lambda: _rings(_leads_in_turn(patch), patch, exact=True))
    return _in_frame(rings, patch, exact=True)


def _leads_in_turn(patch: Patch) -> Iterator[_Heights]:
    assert patch.scores is not None
    scores, blank = patch.scores, [n for n, number in enumerate(patch.numbers) if not number]
    beaten = scores[blank or [0]].max(0).astype(np.float32)
    rim = np.full_like(beaten, np.inf)
    if patch.weight is not None:
        rim = (_weight_in_cells(patch) - 0.5) * _RIM_SLOPE
    for label, box in _boxes(patch.labels * (rim > 0), patch):
        yield patch.number_of(label), box, np.minimum(scores[label][box] - beaten[box], rim[box])
        np.maximum(beaten, scores[label], out=beaten)


def _boxes(labels: Pixels, patch: Patch) -> Iterator[tuple[int, Region]]:
    """Each label in use, the largest first, with the cells that hold it and one more all round."""
    for number in filter(patch.number_of, _largest_first(labels)):
        left, top, width, height = cv2.boundingRect((labels == number).view(np.uint8))
        yield number, np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]


def _rings(heights: Iterable[_Heights], patch: Patch, *, exact: bool = False) -> _Rings | None:
    """Around what is above zero, for each class in its box, with their corners rounded.

    `exact` ones cover the right pixels when filled. The others are calmer to look at.
    """
    x, y = _grid(patch.size[1] + 2, patch.size[0] + 2)
    owners, rings = [], []
    for number, (rows, columns), height in heights:
        closed = -np.abs(cv2.copyMakeBorder(height, 1, 1, 1, 1, cv2.BORDER_REPLICATE), dtype=float)
        closed[1:-1, 1:-1] = height
        box = np.s_[rows.start : rows.stop + 2, columns.start : columns.stop + 2]
        found = _zero_lines(x[box], y[box], closed)
        rings += found
        owners += [number] * len(found)
    if not rings:
        return None
    lengths = np.array([len(ring) for ring in rings])
    ends = lengths.cumsum()
    points = np.concatenate(rings)
    after = np.arange(1, len(points) + 1)
    after[ends - 1] = ends - lengths
    before = np.empty_like(after)
    before[after] = np.arange(len(points))
    if not exact:  # crossings are found along straight lines, which leaves a ripple
        points += _SMOOTHING * (points.take(before, 0) + points.take(after, 0) - 2 * points)
    # The four-point scheme keeps every point, and puts a new one on a curve between each two.
    following = points.take(after, 0)
    outer = points.take(before, 0) + following.take(after, 0)
    between = (points + following) * (9 / 16) - outer / 16
    areas = [cv2.contourArea(ring.astype(np.float32)) for ring in rings]
    spans = list(map(slice, (2 * (ends - lengths)).tolist(), (2 * ends).tolist()))
    even = fovea.on_even_grid(np.hstack([points, between]).reshape(-1, 2), patch.size, patch.fovea)
    return _Rings(owners, areas, spans, even, before, after)


def trace_labels(patch: Patch) -> list[Outline]:
    """The same for a patch that has no scores. Its outlines run through its outermost cells."""
    labels = patch.labels
    if patch.weight is not None:
        labels = labels * (_weight_in_cells(patch) >= 0.5)
    # Where cells are large, their centres are far from the edge. Finer ones are near enough.
    repeats = min(math.ceil(1 / patch.transform.scale), max(_FINEST // max(patch.size), 1))
    fine = cv2.resize(labels, None, fx=repeats, fy=repeats, interpolation=cv2.INTER_NEAREST)
    outlines = []
    for number in _largest_first(labels):
        own = (fine == number).view(np.uint8)
        found, _ = cv2.findContours(own, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        rings = [
            fovea.on_even_grid((ring[:, 0] + 0.5) / repeats, patch.size, patch.fovea)
            for ring in found
        ]
        cells = [cv2.contourArea(ring) / repeats**2 for ring in found]
        outlines.append(Outline(number, [_placed(ring, patch) for ring in rings], cells))
    return outlines


def _largest_first(labels: Pixels) -> list[int]:
    counts = np.bincount(labels.ravel())
    return [n for n in np.argsort(-counts, kind="stable").tolist() if n and counts[n]]


def _lead_of_the_best(scores: Floats, labels: Pixels) -> Floats:
    rest = scores.reshape(len(scores), -1).astype(np.float32)
    winners = labels.ravel(), np.arange(labels.size)
    best = rest[winners]
    rest[winners] = -np.inf
    lead: Floats = cv2.patchNaNs((best - rest.max(0)).reshape(labels.shape))
    return lead


def _weight_in_cells(patch: Patch) -> Floats:
    assert patch.weight is not None
    places = _places_in(patch.weight.shape, patch.size, patch.fovea)
    return cv2.remap(patch.weight, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(8)
def _places_in(even: tuple[int, ...], cells: Size, strength: float) -> tuple[Floats, Floats]:
    """Where each cell lies on an even grid of that shape."""
    scale = np.divide(even[::-1], cells).astype(np.float32)
    x, y = cv2.split(fovea.grid(*cells, strength) * scale - 0.5)
    return x, y


@lru_cache(8)
def _grid(height: int, width: int) -> tuple[Floats, Floats]:
    """The centres of the cells and of their border, from the cells' outer corner."""
    x, y = np.meshgrid(np.arange(width) - 0.5, np.arange(height) - 0.5)
    return x, y


def _zero_lines(x: Floats, y: Floats, heights: Floats) -> list[Floats]:
    generator = SerialContourGenerator(
        x,
        y,
        heights,
        None,  # type: ignore[arg-type]
        corner_mask=False,
        line_type=LineType.Separate,
        fill_type=FillType.OuterCode,
        quad_as_tri=False,
        z_interp=ZInterp.Linear,
    )
    return [ring[:-1] for ring in generator.lines(0.0)]  # type: ignore[misc]


def _in_frame(rings: _Rings | None, patch: Patch, *, exact: bool = False) -> list[Outline]:
    if rings is None:
        return []
    placed = _placed(rings.points, patch)
    if exact:
        along = placed[::2].take(rings.after, 0) - placed[::2].take(rings.before, 0)
        inward = along[:, ::-1] * (-1, 1) / np.hypot(*along.T).clip(1)[:, None]
        placed += (inward * _SPILL * 2**SHIFT).round().astype(np.int32).repeat(2, 0)
    outlines = {number: Outline(number, [], []) for number in rings.owners}
    for number, span, area in zip(rings.owners, rings.spans, rings.areas, strict=True):
        outlines[number].rings.append(placed[span])
        outlines[number].cells.append(area)
    return list(outlines.values())


def _placed(even: Floats, patch: Patch) -> Pixels:
    back = (cv2.invertAffineTransform(patch.transform.matrix) - [0, 0, 0.5]) * 2**SHIFT
    placed: Pixels = cv2.transform(even[None], back)[0].round().astype(np.int32)
    return placed
