"""What a webcam does to a picture."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from parser_props import Pixels


def spoil(picture: Pixels, random: Generator) -> Pixels:
    """Coloured, dim and uneven light, a small face's blur, movement, noise and compression."""
    size = picture.shape[:2]
    if random.random() < 0.3:
        light = np.exp(random.standard_normal((3, 3), np.float32) * 0.3)
        light = cv2.cvtColor(cv2.resize(light, size), cv2.COLOR_GRAY2RGB)
        picture = cv2.multiply(picture, light, dtype=cv2.CV_8U)
    if random.random() < 0.8:
        level = (np.arange(256)[:, None] / 255) ** np.exp(random.normal(0, 0.22))
        harsh = random.random() < 0.15
        gain = random.normal(-0.5 if harsh else -0.03, 0.2) + random.normal(0, 0.06 + harsh / 8, 3)
        curve = np.clip(255 * level * np.exp(gain) + random.normal(0, 10), 0, 255)
        picture = cv2.LUT(picture, curve.astype(np.uint8)[None])
    if random.random() < 0.3:
        grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        colour = random.uniform(0, 1.4)
        picture = cv2.addWeighted(picture, colour, grey, 1 - colour, 0)
    if random.random() < 0.08:
        streak = np.zeros((11, 11), np.float32)
        x, y = random.integers(11, size=2).tolist()
        cv2.line(streak, (x, y), (10 - x, 10 - y), 1)
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    if random.random() < 0.3:
        small = int(random.uniform(56, 0.86 * size[0]))
        picture = cv2.resize(picture, (small, small), interpolation=cv2.INTER_AREA)
    if random.random() < 0.25:
        noise = random.standard_normal(picture.shape, np.float32) * random.uniform(2, 10)
        picture = cv2.add(picture, noise, dtype=cv2.CV_8U)
    if random.random() < 0.3:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(30, 90)))
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
    return cv2.resize(picture, size)
