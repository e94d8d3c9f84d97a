"""Where lines of text are, how they join up, and what they are written on."""

from __future__ import annotations

import cmath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import permutations

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture
from lensflow.core.transform import Transform
from lensflow.vision.preprocess import part_for, warp_crop

_SQUAT = 2.1  # times as wide as high
_WORD_GAP = 1.2  # heights, across which two words are one line
_ROWS, _MARGIN_ROWS, _COLUMNS = 24, 18, 96  # of the view in which a panel is looked for
_RIM_ROWS, _WHOLE_RIM = 5, 0.85  # where the ground shows beside the ink, and in what share of a row
_SHOWS_A_RIM = 18  # pixels of height, below which it blurs into the edge
_OTHER_GROUND = 0.3  # of the ink's contrast
_WHOLE_EDGE = 0.9  # of the line's length. Another line of lettering has more gaps


@dataclass(frozen=True, slots=True, kw_only=True)
class TextLine:
    """A turned rectangle around its letters, with a little room. Points are x + yj, in pixels."""

    centre: complex
    way: complex  # along the line, of length 1
    width: float
    height: float
    score: float

    @property
    def corners(self) -> list[complex]:
        halves = (complex(x * self.width, y * self.height) / 2 for x in (-1, 1) for y in (-1, 1))
        return [self.centre + self.way * each for each in halves]

    @property
    def box(self) -> Box:
        across, down = [each.real for each in self.corners], [each.imag for each in self.corners]
        return min(across), min(down), max(across), max(down)

    @property
    def rows(self) -> list[TextLine]:
        """Its halves, if it is so squat that it must be two rows which have run together."""
        if self.width > _SQUAT * self.height:
            return [self]
        step, height = 1j * self.way * self.height * 0.23, self.height * 0.54
        return [replace(self, centre=self.centre + way * step, height=height) for way in (-1, 1)]

    def padded(self, across: float, down: float) -> TextLine:
        """With margins on each side, in units of its height."""
        width, height = self.width + 2 * across * self.height, self.height * (1 + 2 * down)
        return replace(self, width=width, height=height)

    def offset_of(self, point: complex) -> complex:
        """From its centre: along the line, and down from it."""
        return (point - self.centre) / self.way

    def joined(self, other: TextLine) -> TextLine:
        """The rectangle around both, turned as the longer is."""
        longer = max(self, other, key=lambda each: each.width)
        points = np.array([longer.offset_of(each) for each in (*self.corners, *other.corners)])
        low, high = (complex(pick(points.real), pick(points.imag)) for pick in (min, max))
        centre, sides = longer.centre + longer.way * (low + high) / 2, high - low
        return replace(longer, centre=centre, width=sides.real, height=sides.imag)

    def upright(self, picture: Picture, size: Size) -> Pixels:
        """Its BGR pixels, turned level and stretched to that size."""
        x, y = self.way.real, self.way.imag
        turn = np.array([[x, y], [-y, x]]) * [[size[0] / self.width], [size[1] / self.height]]
        shift = np.divide(size, 2) - turn @ (self.centre.real, self.centre.imag)
        part, onto = part_for(picture, Transform(np.column_stack([turn, shift])), size)
        return warp_crop(part, onto, size, pad=None, max_step=1.5)


def whole_lines(words: Iterable[TextLine]) -> list[TextLine]:
    """With the words that follow each other joined."""
    lines: list[TextLine] = []
    for word in sorted(words, key=lambda each: each.centre.real):
        before = next((each for each in lines if _goes_on(each, word)), None)
        lines = [
            *(each for each in lines if each is not before),
            before.joined(word) if before else word,
        ]
    return lines


def two_row_pairs(lines: Iterable[TextLine]) -> list[tuple[TextLine, TextLine]]:
    """Those that could be the upper and the lower row of one plate."""
    rows = (each for each in lines if each.score > 0.5 and each.width > 0.9 * each.height)
    return [pair for pair in permutations(rows, 2) if _is_above(*pair)]


def _is_above(upper: TextLine, lower: TextLine) -> bool:
    low, high = sorted((upper.height, lower.height))
    offset, widest = lower.offset_of(upper.centre), max(upper.width, lower.width)
    is_near = 0.6 * low < -offset.imag < 1.7 * high and abs(offset.real) < 0.3 * widest
    return is_near and low > 0.6 * high and widest < 5 * high and _are_parallel(upper, lower)


def is_on_a_panel(picture: Picture, line: TextLine, row_height: float) -> bool:
    """Whether the ground behind the letters ends just above and below them, as a plate's does.

    That of a van's lettering, a badge or a camera's caption goes on.
    """
    margin = _MARGIN_ROWS / _ROWS * row_height
    rows = round(_ROWS * line.height / row_height)
    view = replace(line, width=0.85 * line.width, height=line.height + 2 * margin)
    colours = view.upright(picture, (_COLUMNS, rows + 2 * _MARGIN_ROWS))
    edge = _MARGIN_ROWS + _ROWS // 8  # the ink lies between these rows
    grey = cv2.cvtColor(colours[edge:-edge], cv2.COLOR_BGR2GRAY)
    is_light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1].astype(bool)
    if is_light.all() or not is_light.any():
        return False
    light, dark = (np.median(colours[edge:-edge][each], axis=0) for each in (is_light, ~is_light))

    def is_a_panel_of(ground: Pixels, share: float) -> bool:
        away = np.abs(colours - ground).max(2) / np.abs(light - dark).max()
        # Bold letters can outnumber their ground, but they fill no row.
        has_a_rim = (away[edge - _RIM_ROWS : _RIM_ROWS - edge] < 0.5).mean(1).max() > _WHOLE_RIM
        slanting = cv2.dilate((away > _OTHER_GROUND).astype(np.uint8), np.ones((3, 1))).mean(1)
        is_ground = has_a_rim or (share > 0.5 and row_height < _SHOWS_A_RIM)
        return bool(is_ground and min(slanting[:edge].max(), slanting[-edge:].max()) > _WHOLE_EDGE)

    return is_a_panel_of(light, is_light.mean()) or is_a_panel_of(dark, 1 - is_light.mean())


def _goes_on(line: TextLine, word: TextLine) -> bool:
    low, high = sorted((line.height, word.height))
    longer, shorter = sorted((line, word), key=lambda each: -each.width)
    offset = longer.offset_of(shorter.centre)
    gap = abs(offset.real) - (line.width + word.width) / 2
    return gap < _WORD_GAP * low and abs(offset.imag) < 0.35 * high and low > 0.7 * high


def _are_parallel(one: TextLine, other: TextLine) -> bool:
    return abs(cmath.phase(one.way / other.way)) < 0.35
