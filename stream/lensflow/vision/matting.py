"""Turns a model's coarse opinion into an alpha matte whose edges are the picture's own.

Near the model's outline, a pixel is a mixture of the subject's colour and the background's, as they
are close by. Where those two are distinct, its place between them is its opacity, which keeps
strands of hair. Where they are alike, or the background is cluttered, the model's outline stands.

Both are worked out on a grid of cells. Each pixel then adds only how its brightness differs from
its cell's, as in a guided filter (He, Sun and Tang, 2010).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture, shrunk
from lensflow.core.transform import Floats, Transform
from lensflow.vision.compositing import Cutout
from lensflow.vision.preprocess import footprint
from lensflow.vision.upscale_tiles import Region

_SURE = 6.0  # logits
_LEVELS = 127.5 / _SURE  # for each logit, where those are held in bytes
_BLOCK_OF_HAIR = 0.05  # of the root of its area
_PLAIN_BAND = 9  # logits across, where there is known to be no hair
# In blocks: the band within which colour has a say, and the margin in which the background's is
# sampled; and the windows over which typical colours are taken.
_BAND, _MARGIN = 3.5, 4
_NEAR, _FAR = (5, 5), (15, 15)
_CHROMA = 2.0  # shade changes brightness, so a difference of hue says more
_NOISE = 10.0  # grey levels; differences of colour below it say little
_CLUTTER, _PATTERN = 10.0, 0.7  # what the variances of the background and of the subject weigh
_CLEAR, _OPAQUE = 0.12, 0.85  # places between the two colours, beyond which is only noise

_BYTES = np.arange(256)
_MODELS_ALPHA = np.interp((_BYTES - 127.5) / _LEVELS, (-2, 3), (0, 255)).round().astype(np.uint8)


def _by_depth(depths: tuple[float, ...], values: tuple[float, ...]) -> Floats:
    """A table by depth, which is 0 at the band's outer side, and 1 at its inner side."""
    return np.interp(_BYTES / 255, depths, values).astype(np.float32)


_SAY = _by_depth((0, 0.12, 0.88, 0.99), (0, 1, 1, 0))
_PUSH = _by_depth((0, 0.1, 0.4, 0.7, 0.92, 1), (-128, -90, 0, 0, 100, 200))
_OF_THE_SUBJECT = _by_depth((0.35, 0.6, 0.9, 1), (1e-6, 0.02, 1, 1))
_OF_THE_BACKGROUND = _by_depth((0, 0.12, 0.35, 0.6), (1, 1, 0.02, 1e-6))
_SCALES = np.array([1, _CHROMA, _CHROMA], np.float32)
_TO_BGR = np.array([[1, 0, 1.773], [1, -0.714, -0.344], [1, 1.403, 0]], np.float32)  # from YCrCb


@dataclass(frozen=True, slots=True)
class _Cells:
    """A region around a subject, on a grid."""

    region: Region
    size: Size  # of the region
    first: Pixels  # that region of the picture's first array
    luma: Floats
    alpha: Floats  # from 0 to 255, and beyond them where that is sure
    slope: Floats  # the opacity that a level of brightness adds
    contrast: Callable[[], Floats] | None


def cutout_of(picture: Picture, logits: Floats, transform: Transform) -> Cutout | None:
    """Cut out what logits favour, if anything. `transform` leads from the picture to their grid."""
    return _in_detail(_cells(picture, logits, transform, block=2, split=2))


def rough_cutout(picture: Picture, logits: Floats, transform: Transform) -> Cutout | None:
    """As `cutout_of`, by brightness alone and at half the resolution, in a third of the time.

    That is enough before the subject's own background, where a mistake of hue hardly shows.
    """
    return _in_detail(_cells(picture, logits, transform, block=2, split=2, hues=False), step=2)


def fine_cutout(
    picture: Picture, logits: Floats, transform: Transform, hair: Floats | None = None
) -> Cutout | None:
    """As `cutout_of`, for twice the time. It keeps strands that differ only in hue.

    Where `hair` is above 0, on the logits' grid, they are looked for much further from the outline.
    Where it is below, as on skin, they are not.
    """
    if hair is None or not (area := np.count_nonzero(hair > 0)):
        return _in_detail(_cells(picture, logits, transform, block=2.5, split=4))
    block = max(_BLOCK_OF_HAIR * math.sqrt(area), 2.5)
    split = max(round(min(block / transform.scale, 2 * block)), 2)
    return _in_detail(_cells(picture, logits, transform, block, split, hair))


def soft_cutout(picture: Picture, logits: Floats, transform: Transform) -> Cutout | None:
    """As `cutout_of`, but cell by cell. That is quicker, and fine enough for a tint."""
    if (cells := _cells(picture, logits, transform, block=2, split=2)) is None:
        return None
    return Cutout(cells.region, cv2.resize(cells.alpha.clip(0, 255).astype(np.uint8), cells.size))


