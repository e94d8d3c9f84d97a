"""Dyeing hair and lips, and smoothing skin. Each changes one part of a picture in place."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.picture import Picture, shrunk
from lensflow.core.transform import Floats
from lensflow.vision import oklab
from lensflow.vision.compositing import Colour, blend, sampled

SAMPLES = 48, 48
# In Oklab: the most chroma, and chroma over lightness, that a dye adds. Beyond, hair looks lit up.
_MOST_CHROMA, _MOST_SATURATION = 0.14, 0.29
_BLACK_HAIR, _WHITE_HAIR = 0.22, 0.84  # their mean lightness, in good light
_COVER = 0.955  # a little of the old shows through, and keeps the strands different
_TOE = 0.08  # of lightness
_YELLOW, _BROWN = math.radians(92), math.radians(55)  # hues
_GREYS = oklab.from_bgr(np.arange(256).repeat(3).reshape(256, 3))[:, 0]  # their lightness
_LUMAS = np.array([[(luma, 128, 128)] for luma in range(256)], np.uint8)  # the greys, in YUV
_EXTREMES = 50  # of the samples, whose mean is a picture's black or its white
_SKIN_CELLS = 150  # across a face. What is finer, such as a pore, is left as it is
_BLEMISH = 22.0  # grey levels. A larger step is an edge


class Lighting(NamedTuple):
    """The lightness of a picture's black and of its white, between which a dye has to stay."""

    black: float
    white: float

    @classmethod
    def of(cls, picture: Picture) -> Lighting:
        grey: Pixels = cv2.cvtColor(sampled(picture, SAMPLES), cv2.COLOR_BGR2GRAY)
        levels = _GREYS[np.sort(grey, axis=None)]
        return cls(levels[:_EXTREMES].mean(), levels[-_EXTREMES:].mean())


def dye_for(
    samples: Pixels, alpha: Pixels, colour: Colour, strength: float, lighting: Lighting
) -> Pixels | None:
    """(256, 1, 3): for each grey level, the BGR that keeps the light and shade under `alpha`.

    `samples` are `sampled` from the part that `alpha` covers. None if nothing is under it.
    """
    weights = cv2.resize(alpha, samples.shape[1::-1]).ravel().astype(float) ** 2
    if not weights.any():
        return None
    weights /= weights.sum()
    histogram = np.bincount(cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY).ravel(), weights, 256)
    old = oklab.from_bgr(weights @ samples.reshape(-1, 3))
    return _tones(old[1:], histogram, colour, 1 - (1 - strength) ** 2, lighting)


def dye(picture: Picture, parts: Sequence[Pixels], alpha: Pixels, tones: Pixels) -> None:
    """Give what is under `alpha` those tones. `parts` are of arrays like the picture's."""
    cover, first = cv2.convertScaleAbs(alpha, alpha=_COVER), parts[0]
    if len(parts) == 1:
        blend(first, _in_tones(first, tones), cover, first)
        return
    greys = picture.bgr_of(_LUMAS)[:, 0, 1]
    luma = first.copy()
    for part, table in zip(parts, cv2.split(picture.levels_of(tones[greys])), strict=True):
        luma, cover = (shrunk(each, (part.shape[1], len(part))) for each in (luma, cover))
        blend(part, cv2.LUT(luma, table), cover, part)


def _in_tones(pixels: Pixels, tones: Pixels) -> Pixels:
    """Each pixel's grey level, looked up as one 32-bit word. `cv2.applyColorMap` is slower."""
    words = cv2.cvtColor(tones, cv2.COLOR_BGR2BGRA).view(np.int32).ravel()
    found = cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), words)
    return cv2.cvtColor(found.view(np.uint8).reshape(*found.shape, 4), cv2.COLOR_BGRA2BGR)


def _pigment(colour: Colour, most_chroma: float) -> Floats:
    """The colour as hair or lips can have it, in Oklab: less vivid, and the darker for its dye."""
    lightness, *axes = oklab.from_bgr(np.array(colour))
    vividness = max(math.hypot(*axes) / most_chroma, 1e-6)
    kept = math.tanh(vividness) / vividness
    lightness *= 0.92 - 0.25 * (1 - kept)
    return np.array([np.clip(lightness, _BLACK_HAIR, _WHITE_HAIR), *np.multiply(axes, kept)])


