"""Pairs of small and large patches of luma, cut from any folder of sharp pictures."""

from __future__ import annotations

from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscaler_drawings import drawing

Plane = NDArray[np.float32]

PATCH = 40  # at the small size
# Reducing a picture first hides its own compression and blur.
_LONG_SIDES = (1500, 900, 540)
_STRIDE = 8
_DRAWINGS = 0.5  # for each picture


class Patches:
    def __init__(self, folder: Path, scale: int, compressed: bool, seed: int) -> None:
        self._scale = scale
        random = np.random.default_rng(seed)
        self._pairs: list[tuple[Plane, Plane]] = []
        places, weights = [], []
        for path in sorted(folder.iterdir()):
            with Image.open(path) as picture:
                versions = _versions(picture, scale)
                if random.random() < _DRAWINGS:
                    versions += _versions(drawing(picture, random), scale)[-1:]
            for large in versions:
                small = _resized(large, len(large.T) // scale, len(large) // scale)
                texture = _texture(small, large)
                rows, columns = np.indices(texture.shape).reshape(2, -1) * _STRIDE
                places.append(np.stack([np.full_like(rows, len(self._pairs)), rows, columns], 1))
                weights.append(texture.ravel() / texture.size**0.5)
                self._pairs.append((_as_filmed(small, random) if compressed else small, large))
        self._places = np.concatenate(places)
        self._running_weight = np.concatenate(weights).astype(np.float64).cumsum()

    def sample(self, random: np.random.Generator) -> tuple[Plane, Plane]:
        """A small patch and its original, more often from where bicubic does badly."""
        chosen = self._running_weight.searchsorted(random.random() * self._running_weight[-1])
        index, top, left = self._places[chosen] + (0, *random.integers(_STRIDE, size=2))
        turns, mirrored, sign = random.integers(4), random.random() < 0.5, random.choice((-1, 1))

        def cut(plane: Plane, by: int) -> Plane:
            patch = plane[top * by : (top + PATCH) * by, left * by : (left + PATCH) * by]
            return np.rot90(patch.T if mirrored else patch, turns) * np.float32(sign)

        small, large = self._pairs[index]
        rounding = random.standard_normal((PATCH, PATCH), np.float32) * 0.2
        return cut(small, 1) + rounding, cut(large, self._scale)


def _resized(plane: Plane, width: int, height: int) -> Plane:
    resized = Image.fromarray(plane).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(resized).clip(0, 255)


def _versions(picture: Image.Image, scale: int) -> list[Plane]:
    """The picture's luma at a few sizes, each a whole number of small pixels."""
    luma = picture.convert("RGB").convert("F")
    shares = {min(side / max(luma.size), 1) for side in _LONG_SIDES} | (
        {0.7} if max(luma.size) < _LONG_SIDES[1] else set()
    )
    versions = []
    for share in sorted(shares):
        width, height = (round(side * share) // (2 * scale) * 2 * scale for side in luma.size)
        if min(width, height) > (PATCH + _STRIDE) * scale:
            reduced = luma.resize((width, height), Image.Resampling.LANCZOS)
            versions.append(np.asarray(reduced).clip(0, 255))
    return versions


def _texture(small: Plane, large: Plane) -> Plane:
    """Bicubic's error in each patch, on a grid; capped, so that foliage does not take over."""
    error = cv2.absdiff(cv2.resize(small, large.shape[::-1], interpolation=cv2.INTER_CUBIC), large)
    error = cv2.resize(error, small.shape[::-1], interpolation=cv2.INTER_AREA)
    mean = cv2.blur(error, (PATCH, PATCH), anchor=(0, 0))
    last = PATCH + _STRIDE - 1
    return mean[:-last:_STRIDE, :-last:_STRIDE].clip(0, 6)


def _as_filmed(small: Plane, random: np.random.Generator) -> Plane:
    """With a sensor's noise, and through H.264 or JPEG."""
    noisy = small + random.standard_normal(small.shape, np.float32) * random.uniform(0, 3)
    grey = noisy.round().clip(0, 255).astype(np.uint8)
    if random.random() < 0.3:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(50, 92)))
        return cv2.imdecode(cv2.imencode(".jpg", grey, quality)[1], 0).astype(np.float32)
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = grey.shape
    encoder.pix_fmt = "yuv420p"
    encoder.options = {"qp": str(random.integers(22, 37)), "preset": "veryfast", "threads": "1"}
    frame = av.VideoFrame.from_ndarray(grey, "gray").reformat(format="yuv420p")
    decoder = av.CodecContext.create("h264", "r")
    packets = [*encoder.encode(frame), *encoder.encode(None), None]
    (decoded,) = (picture for packet in packets for picture in decoder.decode(packet))
    return decoded.to_ndarray(format="gray").astype(np.float32)
