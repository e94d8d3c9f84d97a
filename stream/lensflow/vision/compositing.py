"""Blending pictures in 8 bits, and only where they have to be blended."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture, shrunk
from lensflow.core.transform import Floats
from lensflow.vision.upscale_tiles import Region

Colour: TypeAlias = tuple[int, int, int]  # BGR

_BAND_BYTES = 1 << 18  # blended at once, so that the steps between stay in the processor's cache


@dataclass(frozen=True, slots=True)
class Cutout:
    """A subject's opacity in one region of a picture. Elsewhere it is clear."""

    region: Region
    alpha: Pixels
    # Gives the subject's colour less the background's, on a coarse grid over the region, in the
    # three channels of the picture's own arrays.
    contrast: Callable[[], Floats] | None = None

    def paste(self, picture: Picture, onto: Sequence[Pixels], *, defringe: bool = True) -> None:
        """Lay the subject, from the picture that it was cut from, over arrays like that one's."""
        parts, alpha = parts_of(picture.arrays(), self.region), self.alpha
        if defringe:
            parts = self.without_fringe(parts, alpha)
        for part, target in zip(parts, parts_of(onto, self.region), strict=True):
            alpha = shrunk(alpha, (part.shape[1], len(part)))
            blend(target, part, alpha, target)

    def without_fringe(self, parts: Sequence[Pixels], alpha: Pixels) -> list[Pixels]:
        """The region's arrays, with the old background's colour taken out of half-clear pixels.

        Such a pixel is `subject - (1 - alpha) * contrast`.
        """
        if self.contrast is None:
            return list(parts)
        clear, cleaned = cv2.bitwise_not(alpha), []
        for part, contrast in zip(parts, channels_for(parts, self.contrast()), strict=True):
            size = part.shape[1], len(part)
            share = _for_each_channel(shrunk(clear, size), part)
            # Enlarging and multiplying are quickest in bytes, which have no sign.
            up, down = (
                cv2.multiply(cv2.resize(each.astype(np.uint8), size), share, scale=1 / 255)
                for each in (contrast.clip(0, 255), (-contrast).clip(0, 255))
            )
            cleaned.append(cv2.subtract(cv2.add(part, up, up), down, up))
        return cleaned


def parts_of(arrays: Sequence[Pixels], region: Region) -> list[Pixels]:
    """Views of a region of a picture's arrays, of which the first has the picture's size."""
    return [each[_scaled(region, arrays[0].shape[1::-1], each.shape[1::-1])] for each in arrays]


def sampled(picture: Picture, size: Size, region: Region | None = None) -> Pixels:
    """BGR at a small size, from a few of the pixels. Unlike an average, they keep their spread."""
    parts = parts_of(picture.arrays(), region) if region else picture.arrays()
    return picture.bgr_of(cv2.merge([cv2.resize(each, size) for each in parts]))


def channels_for(arrays: Sequence[Pixels], channels: Pixels) -> Sequence[Pixels]:
    """Three channels, divided as they are among these arrays of a picture."""
    return cv2.split(channels) if len(arrays) > 1 else [channels]


def enlarged_like(arrays: Sequence[Pixels], channels: Pixels) -> list[Pixels]:
    """Three channels as new arrays, of the sizes of these arrays of a picture."""
    pairs = zip(channels_for(arrays, channels), arrays, strict=True)
    return [cv2.resize(small, large.shape[1::-1]) for small, large in pairs]


def blend(under: Pixels, over: Pixels, alpha: Pixels, out: Pixels | None = None) -> Pixels:
    out = np.empty_like(under, order="C") if out is None else out
    rows = max(_BAND_BYTES // over[0].size, 1)
    for top in range(0, len(over), rows):
        band = slice(top, top + rows)
        share = _for_each_channel(alpha[band], over)
        shown, rest = cv2.multiply(over[band], share, scale=1 / 255), cv2.bitwise_not(share)
        cv2.add(shown, cv2.multiply(under[band], rest, rest, 1 / 255), out[band])
    return out


def _for_each_channel(alpha: Pixels, picture: Pixels) -> Pixels:
    return alpha if picture.ndim == 2 else cv2.cvtColor(alpha, cv2.COLOR_GRAY2BGR)


def plain(size: Size, colour: Colour) -> Pixels:
    row = np.full((1, size[0], 3), colour, np.uint8)
    return row.repeat(size[1], 0)


def whole_alpha(cutouts: Iterable[Cutout], frame: Size, size: Size | None = None) -> Pixels:
    """The opacity of them all over a whole frame, at that frame's size or at a smaller."""
    size = size or frame
    whole = np.zeros(size[::-1], np.uint8)
    for cutout in cutouts:
        part = whole[_scaled(cutout.region, frame, size)]
        cv2.add(part, cv2.resize(cutout.alpha, part.shape[::-1]), part)
    return whole


def _scaled(region: Region, frame: Sequence[int], size: Sequence[int]) -> Region:
    """What holds a region of the frame, where that frame has another size."""
    rows, columns = (
        slice(part.start * small // large, -(-part.stop * small // large))
        for part, small, large in zip(region, size[::-1], frame[::-1], strict=True)
    )
    return rows, columns
