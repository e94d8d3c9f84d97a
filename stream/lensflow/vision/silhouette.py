"""Tidying a selfie model's logits into people's silhouettes.

They are kept on a canvas: a grid of square cells over the whole frame. Positive is a person.
"""

from __future__ import annotations

from typing import TypeAlias

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.transform import Floats

LIMIT = 9.0  # a logit that is as sure as can be
Window: TypeAlias = tuple[int, int, int, int]  # left, top, right and bottom, in cells

_SURE = 5.0
# The model sees a person in many a chair and plant, but is sure of little of it. These are the
# shares of a shape that have to be sure: for the first person, and for any shape beside one.
FIRST_PERSON, ANOTHER_SHAPE = 0.7, 0.55
_DEPTH = 7, 7
# The logits that a cell gains, by how much of that much around it is a person, from 0 to 255.
_PUSH = np.interp(np.arange(256), (0, 15, 200, 255), (-LIMIT, 0, 0, _SURE)).astype(np.float32)
_REACH = 0.025  # of the canvas
_SPECK = 0.004  # of the largest shape
_BODY = np.array([[-3, -1.5], [3, 5.5]])  # corners, in faces from the middle of one
_ROOM = 8  # cells between a person and the side of a window that is kept
_SURROUNDINGS = 0.15  # of a person's longer side, in a window around them
_SEARCHED = 0.5  # of each side
_SEARCH_PLACES = (0.5, 1), (0.5, 0.5), (0, 1), (1, 1), (0, 0.5), (1, 0.5)


def canvas_size(frame: Size, side: int) -> Size:
    scale = min(side / max(frame), 1)
    return max(round(frame[0] * scale), 1), max(round(frame[1] * scale), 1)


def on_canvas(logits: Floats, size: Size) -> Floats:
    """Resample the model's output, without the checkerboard that its last layer leaves."""
    return cv2.resize(cv2.GaussianBlur(logits.clip(-LIMIT, LIMIT), (3, 3), 0), size)


def drop_ghosts(logits: Floats, least_sure: float, known: Pixels | None = None) -> bool:
    """Clear, in place, the shapes that are no people. Returns whether anyone is left.

    A shape is believed if `least_sure` of it is sure. Less will do where it touches what is
    `known` to be a person, and beside a shape that is believed.
    """
    inside = (logits > 0).view(np.uint8)
    outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    shapes = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        region, own = np.s_[y : y + height, x : x + width], np.zeros((height, width), np.uint8)
        cv2.drawContours(own, [outline], 0, 1, cv2.FILLED, offset=(-x, -y))
        own &= inside[region]
        area = cv2.countNonZero(own)
        sure = cv2.countNonZero(own & (logits[region] > _SURE)) / area
        familiar = known is not None and bool((own & known[region]).any())
        shapes.append((region, own, area, sure, familiar))
    believed = [
        area
        for _, _, area, sure, familiar in shapes
        if sure >= (min(ANOTHER_SHAPE, least_sure) if familiar else least_sure)
    ]
    if max(believed, default=0) < _SPECK * logits.size / 4:
        logits[:] = -LIMIT
        return False
    for region, own, area, sure, familiar in shapes:
        least = min(ANOTHER_SHAPE, least_sure) / (2 if familiar else 1)
        if sure < least or area < _SPECK * max(believed):
            logits[region][own.view(bool)] = -LIMIT
    return True


def settle_doubts(logits: Floats) -> None:
    """Leave doubt, in place, only along the outline: no pale spots inside, and no wisps outside.

    A gap that the model is sure of, as between an arm and the body, stays.
    """
    fill_enclosed(logits)
    push_from_outline(logits)


def push_from_outline(logits: Floats) -> None:
    """Make surer, in place, of each cell whose neighbours all agree with it."""
    inside = (logits > 0) * np.uint8(255)
    logits += cv2.LUT(cv2.blur(inside, _DEPTH), _PUSH)
    logits.clip(-LIMIT, LIMIT, out=logits)


