"""PaddleOCR's two networks: one finds lines of text, and the other reads a line."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from lensflow.core.frame import Pixels, Size
from lensflow.core.picture import Picture
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.manifest import ImageManifest
from lensflow.models.model import ImageModel
from lensflow.vision.text_lines import TextLine

_IS_TEXT = 0.2  # a pixel's probability
_GROWTH = 0.8  # the network marks a line's core: this times its area over its perimeter is left out
_MOST_LINES = 256  # in one look
_MOST_GAIN, _LEAST_MEDIAN = 4, 0.3  # of the brightness of a dark picture, from 0 to 1
_LEAST_SHARE = 0.25  # of a character's probability, that counts as the alphabet's


class TextDetector(ImageModel):
    """Finds lines of text that are up to 45 degrees from level."""

    job = "finding text"
    pipeline = "plates"

    def outputs(self) -> tuple[Output, ...]:
        return (Output(key=self.manifest.output(0), shape=(1, 1, self.size[1], self.size[0])),)

    def size_for(self, frame: Size) -> Size:
        """The smallest size that holds so many pixels, since the caller chooses the scale."""
        fitting = [(w, h) for w, h in self.listed_sizes if w >= frame[0] and h >= frame[1]]
        return min([self.size, *fitting], key=math.prod)

    def prepare_at(self, picture: Pixels, scale: float) -> tuple[list[Tensor], Transform]:
        """The picture at that scale, or smaller if it would not fit."""
        (height, width), (across, down) = picture.shape[:2], self.size
        scale = min(scale, across / width, down / height)
        w, h = max(int(width * scale), 1), max(int(height * scale), 1)
        way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        boxed = np.full((down, across, 3), self.manifest.input.pad, np.uint8)
        boxed[:h, :w] = _clearer(cv2.resize(picture, (w, h), interpolation=way))
        return [boxed[None]], Transform(np.array([[w / width, 0, 0], [0, h / height, 0]]))

    def decode(self, outputs: Sequence[Tensor], transform: Transform) -> list[TextLine]:
        """Lines in frame pixels, the largest first."""
        scores, lines = outputs[0][0, 0], []
        marked = (scores > _IS_TEXT).astype(np.uint8)
        outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:_MOST_LINES]:
            centre, (width, height), degrees = cv2.minAreaRect(outline)
            quarters = round(degrees / 90)
            width, height = (height + 1, width + 1) if quarters % 2 else (width + 1, height + 1)
            if width < 4 or height < 2:
                continue
            x, y, across, down = cv2.boundingRect(outline)
            inside = np.s_[y : y + down, x : x + across]
            more, angle = (
                _GROWTH * width * height / (width + height),
                math.radians(degrees - 90 * quarters),
            )
            line = TextLine(
                centre=complex(*transform.to_frame(np.add(centre, 0.5))),
                way=complex(math.cos(angle), math.sin(angle)),
                width=(width + more) / transform.scale,
                height=(height + more) / transform.scale,
                score=cv2.mean(scores[inside], marked[inside])[0],
            )
            lines.append(line)
        return lines


@dataclass(frozen=True, slots=True)
class Reading:
    """A line's text, with a probability for each character."""

    text: str
    scores: tuple[float, ...]


class TextReaderManifest(ImageManifest):
    # The characters of the classes that follow the blank. Later classes are not read.
    alphabet: Annotated[str, Field(min_length=1)]


class TextReader(ImageModel):
    """Reads one line, from a class for each step along it, as CTC gives them."""

    job = "reading text"
    pipeline = "plates"
    manifest_type = TextReaderManifest
    manifest: TextReaderManifest

    def outputs(self) -> tuple[Output, ...]:
        return (Output(key=self.manifest.output(0), shape=(1, None, None)),)

    def prepare_line(self, picture: Picture, line: TextLine, stretch: float = 1) -> list[Tensor]:
        """The line turned level, at its full contrast, and `stretch` times as wide as it is."""
        width, height = self.size
        own = min(max(round(stretch * height * line.width / line.height), 8), width)
        level = cv2.normalize(
            line.upright(picture, (own, height)), np.empty(0), 0, 255, cv2.NORM_MINMAX
        )
        padded = cv2.copyMakeBorder(
            level, 0, 0, 0, width - own, cv2.BORDER_CONSTANT, value=(128,) * 3
        )
        return [padded[None]]

    def decode(self, outputs: Sequence[Tensor], alike: Sequence[str] = ()) -> Reading:
        """Doubt between the characters of one of the groups that are `alike` counts as none."""
        alphabet = self.manifest.alphabet
        steps = outputs[0][0, :, : len(alphabet) + 1].copy()
        steps[:, 0] += outputs[0][0, :, -1]  # a space
        # A Cyrillic A, or one with an accent, leaves the Latin one little, but more than the rest.
        steps /= np.maximum(steps.sum(1, keepdims=True), _LEAST_SHARE)
        text, scores = "", []
        for best, run in groupby(steps, key=np.argmax):
            if best:
                text += (character := alphabet[best - 1])
                group = next((each for each in alike if character in each), character)
                classes = [n for n, each in enumerate(alphabet, 1) if each in group]
                scores.append(max(float(step[classes].sum()) for step in run))
        return Reading(text, tuple(scores))


def _clearer(picture: Pixels) -> Pixels:
    """Brightened and sharpened. The detector passes over dark or blurred text that can be read."""
    low, middle, high = np.percentile(picture[::4, ::4], (1, 50, 99.5))
    span = max(high - low, 255 / _MOST_GAIN)
    gamma = math.log(_LEAST_MEDIAN) / math.log(np.clip((middle - low) / span, 0.1, _LEAST_MEDIAN))
    levels = 255 * ((np.arange(256) - low) / span).clip(0, 1) ** gamma
    bright = cv2.LUT(picture, levels.astype(np.uint8))
    return cv2.addWeighted(bright, 2.5, cv2.GaussianBlur(bright, (0, 0), 1.5), -1.5, 0)
