"""Labelled portraits, cut and spoilt as a webcam and a face detector would."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from parser_network import CLASSES, SIDE

Pixels = NDArray[np.uint8]

UNLABELLED = 255
MARGIN = 1.2  # the crop's side over the portrait's, as in the face-parsing recipe
LABEL_SIDE = SIDE // 2
_BACKGROUND, _CLOTH, _HAIR = 0, 16, 17
_RARE = (6, 9, 15, 18)  # glasses, earrings, necklace, hat

_MIRRORED = np.arange(256, dtype=np.uint8)
_MIRRORED[[2, 3, 4, 5, 7, 8]] = (3, 2, 5, 4, 8, 7)

# Past the portrait's edge the picture is a reflection. That makes believable wall, cloth and hair,
# and nonsense of anything else.
_REFLECTED = np.full(256, UNLABELLED, np.uint8)
_REFLECTED[[_BACKGROUND, _CLOTH, _HAIR]] = (_BACKGROUND, _CLOTH, _HAIR)


class Portraits:
    """A folder with `images/NAME.*` and one-channel `masks/NAME.png`, aligned as CelebA-HQ is."""

    def __init__(self, folder: Path) -> None:
        paths = sorted((folder / "images").iterdir())
        self.pictures = [_read(path, cv2.IMREAD_COLOR_RGB, cv2.INTER_AREA) for path in paths]
        masks = (folder / "masks" / f"{path.stem}.png" for path in paths)
        self.masks = [_read(path, cv2.IMREAD_GRAYSCALE, cv2.INTER_NEAREST_EXACT) for path in masks]
        counts = np.array([np.bincount(m.ravel(), minlength=CLASSES)[:CLASSES] for m in self.masks])
        chance = 1.0 + (counts[:, _RARE] > 100) @ np.array([2.0, 0.5, 1.5, 2.0])
        self._chance = chance / chance.sum()

    def plain(self, index: int) -> tuple[Pixels, Pixels]:
        """The crop that a perfect detector would give."""
        return self._cut(index, MARGIN, 0.0, np.zeros(2), cv2.BORDER_CONSTANT, (114, 114, 114))

    def sample(self, random: np.random.Generator) -> tuple[Pixels, Pixels]:
        """A (256, 256, 3) RGB crop and its (128, 128) labels."""
        index = int(random.choice(len(self.masks), p=self._chance))
        if random.random() < 0.08:  # unaligned, for use without a detector
            span, angle, shift = random.uniform(1, 2.4), random.normal(0, 14), 0.1
        else:
            span, angle, shift = MARGIN * np.exp(random.normal(0, 0.1)), random.normal(0, 7), 0.025
        border = cv2.BORDER_REFLECT if span < 1.5 and random.random() < 0.6 else cv2.BORDER_CONSTANT
        fill = (114, 114, 114) if random.random() < 0.5 else tuple(random.uniform(0, 255, 3))
        picture, labels = self._cut(index, span, angle, random.normal(0, shift, 2), border, fill)
        if random.random() < 0.5:
            picture, labels = picture[:, ::-1].copy(), _MIRRORED[labels[:, ::-1]]
        if random.random() < 0.15:
            self._cover(picture, labels, random)
        return _spoil(picture, random), labels

    def _cut(
        self,
        index: int,
        span: float,
        angle: float,
        shift: NDArray[np.float64],
        border: int,
        fill: tuple[float, ...],
    ) -> tuple[Pixels, Pixels]:
        def warp(source: Pixels, side: int, flags: int, edge: int, value: object) -> Pixels:
            centre = (len(source) - 1) / 2
            move = cv2.getRotationMatrix2D((centre, centre), angle, side / (len(source) * span))
            move[:, 2] += (side - 1) / 2 - centre + shift * side
            return cv2.warpAffine(source, move, (side, side), None, flags, edge, value)

        picture = warp(self.pictures[index], SIDE, cv2.INTER_LINEAR, border, fill)
        mask = self.masks[index]
        labels = warp(mask, LABEL_SIDE, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT, UNLABELLED)
        if border == cv2.BORDER_REFLECT:
            beyond = _REFLECTED[warp(mask, LABEL_SIDE, cv2.INTER_NEAREST, border, 0)]
            labels = np.where(labels == UNLABELLED, beyond, labels)
        return picture, labels

    def _cover(self, picture: Pixels, labels: Pixels, random: np.random.Generator) -> None:
        """Hide part of the crop behind an ellipse of another picture's corner."""
        other = self.pictures[int(random.integers(len(self.pictures)))]
        texture = cv2.resize(other[:64, :64], (SIDE, SIDE))
        shape = np.zeros((SIDE, SIDE), np.uint8)
        centre, axes = random.uniform(0.1, 0.9, 2) * SIDE, random.uniform(0.08, 0.4, 2) * SIDE
        cv2.ellipse(shape, (tuple(centre), tuple(axes), random.uniform(0, 180)), 1, -1)
        picture[shape > 0] = texture[shape > 0]
        labels[shape[::2, ::2] > 0] = _BACKGROUND


def _read(path: Path, mode: int, interpolation: int) -> Pixels:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), mode)
    if pixels is None:
        raise SystemExit(f"{path} is not a picture. Remove it from the data folder.")
    return cv2.resize(pixels, (512, 512), interpolation=interpolation)


def _spoil(picture: Pixels, random: np.random.Generator) -> Pixels:
    """Coloured and dim light, a small face's blur, sensor noise and compression."""
    if random.random() < 0.8:
        level = (np.arange(256)[:, None] / 255) ** np.exp(random.normal(0, 0.22))
        gain = np.exp(random.normal(-0.06, 0.2) + random.normal(0, 0.07, 3))
        curve = np.clip(255 * level * gain + random.normal(0, 10), 0, 255)
        picture = cv2.LUT(picture, curve.astype(np.uint8)[None])
    if random.random() < 0.3:
        grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        colour = random.uniform(0, 1.4)
        picture = cv2.addWeighted(picture, colour, grey, 1 - colour, 0)
    if random.random() < 0.3:
        small = int(random.uniform(56, 200))
        picture = cv2.resize(picture, (small, small), interpolation=cv2.INTER_AREA)
    if random.random() < 0.25:
        noise = random.standard_normal(picture.shape, np.float32) * random.uniform(2, 10)
        picture = np.clip(picture + noise, 0, 255).astype(np.uint8)
    if random.random() < 0.3:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(30, 90)))
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
    return cv2.resize(picture, (SIDE, SIDE))