def fill_enclosed(logits: Floats) -> None:
    solid = (logits > _SURE).view(np.uint8)
    outlines, nesting = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, nesting[0] if outlines else (), strict=True):
        if parent >= 0:
            x, y, width, height = cv2.boundingRect(outline)
            part, hole = logits[y : y + height, x : x + width], np.zeros((height, width), np.uint8)
            cv2.drawContours(hole, [outline], 0, 1, cv2.FILLED, offset=(-x, -y))
            if part[hole.view(bool)].min() > -_SURE:
                part[hole.view(bool)] = LIMIT


def near_outline(logits: Floats) -> Floats:
    """1 around each place where the model is not sure of all, fading to 0 further off."""
    reach = (2 * round(_REACH * max(logits.shape)) + 1,) * 2
    mean = cv2.blur(logits.clip(-_SURE, _SURE), reach)
    nearness: Floats = (_SURE - np.abs(mean)).clip(0, 1)
    return nearness


def deep_inside(logits: Floats, size: tuple[int, ...]) -> Pixels:
    """On a coarser grid, the cells that are surely a person, as are those around them."""
    return cv2.erode((cv2.resize(logits, size) > _SURE).view(np.uint8), np.ones((5, 5), np.uint8))


def extent(logits: Floats, origin: tuple[int, int] = (0, 0)) -> Window | None:
    """The box around everyone. `origin` is where these logits begin on the canvas."""
    x, y, width, height = cv2.boundingRect((logits > 0).view(np.uint8))
    x, y = x + origin[0], y + origin[1]
    return (x, y, x + width, y + height) if width else None


def window_around(person: Window, canvas: Size) -> Window:
    left, top, right, bottom = person
    margin = round(_SURROUNDINGS * max(right - left, bottom - top)) + 1
    return (
        max(left - margin, 0),
        max(top - margin, 0),
        min(right + margin, canvas[0]),
        min(bottom + margin, canvas[1]),
    )


def body_of_missed(face: Floats, logits: Floats) -> Window | None:
    """Where the body would be, if that face's middle has been taken for background.

    `face` is its box's two corners, in cells.
    """
    canvas = logits.shape[1], len(logits)
    centre, side = face.mean(0), float(np.ptp(face, axis=0).max())
    x, y = centre.clip(0, np.subtract(canvas, 1)).astype(int).tolist()
    if logits[y, x] > 0 or side < 2:
        return None
    corners = (centre + side * _BODY).clip(0, canvas).round().astype(int)
    left, top, right, bottom = corners.ravel().tolist()
    return left, top, right, bottom


def close_up(person: Window, canvas: Size, aspect: float, last: Window) -> Window:
    """Where to look in a video, at least `aspect` times as wide as high.

    The last window is kept while it serves, because the outline shifts a little with each new one.
    """
    left, top, right, bottom = window_around(person, canvas)
    spare = max(round(aspect * (bottom - top) - (right - left)) // 2, 0)
    wanted = max(left - spare, 0), top, min(right + spare, canvas[0]), bottom
    return (
        last if holds(last, person, canvas, _ROOM) and _area(last) < 1.3 * _area(wanted) else wanted
    )


def joined(one: Window, other: Window | None) -> Window:
    other = other or one
    return (
        min(one[0], other[0]),
        min(one[1], other[1]),
        max(one[2], other[2]),
        max(one[3], other[3]),
    )


def nobody(canvas: Size) -> Floats:
    return np.full(canvas[::-1], -LIMIT, np.float32)


def search_window(turn: int, canvas: Size) -> Window:
    """Parts of the frame in turn, in which to look for someone too small to see in the whole."""
    width, height = canvas
    across, down = max(round(_SEARCHED * width), 1), max(round(_SEARCHED * height), 1)
    x, y = _SEARCH_PLACES[turn % len(_SEARCH_PLACES)]
    left, top = round(x * (width - across)), round(y * (height - down))
    return left, top, left + across, top + down


def holds(window: Window, person: Window, canvas: Size, least: int = 2) -> bool:
    """Whether the person keeps clear of each side of the window that is not the frame's."""
    room = np.subtract(person, window) * (1, 1, -1, -1)
    return bool(((room > least) | np.equal(window, (0, 0, *canvas))).all())


def _area(window: Window) -> int:
    return (window[2] - window[0]) * (window[3] - window[1])
