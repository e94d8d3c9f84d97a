"""Changing parts of a picture, with soft edges."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Pixels
from lensflow.core.masks import Patch
from lensflow.core.transform import Floats
from lensflow.vision.patches import (
    probability,
    weight_at,
)
from lensflow.vision.preprocess import paste_back, warp_crop
from lensflow.vision.tiles import Region

Colour: TypeAlias = tuple[int, int, int]  # BGR

_MATTE_SIDE = 512
_BLUR_SIDE = 160  # a strong blur is made small and enlarged
_BLOCKS = 6  # across a hidden face; more would leave it recognisable
# A detector's box ends at the brows and the chin. The oval is this much wider and higher.
_OVAL, _FEATHER = (1.45, 1.7), 0.15


def mattes(
    picture: Pixels, patches: Sequence[Patch], classes: Sequence[int]
) -> Iterator[tuple[Region, Pixels]]:
    """Yield each patch's region of the picture, and its alpha matte (0 to 255) of these classes."""
    for patch in patches:
        size = patch.size_in_frame(_MATTE_SIDE)
        transform = patch.transform_to(size)
        guide = cv2.cvtColor(warp_crop(picture, transform, size, pad=None), cv2.COLOR_BGR2GRAY)
        matte = guided_filter(probability(patch, classes, size), guide)
        if (weight := weight_at(patch, size)) is not None:
            matte *= weight
        levels = cv2.convertScaleAbs(matte.clip(0, 1), alpha=255)
        yield from paste_back(levels, transform, (picture.shape[1], len(picture)), blend=True)


def guided_filter(matte: Floats, guide: Pixels) -> Floats:
    """Refine a matte so that its edges follow those of the grey `guide`."""
    window = (max(guide.shape) // 128 * 2 + 3,) * 2
    light = guide.astype(np.float32) / 255
    mean_light, mean_matte = cv2.blur(light, window), cv2.blur(matte, window)
    covariance = cv2.blur(light * matte, window) - mean_light * mean_matte
    slope = covariance / (cv2.blur(light * light, window) - mean_light * mean_light + 0.002)
    offset = mean_matte - slope * mean_light
    refined: Floats = cv2.blur(slope, window) * light + cv2.blur(offset, window)
    return refined * 1.2 - 0.1  # which clears the faint halo that the filter leaves


def union(parts: Iterator[tuple[Region, Pixels]], shape: Sequence[int]) -> Pixels:
    whole = np.zeros(shape[:2], np.uint8)
    for region, matte in parts:
        cv2.add(whole[region], matte, whole[region])
    return whole


def blend(under: Pixels, over: Pixels, matte: Pixels) -> Pixels:
    share: Pixels = cv2.cvtColor(matte, cv2.COLOR_GRAY2BGR)
    return cv2.add(
        cv2.multiply(over, share, scale=1 / 255), cv2.multiply(under, ~share, scale=1 / 255)
    )


def plain(like: Pixels, colour: Colour) -> Pixels:
    return cv2.merge([np.full(like.shape[:2], level, np.uint8) for level in colour])


def recoloured(picture: Pixels, matte: Pixels, colour: Colour) -> Pixels:
    """Recolour what is under the matte, keeping its light and shade."""
    light = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    usual = cv2.mean(light, (matte >= matte.max() / 2).view(np.uint8))[0]
    # The offset keeps black hair's noise from being lifted along with it.
    shade = ((np.arange(256) + 12) / (usual + 12))[:, None] ** 0.85
    # Dark hair, or a dim room, gives a darker shade of it, as a real dye would.
    own = np.dot(colour, (0.114, 0.587, 0.299))
    target = (np.array(colour) / 255 * ((usual + 12) / (own + 12)) ** 0.35).clip(0, 1)
    curve = np.where(
        shade < 1, target * shade, 1 - (1 - target) * np.exp((1 - shade) * (target + 0.12))
    )
    return cv2.LUT(
        cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), (255 * curve).round().astype("u1")[None]
    )


def blurred(picture: Pixels, spared: Pixels, strength: float) -> Pixels:
    """Blur the picture. What is `spared` is left out, or it would glow into its surroundings."""
    height, width = picture.shape[:2]
    scale = min(_BLUR_SIDE / max(width, height), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    weight = 1.001 - cv2.resize(spared, size).astype(np.float32) / 255
    sigma = max(strength * max(size) / 25, 0.1)
    total = cv2.GaussianBlur(weight, (0, 0), sigma)[..., None]
    soft: Floats = cv2.GaussianBlur(small * weight[..., None], (0, 0), sigma) / total
    return cv2.resize(cv2.convertScaleAbs(soft), (width, height))


def hide(picture: Pixels, box: Box, fill: Colour | None) -> None:
    """Pixelate or fill the head around a face's box, in place.

    The soft edge lies outside the oval.
    """
    x, y = (box[0] + box[2]) / 2, 0.58 * box[1] + 0.42 * box[3]
    side = max(box[2] - box[0], (box[3] - box[1]) / 1.15, 4)
    across, down = (side * stretch / 2 for stretch in _OVAL)
    left, right = (math.floor(x + way * across * (1 + _FEATHER)) for way in (-1, 1))
    top, bottom = (math.floor(y + way * down * (1 + _FEATHER)) for way in (-1, 1))
    left, top = max(left, 0), max(top, 0)
    part = picture[top : max(bottom + 1, 0), left : max(right + 1, 0)]
    if not part.size:
        return
    height, width = part.shape[:2]
    if fill is None:
        block = 2 * across / _BLOCKS
        blocks = max(round(width / block), 1), max(round(height / block), 1)
        coarse = cv2.resize(part, blocks, interpolation=cv2.INTER_AREA)
        cover = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_NEAREST)
    else:
        cover = plain(part, fill)
    columns, rows = np.arange(width, dtype="f") + left - x, np.arange(height, dtype="f") + top - y
    reach = np.hypot(columns[None] / across, rows[:, None] / down)
    part[:] = blend(
        part, cover, (255 * ((1 + _FEATHER - reach) / _FEATHER).clip(0, 1)).astype("u1")
    )
