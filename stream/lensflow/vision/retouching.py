"""Dyeing hair and lips, and smoothing skin. Each changes one part of a picture in place."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats
from lensflow.vision.compositing import Colour, blend

_SAMPLES = 48, 48
_MOST_CHROMA = 50.0  # in CIELAB. No hair or lip gives back more, and beyond it they look lit up
_YELLOW, _BROWN = np.radians(95), np.radians(62)  # hues in CIELAB
_SKIN_CELLS = 150  # across a face. What is finer, such as a pore, is left as it is
_BLEMISH = 22.0  # grey levels. A larger step is an edge


def dye(part: Pixels, alpha: Pixels, colour: Colour, strength: float) -> None:
    """Give what is under `alpha` that colour, and keep its light and shade."""
    light = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)
    sampled, weights = (cv2.resize(each, _SAMPLES) for each in (part, alpha))
    if not (most := int(weights.max())):
        return
    core = (weights > most // 2).view(np.uint8)
    usual = _lab(np.array(cv2.mean(sampled, core)[:3]))
    tones = _tones(usual, _lab(np.array(colour)), strength)
    blend(part, cv2.applyColorMap(light, tones), alpha, part)


def _lab(bgr: Floats) -> Floats:
    scaled = (bgr / 255).astype(np.float32).reshape(1, -1, 3)
    return cv2.cvtColor(scaled, cv2.COLOR_BGR2Lab).reshape(bgr.shape)


def _tones(usual: Floats, wanted: Floats, strength: float) -> Pixels:
    """(256, 1, 3): the new colour for each grey level. `usual` is the present mean, in CIELAB."""
    own = _lab(np.arange(256).repeat(3).reshape(256, 3))[:, 0]
    # Dark hair, or a dim room, gives a darker shade of the colour, as a real dye would.
    reachable = (wanted[0] + 8) * ((usual[0] + 8) / (wanted[0] + 8)) ** 0.3 - 8
    middle = usual[0] + strength * (reachable - usual[0])
    # The offset keeps black hair's noise from being lifted along with it.
    shade = ((own + 9) / (usual[0] + 9)) ** 0.8
    room = max(96 - middle, 1)
    lit = middle + room * np.tanh((shade - 1) * (middle + 9) / room)
    lightness = np.where(shade < 1, (middle + 9) * shade - 9, lit).clip(0)

    tint = usual[1:] + strength**0.5 * (wanted[1:] - usual[1:])
    hue, chroma = np.arctan2(tint[1], tint[0]), np.hypot(*tint)
    chroma = (
        _MOST_CHROMA * np.tanh(chroma / _MOST_CHROMA) * min((middle + 30) / (wanted[0] + 30), 1)
    )
    # Shadows hold less colour, and a highlight is the lamp's own.
    relative = lightness / max(middle, 1)
    chromas = (
        chroma
        * np.minimum(relative**0.6, 1)
        * (1 - ((lightness - middle) / room).clip(0, 1) ** 1.5 * 0.85)
    )
    # A dark yellow is olive, and blonde hair in shadow is brown.
    yellowness = np.exp(-(((hue - _YELLOW) / 0.45) ** 2))
    hues = hue + yellowness * (_BROWN - hue) * ((92 - lightness) / 55).clip(0, 1)
    lab = np.dstack([lightness, chromas * np.cos(hues), chromas * np.sin(hues)]).astype(np.float32)
    return cv2.convertScaleAbs(cv2.cvtColor(lab, cv2.COLOR_Lab2BGR), alpha=255).reshape(256, 1, 3)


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
