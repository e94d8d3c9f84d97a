"""What night, weather and a cheap surveillance camera do to a picture."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from detector_pictures import Pixels

Floats = NDArray[np.float32]

CONDITIONS = {"day": 0.46, "infrared": 0.28, "dusk": 0.16, "fog": 0.1}  # and each one's share

_NOISE = np.random.default_rng(0).standard_normal((640, 640, 3), np.float32)


def in_condition(pixels: Pixels, condition: str, random: Generator) -> Pixels:
    size = pixels.shape[1::-1]
    picture = pixels.astype(np.float32)
    grey = cv2.transform(picture, random.dirichlet((2, 3, 3))[None])[..., None]
    if condition == "infrared":  # grey and flat, and lit from the camera
        picture = grey * smooth_field(size, 0.3, random)
        picture *= min(random.uniform(35, 110) / (picture.mean() + 1), 1.2)
        picture += smooth_field(size, 0.25, random) * random.uniform(0, 55)
    else:
        picture = grey + (picture - grey) * random.uniform(0.3, 1.4)
        picture *= np.exp(random.normal(0, 0.07, 3)).astype(np.float32)
    if condition == "dusk":
        picture *= smooth_field(size, 0.35, random) * random.uniform(0.16, 0.55)
        picture += random.uniform(0, 22) + random.normal(0, 3, 3).astype(np.float32)
    elif condition == "fog":
        haze = (smooth_field(size, 0.25, random) * random.uniform(0.25, 0.6)).clip(0, 0.75)
        picture += (random.uniform(110, 215) - picture) * haze
    elif condition == "day":
        picture = picture * np.exp(random.normal(0, 0.22)) + random.normal(0, 12)
    if random.random() < (0.45 if condition == "infrared" else 0.1):
        picture = np.minimum(picture + _streaks(size, random), random.uniform(215, 255))
    if condition != "day" and random.random() < 0.3:
        picture += _glare(size, random)
    if condition != "day" and random.random() < 0.15:
        picture += _flame(size, random)
    return _recorded(picture, 0.3 if condition == "day" else 0.6, random)


def smooth_field(size: tuple[int, int], spread: float, random: Generator) -> Floats:
    """(height, width, 1) gains around 1."""
    gains = np.exp(random.standard_normal((3, 3), np.float32) * spread)
    return cv2.resize(gains, size, interpolation=cv2.INTER_CUBIC)[..., None]


def _streaks(size: tuple[int, int], random: Generator) -> Floats:
    """Rain, snow or insects, lit from near by. The nearest are wide, and hide what is behind."""
    layer, heading = np.zeros(size[::-1], np.uint8), random.uniform(0, np.pi)
    stretch, scatter = np.exp(random.uniform(0.3, 2.8)), random.uniform(0.1, 0.9)
    for _ in range(int(np.exp(random.uniform(1, 3.8)))):
        start, angle = random.uniform(0, size), heading + random.normal(0, scatter)
        width = min(int(1 + random.exponential(1.7)), 14)
        length = stretch * random.uniform(0.5, 1.5) * (width + 1)
        end = start + length * np.array([np.cos(angle), np.sin(angle)])
        light = 10 + random.exponential(35 + 14 * width)
        cv2.line(layer, *np.int32([start, end]).tolist(), light, width)
    return cv2.GaussianBlur(layer, (0, 0), random.uniform(0.5, 1.3))[..., None]


def _glare(size: tuple[int, int], random: Generator) -> Floats:
    radii = random.uniform(3, 18) * np.exp(random.normal(0, 0.3, 2))
    x, y = (
        np.float32((np.arange(length) - random.uniform(0, length)) / radius) ** 2
        for length, radius in zip(size, radii, strict=True)
    )
    return (random.uniform(60, 400) / (1 + x + y[:, None]) ** 1.5)[..., None]


def _flame(size: tuple[int, int], random: Generator) -> Floats:
    """A fire, or a lit patch of wall: ragged, upright, burnt out, and with a halo."""
    layer, height = np.zeros(size[::-1], np.float32), np.exp(random.uniform(2.7, 4.3))
    along = np.linspace(0, 1, 7)
    widths = height * random.uniform(0.15, 0.5) * along**0.7 * random.uniform(0.5, 1.2, (2, 7))
    sway = random.normal(0, 0.05 * height, 7)
    xs = np.concatenate([sway - widths[0], (sway + widths[1])[::-1]])
    outline = np.stack([xs, np.concatenate([along, along[::-1]]) * height], 1)
    cv2.fillPoly(layer, [np.int32(outline + random.uniform(0, size) - (0, height / 2))], 1)
    halo = cv2.blur(layer, (int(height),) * 2) * random.uniform(0, 250)
    return (cv2.GaussianBlur(layer, (0, 0), 1.2) * random.uniform(120, 300) + halo)[..., None]


def _recorded(picture: Floats, chance: float, random: Generator) -> Pixels:
    """Noise, then the blur that a camera hides it with, then compression: each by that chance."""
    height, width, channels = picture.shape
    if random.random() < chance:
        y, x = random.integers(len(_NOISE) - max(height, width), size=2)
        picture += _NOISE[y : y + height, x : x + width, :channels] * random.uniform(1, 7)
    pixels = picture.clip(0, 255).astype(np.uint8)
    if random.random() < chance:
        across, down = random.uniform(0.35, 0.9) * np.exp(random.normal(0, 0.2, 2))
        pixels = cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=down)
    quality = int(random.uniform(35, 90)) if random.random() < chance else 95
    jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