def _tones(own: Floats, histogram: Floats, colour: Colour, share: float, light: Lighting) -> Pixels:
    """(256, 1, 3): the new colour for each grey level.

    `own` is the present colour on Oklab's two axes, `histogram` the share of each grey level, and
    `share` how far to go towards the new colour.
    """
    usual, own_chroma = float(histogram @ _GREYS), math.hypot(*own)
    pigment = _pigment(colour, _MOST_CHROMA + own_chroma)  # so lips take more colour than hair
    # In a dim room all is darker, and in a hazy picture, whose blacks are grey, all is duller.
    exposure = min(max(light.white, usual) / 0.92, 1)
    clarity = min(max(1.3 - 1.5 * light.black, 0.65), 1)
    wanted = max(pigment[0] * exposure, min(light.black + 0.04, usual))
    middle = max(usual + 0.96 * share * (wanted - usual), 0.02)
    lightness, gloss = _shading(histogram, middle, light.black, 1.04 * exposure)

    # The undertone carries the colour of the room's light, without which a pale dye looks green.
    paleness = math.exp(-math.hypot(*pigment[1:]) / 0.1)
    undertone = max((1 - share) ** 3, paleness * 0.007 / max(own_chroma, 0.04)) * own
    tint = undertone + share * clarity * exposure**0.7 * pigment[1:]
    hue = math.atan2(tint[1], tint[0])
    chroma = min(math.hypot(*tint), (_MOST_SATURATION + own_chroma) * clarity * middle)
    # Shadows hold less colour, and a highlight is the lamp's own.
    chromas = chroma * np.minimum(lightness / middle, 1) * (1 - 0.6 * gloss**1.5)
    # A dark yellow is olive, and blonde hair in shadow is brown.
    yellowness = math.exp(-(((hue - _YELLOW) / 0.5) ** 2)) * min(max(pigment[0] - 0.6, 0) * 10, 1)
    hues = hue + yellowness * min(_BROWN - hue, 0) * ((0.88 - lightness) / 0.35).clip(0, 1)
    lab = np.stack([lightness, chromas * np.cos(hues), chromas * np.sin(hues)], 1)
    return oklab.to_bgr(lab).round().astype(np.uint8).reshape(256, 1, 3)


def _shading(histogram: Floats, middle: float, black: float, white: float) -> tuple[Floats, Floats]:
    """For each grey level: its lightness once the mean is `middle`, and how glossy it is, to 1."""
    usual = histogram @ _GREYS
    spread = math.sqrt(histogram @ (_GREYS - usual) ** 2)
    # Deep shadows stay dark. Their curve starts below black, or it would lift its noise too.
    black = min(black, 0.7 * usual, 0.7 * middle)
    depth = usual - black + _TOE
    shade = ((_GREYS - black + _TOE) / depth).clip(0, 1)
    floor = black - _TOE * min((middle - black) / (usual - black + 0.01), 1)
    slope = min(max((middle - floor) / depth, 1.15), max(0.13 / max(spread, 0.01), 1))
    # What is far lighter than the rest is skin or wall at the edge, and must not become a halo.
    headroom = max(min(white - middle, 2.5 * spread * slope, 0.36), 0.06)
    gloss = np.tanh((_GREYS - usual).clip(0) * slope / headroom)
    lightness = (floor + (middle - floor) * shade + headroom * gloss).clip(0)
    lost = max(middle - histogram @ lightness, 0)  # since the highlights are held down
    return (lightness + lost * shade * (1 - gloss)).clip(0, 1), gloss


def smooth_skin(part: Pixels, alpha: Pixels, strength: float) -> None:
    """Even out blotches and lines. Only the difference that this makes is enlarged and added."""
    size = part.shape[1], len(part)
    scale = min(_SKIN_CELLS / max(size), 0.5)
    cells = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
    small = cv2.resize(cv2.resize(part, (2 * cells[0], 2 * cells[1])), cells)
    even = cv2.bilateralFilter(small, 9, 3 * _BLEMISH, 3)
    share = cv2.cvtColor(cv2.resize(alpha, cells), cv2.COLOR_GRAY2BGR)
    difference = cv2.subtract(even, small, dtype=cv2.CV_16S)
    change = cv2.multiply(difference, share, scale=strength / 255, dtype=cv2.CV_16S)
    enlarged = cv2.resize((change + 128).clip(0, 255).astype(np.uint8), size)
    cv2.addWeighted(part, 1, enlarged, 1, -128, part)
