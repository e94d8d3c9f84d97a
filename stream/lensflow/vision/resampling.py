"""The parts of upscaling that need no network."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lensflow.core.frame import Pixels, Size

_BLEED = 9, 9
_BAND = 256  # rows at a time, to bound the memory


def bicubic(picture: Pixels, scale: int) -> Pixels:
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)


def resampled(picture: Pixels, size: Size) -> Pixels:
    """Resize by bicubic interpolation, unless that would skip pixels."""
    method = cv2.INTER_AREA if size[1] < 0.7 * len(picture) else cv2.INTER_CUBIC
    return cv2.resize(picture, size, interpolation=method)


def with_depth(large: Pixels, deep: Pixels) -> Pixels:
    """A 16-bit enlargement of `deep`, with the detail of `large`, which is the same in 8 bits.

    Differences of a level or two are only rounding, and would put bands into smooth areas.
    """
    result = resampled(deep, (large.shape[1], large.shape[0]))
    for top in range(0, len(result), _BAND):
        band = result[top : top + _BAND]
        detail = large[top : top + _BAND].astype(np.float32) * 257 - band
        weight = (np.abs(detail).max(axis=2, keepdims=True) / 257 - 2).clip(0, 2) / 2
        band[:] = (band + detail * weight).round()
    return result


def pixel_shuffle(cells: Pixels) -> Pixels:
    """Rearrange (h, w, n * n) cells into one (h * n, w * n, 1) picture.

    A cell's row moves as one number.
    """
    height, width, side = *cells.shape[:2], math.isqrt(cells.shape[2])
    rows = np.ascontiguousarray(cells.view(f"u{side}").swapaxes(1, 2))
    return rows.view(np.uint8).reshape(height * side, width * side, 1)


def merge_chroma(luma: Pixels, small: Pixels) -> Pixels:
    """Make BGR from a large luma plane and the small picture's chroma."""
    planes = cv2.split(cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb))
    chroma = (bicubic(plane, len(luma) // len(small)) for plane in planes[1:])
    merged = cv2.merge([luma, *chroma])
    return cv2.cvtColor(merged, cv2.COLOR_YCrCb2BGR, merged)


def bleed_colours(picture: Pixels, alpha: Pixels) -> Pixels:
    """Spread the visible colours a little under the transparent pixels.

    Those are often black, and would otherwise give the enlarged edge a dark fringe.
    """
    visible = (alpha > 0).view(np.uint8)
    if visible.all():
        return picture
    near = cv2.boxFilter(visible, cv2.CV_16U, _BLEED, normalize=False)
    sums = cv2.boxFilter(picture * visible[..., None], cv2.CV_16U, _BLEED, normalize=False)
    edge, spread = (near > 0) & (visible == 0), picture.copy()
    spread[edge] = sums[edge] // near[edge][:, None]
    return spread
