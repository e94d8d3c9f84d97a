"""An object's main colours in words, and a signature by which to compare it with others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.detection import Box
from lensflow.core.picture import Picture, Pixels, at_most
from lensflow.core.transform import Floats

NAMES = (
    *("black", "grey", "white", "red", "orange", "yellow"),
    *("green", "blue", "purple", "pink", "brown"),
)
_BLACK, _GREY, _WHITE, _RED, _ORANGE, _YELLOW, _GREEN, _BLUE, _PURPLE, _PINK, _BROWN = range(11)
_HUES = {15: _RED, 38: _ORANGE, 70: _YELLOW, 172: _GREEN, 258: _BLUE, 305: _PURPLE, 338: _PINK}

_SIDE = 40  # pixels, to which the box and its margin are shrunk
_MARGIN = 0.2  # of the box, each way, from which the background's colours are learnt
_LEAST_SIDE = 6
# Fractions of a person's height. The head is above them, and so is in no signature.
_TOP, _LEGS = (0.2, 0.48), (0.55, 0.86)
_LEAST_CHROMA = 2.0  # levels. An infrared picture has less, apart from any tint
_BRIGHT = 210  # the level to which a dull picture's highlights are raised
_MOST_GAIN = 1.3  # by which its exposure is corrected, and again each channel
_SECOND_COLOUR = 0.3  # of an object, from which a colour is told beside its main one

# Colours in CIELAB, to which a signature counts the nearness of each pixel.
_ANGLES = np.arange(8) * np.pi / 4
_SWATCHES = np.array(
    [(lightness, 0, 0) for lightness in (5, 20, 36, 54, 72, 92)]
    + [(light, 24 * np.cos(a), 24 * np.sin(a)) for light in (22, 48, 76) for a in _ANGLES],
    np.float32,
)
_SPREAD = 9.0


@dataclass(frozen=True, slots=True)
class Colouring:
    """A row for each part of an object, with the amounts of `NAMES` and of the swatches.

    A person's parts are the top and the legs. One that was out of the picture is all zeros.
    """

    names: Floats
    swatches: Floats


def light_of(picture: Picture) -> Floats | None:
    """The gains for B, G and R that make its greys grey and its whites white.

    None if it shows no colours.
    """
    pixels = picture.resized(at_most(picture.size, 64)).reshape(-1, 3).astype(np.float32)
    level = pixels.mean(axis=1, keepdims=True)
    lit = (level[:, 0] > 16) & (pixels.max(axis=1) < 250)
    if lit.sum() < len(lit) / 20:
        return None
    pixels, level = pixels[lit], level[lit]
    tint = np.median(pixels / level, axis=0)
    chroma = np.abs(pixels - level * tint).max(axis=1)
    if np.percentile(chroma, 98) < _LEAST_CHROMA:
        return None
    # Lawns and brick walls say nothing of the light.
    pale = np.ptp(pixels, axis=1) < 0.3 * level[:, 0]
    cast = np.median(pixels[pale] / level[pale], axis=0) if pale.mean() > 0.1 else np.ones(3)
    exposure = np.clip(_BRIGHT / np.percentile(level, 98), 1, _MOST_GAIN)
    return np.asarray(exposure * np.clip(1 / cast, 1 / _MOST_GAIN, _MOST_GAIN), np.float32)


def colouring_of(picture: Picture, box: Box, light: Floats, *, person: bool) -> Colouring | None:
    """None if too little of it shows."""
    (left, top, right, bottom), (columns, rows) = box, picture.size
    width, height = right - left, bottom - top
    x0, x1 = max(round(left - _MARGIN * width), 0), min(round(right + _MARGIN * width), columns)
    y0, y1 = max(round(top - _MARGIN * height), 0), min(round(bottom + _MARGIN * height), rows)
    if min(width, height, x1 - x0, y1 - y0) < _LEAST_SIDE:
        return None
    bgr = np.minimum(picture.part(x0, y0, x1, y1, (_SIDE, _SIDE)) * (light / 255), 1)
    centres = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
    x = ((x0 + centres * (x1 - x0) - left) / width)[None, :]  # from 0 to 1 across the box
    y = ((y0 + centres * (y1 - y0) - top) / height)[:, None]
    inside = (np.abs(x - 0.5) < 0.5) & (np.abs(y - 0.5) < 0.5)
    if person:
        # Someone near the camera goes on below the picture.
        tall = max(3.3 * width / height, 1) if bottom > 0.97 * rows else 1
        spans = [(start * tall, end * tall) for start, end in (_TOP, _LEGS)]
        middle = inside * np.exp(-(((x - 0.5) / 0.28) ** 2))
        parts = [middle * ((y > start) & (y < end) & (start < 0.9)) for start, end in spans]
    else:
        parts = [inside * np.exp(-((np.hypot(x - 0.5, y - 0.5) / 0.45) ** 2))]
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab).reshape(-1, 3)
    weights = np.stack([_foreground(lab, part.ravel(), ~inside.ravel()) for part in parts])
    weights *= np.sqrt(width * height)  # a nearer look tells more
    if not (used := weights.any(axis=0)).any():
        return None
    names, weights = _named(bgr.reshape(1, -1, 3)[:, used], glossy=not person)[0], weights[:, used]
    amounts = np.stack([np.bincount(names, each, len(NAMES)) for each in weights])
    return Colouring(amounts, weights @ _nearness(lab[used]))


def in_words(looks: Sequence[Colouring]) -> str | None:
    """Such as `red`; or for a person `blue, black`, from the top down."""
    parts = _summed([look.names for look in looks])
    chosen, vivid = [], 1.6 if len(parts) > 1 else 3.0
    for shares in parts[parts.any(axis=1)]:
        # Windows, tyres and shadows are black or grey on anything.
        weighed = shares * np.array([0.7, 0.8, 1.5, *[vivid] * (len(NAMES) - 3)])
        first, second = np.argsort(-weighed)[:2]
        chosen.append(NAMES[first])
        if len(parts) == 1 and second > _GREY and shares[second] > _SECOND_COLOUR:
            chosen.append(NAMES[second])
    return ", ".join(dict.fromkeys(chosen)) or None


def signature_of(looks: Sequence[Colouring]) -> bytes:
    """The roots of the swatches' shares, so that the cosine of two is their overlap."""
    shares = _summed([look.swatches for look in looks])
    return np.round(255 * np.sqrt(shares)).astype(np.uint8).tobytes()


