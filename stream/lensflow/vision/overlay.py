"""A mask's classes in colour over the picture, and the legend that names them."""

from __future__ import annotations

import colorsys
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.info import OverlayStyle
from lensflow.core.masks import Mask, Patch
from lensflow.vision import captions
from lensflow.vision.compositing import Colour
from lensflow.vision.masks import in_painting_order
from lensflow.vision.outlines import SHIFT, Outline, trace, trace_labels

# As the legend names them, with their classes and RGB. Parts that touch are far apart in hue.
_FACE_PARTS = (
    ("hair", ("hair",), 0x5B8DEF),
    ("skin", ("skin",), 0xF6C177),
    ("brows", ("l_brow", "r_brow"), 0x9B7EDE),
    ("eyes", ("l_eye", "r_eye"), 0x4FD6E8),
    ("nose", ("nose",), 0x7CCB8F),
    ("upper lip", ("u_lip",), 0xF2708A),
    ("lower lip", ("l_lip",), 0xC9509B),
    ("mouth", ("mouth",), 0x4A4FB5),
    ("ears", ("l_ear", "r_ear"), 0xF08F6B),
    ("neck", ("neck",), 0x52B3A8),
    ("glasses", ("eye_g",), 0xE6EBF2),
    ("earrings", ("ear_r",), 0xF2E266),
    ("hat", ("hat",), 0xC38BD9),
    ("necklace", ("neck_l",), 0xC5E06B),
    ("clothes", ("cloth",), 0x8394AB),
)
_PART_OF = {name: (part, rgb) for part, names, rgb in _FACE_PARTS for name in names}
# Where they are not followed beyond a face's crop these are a bib, and drawn only when asked for.
_CUT_OFF = "cloth", "neck_l"
_SLIM = "l_brow", "r_brow", "l_eye", "r_eye", "mouth", "u_lip", "l_lip"
_SPECK, _SLIM_SPECK, _STRAY = 6.0, 0.6, 0.06  # cells, and a share of the class's largest piece
_MOST_IN_A_FIXED_LEGEND, _LEAST_HEIGHT_FOR_A_LEGEND = 16, 240


@cache
def palette(classes: tuple[str, ...]) -> tuple[Colour, ...]:
    """A BGR colour for each class number."""
    colours = []
    for number, name in enumerate(classes):
        if name in _PART_OF:
            blue, green, red = _PART_OF[name][1].to_bytes(3, "little")
        else:
            red, green, blue = map(round, colorsys.hsv_to_rgb(number * 0.618034 % 1, 0.6, 240))
        colours.append((blue, green, red))
    return tuple(colours)


def shown_classes(classes: Sequence[str], style: OverlayStyle) -> list[str]:
    return [name for name in classes[1:] if name in style.classes or not style.classes]


def legend_entries(classes: tuple[str, ...], shown: Collection[str]) -> list[tuple[str, Colour]]:
    colours = dict(zip(classes, palette(classes), strict=True))
    parts = {part: colours[n] for part, names, _ in _FACE_PARTS for n in names if n in shown}
    return [*parts.items(), *((n, colours[n]) for n in classes if n in shown and n not in _PART_OF)]


def draw_mask(picture: Pixels, mask: Mask, style: OverlayStyle) -> None:
    """Tint and outline each class, in place."""
    shown, colours = shown_classes(mask.classes, style), palette(mask.classes)
    outlines: list[Outline] = []
    for patch in in_painting_order(mask.patches):
        is_cut_off = patch.weight is not None and not (patch.outer or style.classes)
        outlines += _tidied(patch, mask.classes, {*shown} - {*_CUT_OFF} if is_cut_off else shown)
    if not outlines:
        return
    corners = np.concatenate([ring for each in outlines for ring in each.rings]) >> SHIFT
    x, y, width, height = cv2.boundingRect(corners)
    part = picture[max(y, 0) : max(y + height + 1, 0), max(x, 0) : max(x + width + 1, 0)]
    if not part.size:
        return
    before = part.copy()
    for each in outlines:
        cv2.fillPoly(picture, each.rings, colours[each.number], cv2.LINE_8, SHIFT)
    cv2.addWeighted(before, 1 - style.opacity, part, style.opacity, 0, part)
    for each in outlines:
        cv2.polylines(picture, each.rings, True, colours[each.number], 1, cv2.LINE_AA, SHIFT)


def _tidied(patch: Patch, classes: Sequence[str], shown: Collection[str]) -> Iterator[Outline]:
    for each in trace_labels(patch) if patch.scores is None else trace(patch):
        name = classes[each.number]
        if name not in shown:
            continue
        least = 0.0
        if name in _PART_OF:
            least = _SLIM_SPECK if name in _SLIM else _SPECK
            if name not in ("skin", "hair"):  # whose small rings are the holes for other parts
                least = max(least, _STRAY * max(each.cells))
        kept = [index for index, cells in enumerate(each.cells) if cells >= least]
        if kept:
            yield Outline(each.number, [each.rings[i] for i in kept], [each.cells[i] for i in kept])


def draw_legend(picture: Pixels, mask: Mask, style: OverlayStyle) -> None:
    """Name the colours along the bottom. A long list is cut down to what is in the frame."""
    shown = shown_classes(mask.classes, style)
    entries = legend_entries(mask.classes, shown)
    if len(entries) > _MOST_IN_A_FIXED_LEGEND:
        entries = legend_entries(mask.classes, [name for name in shown if name in mask.segments])
    if entries and len(picture) >= _LEAST_HEIGHT_FOR_A_LEGEND:
        size = round(0.9 * captions.text_size(picture))
        strip = legend_strip(tuple(entries[:_MOST_IN_A_FIXED_LEGEND]), size, picture.shape[1])
        captions.stamp(picture, strip, (picture.shape[1] - strip.shape[1]) // 2, len(picture))


@lru_cache(16)
def legend_strip(entries: tuple[tuple[str, Colour], ...], size: int, width: int) -> Pixels:
    """The legend, in as many rows as it needs to be no wider than that. Do not change it."""
    rows: list[Pixels] = []
    for name, colour in entries:
        item = _padded(captions.lettered(name, size), (0, 0, round(1.35 * size), size // 3))
        centre = round(0.8 * size * 16), (len(item) - 1) * 8
        cv2.circle(item, centre, round(0.38 * size * 16), colour, cv2.FILLED, cv2.LINE_AA, 4)
        if rows and rows[-1].shape[1] + item.shape[1] <= width:
            rows[-1] = np.hstack([rows[-1], item])
        else:
            rows.append(item)
    widest = max(row.shape[1] for row in rows)
    strip = np.vstack([_padded(row, (0, 0, 0, widest - row.shape[1])) for row in rows])
    return _padded(strip, (size // 5, size // 5, 0, 0))


def _padded(picture: Pixels, borders: tuple[int, int, int, int]) -> Pixels:
    return cv2.copyMakeBorder(picture, *borders, cv2.BORDER_CONSTANT, value=captions.BACKGROUND)