def _in_detail(cells: _Cells | None, step: int = 1) -> Cutout | None:
    if cells is None:
        return None
    size = max(cells.size[0] // step, 1), max(cells.size[1] // step, 1)
    luma = _luma_of(shrunk(cells.first, size))
    offset = cv2.resize(cells.alpha - cells.slope * cells.luma, size)
    detail = cv2.resize(cells.slope, size)
    cv2.multiply(detail, luma, detail, dtype=cv2.CV_32F)
    alpha = cv2.add(detail, offset, dtype=cv2.CV_8U)
    return Cutout(cells.region, shrunk(alpha, cells.size), cells.contrast)


def _luma_of(first: Pixels) -> Pixels:
    return first if first.ndim == 2 else cv2.cvtColor(first, cv2.COLOR_BGR2GRAY)


def _cells(
    picture: Picture,
    logits: Floats,
    transform: Transform,
    block: float,
    split: int,
    hair: Floats | None = None,
    *,
    hues: bool = True,
) -> _Cells | None:
    """Typical colours are taken in blocks of `block` logits a side, each of `split` cells."""
    levels = cv2.convertScaleAbs(logits.clip(-_SURE, _SURE), None, _LEVELS, 127.5)
    pixels = 2 * max(round(block / transform.scale / 2), 2)  # even, as chroma needs
    if (box := _box_around(levels, transform, pixels, picture.size)) is None:
        return None
    left, top, right, bottom = box
    region, size = np.s_[top:bottom, left:right], (right - left, bottom - top)
    blocks = max(round(size[0] / pixels), 1), max(round(size[1] / pixels), 1)
    grid = split * blocks[0], split * blocks[1]
    matrix = transform.from_region(left, top, *np.divide(size, grid)).between_indices()
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    levels = cv2.warpAffine(levels, matrix, grid, None, flags, cv2.BORDER_REPLICATE)
    outline = cv2.LUT(levels, _MODELS_ALPHA)
    depth = sampling = cv2.blur(outline, (round(_BAND * split) | 1,) * 2)
    if hair is not None:
        hair = cv2.warpAffine(hair, matrix, grid, None, flags, cv2.BORDER_REPLICATE)
        near = (5 * cv2.blur((hair > 0).astype(np.float32), (2 * split + 1,) * 2)).clip(0, 1)
        near *= (1 + hair).clip(0, 1)
        narrow = cv2.blur(outline, (round(_PLAIN_BAND * split / block) | 1,) * 2)
        depth = cv2.blendLinear(depth, narrow, near, 1 - near)

    small = picture.shrunk_arrays(grid, region)
    if is_bgr := len(small) == 1:
        small = list(cv2.split(cv2.cvtColor(small[0], cv2.COLOR_BGR2YCrCb)))
    colours = [
        each * scale for each, scale in zip(small, _SCALES[: 3 if hues else 1], strict=False)
    ]
    contrast, line = _mixing_line(colours, sampling, blocks)

    # The opacity by colour alone is `gains . colour + offset`, already multiplied by the trust.
    *gains, offset, trust = (cv2.resize(each, grid) for each in line)
    say = cv2.LUT(depth, _SAY)
    alpha = (_dot(gains, colours) + offset - trust * outline) * say + outline
    alpha += cv2.LUT(depth, _PUSH)

    def in_own_channels() -> Floats:
        sure = cv2.merge([each * line[-1] / k for each, k in zip(contrast, _SCALES, strict=True)])
        return cv2.transform(sure, _TO_BGR) if is_bgr else sure

    first, slope = picture.arrays()[0][region], gains[0] * say
    return _Cells(region, size, first, colours[0], alpha, slope, in_own_channels if hues else None)


def _box_around(
    levels: Pixels, transform: Transform, block: int, frame: Size
) -> tuple[int, int, int, int] | None:
    """The subject and its margin, in whole blocks, so that no cell shifts from frame to frame."""
    x, y, width, height = cv2.boundingRect((levels > 127).view(np.uint8))
    margin = _MARGIN * block * transform.scale
    around = Transform(transform.matrix - [[0, 0, x - margin], [0, 0, y - margin]])
    extent = round(width + 2 * margin), round(height + 2 * margin)
    left, top, right, bottom = footprint(around, extent, frame)
    if not width or left >= right or top >= bottom:
        return None
    right, bottom = min(right + -right % block, frame[0]), min(bottom + -bottom % block, frame[1])
    return left - left % block, top - top % block, right, bottom


def _mixing_line(
    colours: list[Floats], depth: Pixels, blocks: Size
) -> tuple[list[Floats], list[Floats]]:
    """For each block, the subject's colour less the background's; and the terms of its opacity.

    Those are a gain for each channel, an offset, and how far colour is to be trusted, from 0 to 1.
    """
    depth = cv2.resize(depth, blocks)
    samples = [
        cv2.resize(each, blocks, interpolation=cv2.INTER_AREA)
        for each in (*colours, _dot(colours, colours))
    ]
    (*subject, pattern), (*background, clutter) = (
        _typical(samples, cv2.LUT(depth, table)) for table in (_OF_THE_SUBJECT, _OF_THE_BACKGROUND)
    )
    contrast = [ours - theirs for ours, theirs in zip(subject, background, strict=True)]
    distance = _dot(contrast, contrast) + 1e-3
    doubt = _PATTERN * (pattern - _dot(subject, subject)) + _NOISE**2
    doubt += _CLUTTER * (clutter - _dot(background, background))
    trust = distance * distance / (distance * distance + doubt * doubt)
    scale = trust * (255 / (_OPAQUE - _CLEAR))
    gains = [each * (scale / distance) for each in contrast]
    return contrast, [*gains, -_dot(gains, background) - _CLEAR * scale, trust]


def _typical(samples: list[Floats], weight: Floats) -> list[Floats]:
    """For each block, the mean of each sample over the nearest blocks that have weight."""

    def spread(each: Floats) -> Floats:
        return cv2.scaleAdd(cv2.blur(each, _FAR), 0.05, cv2.blur(each, _NEAR))

    total = spread(weight)
    return [spread(each * weight) / total for each in samples]


def _dot(one: list[Floats], other: list[Floats]) -> Floats:
    product: Floats = one[0] * other[0]
    for pair in zip(one[1:], other[1:], strict=True):
        cv2.accumulateProduct(*pair, product)
    return product