def _summed(looks: Sequence[Floats]) -> Floats:
    """Those with as many parts as the last, since an object's label may be corrected."""
    return _shares(np.sum([each for each in looks if each.shape == looks[-1].shape], axis=0))


def _shares(amounts: Floats) -> Floats:
    return np.asarray(amounts / np.maximum(amounts.sum(axis=-1, keepdims=True), 1e-20), np.float32)


def _foreground(lab: Floats, part: Floats, around: Pixels) -> Floats:
    """Weights for the part's pixels, which are low for colours that are as common around it."""
    cells = ((lab + np.array([0, 135, 135])) / 10).astype(int) @ np.array([1, 11, 308])
    own, other = (np.bincount(cells, _shares(each))[cells] for each in (part, around))
    return _shares(part * (own / (own + other + 1e-9)) ** 2)


def _named(bgr: Floats, *, glossy: bool) -> Pixels:
    """Each pixel's place in `NAMES`."""
    hue, saturation, value = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV))
    by_hue = np.array([*_HUES.values(), _RED])[np.searchsorted([*_HUES], hue)]
    # What is in the shade is lit by the sky, and so is a little blue. Paint mirrors it too.
    vivid = np.where(by_hue == _BLUE, 0.44 if glossy else 0.28, 0.2)
    dark = (value < 0.25) & (saturation * value < 0.14) & (hue < 315)
    plain = (saturation < vivid) | (saturation * value < 0.4 * vivid)
    dull = ((by_hue == _ORANGE) & (value < 0.55)) | ((by_hue == _YELLOW) & (value < 0.33))
    rules = {
        _BLACK: (plain & (value < (0.38 if glossy else 0.3))) | dark,
        _WHITE: plain & (value > 0.68),
        _GREY: plain,
        _BROWN: dull | ((hue > 6) & (hue < 43) & (saturation < 0.5)),
        _PINK: (by_hue == _RED) & (saturation < 0.42) & (value > 0.65) & (not glossy),
        _RED: (by_hue == _PINK) & ((value < 0.5) | glossy) & (hue > 325),
    }
    return np.select([*rules.values()], [*rules], by_hue)


def _nearness(lab: Floats) -> Floats:
    """(pixels, swatches), of which each row sums to 1."""
    chroma = np.hypot(lab[:, 1], lab[:, 2])[:, None]
    points = np.hstack([lab[:, :1], lab[:, 1:] * (28 * np.tanh(chroma / 16) / (chroma + 1e-3))])
    distances = (points**2).sum(1)[:, None] - 2 * points @ _SWATCHES.T + (_SWATCHES**2).sum(1)
    return _shares(np.exp(distances / np.float32(-2 * _SPREAD**2)))
