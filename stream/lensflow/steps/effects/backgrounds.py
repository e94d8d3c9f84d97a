"""The steps that keep a subject, and change all the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels
from lensflow.core.picture import Picture
from lensflow.core.result import Result
from lensflow.core.step import Declaration
from lensflow.core.transform import Floats, Transform
from lensflow.schema.options import Option
from lensflow.sources.files.backdrop import Backdrop
from lensflow.steps.effects.effect import Effect
from lensflow.steps.options import (
    EFFECT_COLOUR,
    TRANSPARENT,
    Background,
    Colour,
    EffectClasses,
    Strength,
)
from lensflow.vision.blur import blurred
from lensflow.vision.compositing import Cutout, enlarged_like, parts_of, plain, whole_alpha
from lensflow.vision.matting import cutout_of, fine_cutout, rough_cutout

_GREEN_SCREEN = 64, 177, 0


class _NewBackground(Effect):
    """Replaces all but the subject. With none in view, that is the whole frame."""

    provides = ("backdrop",)
    _colour: Colour

    def _change(self, result: Result) -> Frame:
        frame, cutouts = result.frame, self._subject(result)
        arrays = self._background(frame)
        for cutout in cutouts:
            cutout.paste(frame.picture, arrays)
        return frame.showing(frame.picture.of_arrays(arrays), frame.metadata.in_colour())

    def _subject(self, result: Result) -> list[Cutout]:
        waits = result.frame.is_still or result.frame.is_video_file
        return self._cutouts(result, fine_cutout if waits else cutout_of)

    def _background(self, frame: Frame) -> list[Pixels]:
        """New arrays, like those of the frame's picture."""
        colour = frame.picture.levels_of(plain((1, 1), self._colour))
        return enlarged_like(frame.picture.arrays(), colour)


class ShowOnly(_NewBackground):
    """Shows the chosen classes on a plain colour."""

    def __init__(
        self, *, classes: EffectClasses, colour: Annotated[Colour, EFFECT_COLOUR] = (0, 0, 0)
    ) -> None:
        super().__init__(classes)
        self._colour = colour


class BlurBackground(Effect):
    """Blurs all but the chosen classes: the person, or without `segment-person` the head."""

    provides = ("backdrop",)
    stateful = True

    def __init__(self, *, classes: EffectClasses = (), strength: Strength = 0.4) -> None:
        super().__init__(classes)
        self._strength = strength
        self._last: tuple[Floats, Floats, Cutout | None] | None = None

    def _change(self, result: Result) -> Frame:
        frame, picture = result.frame, result.frame.picture
        cutouts = self._cutouts(result, fine_cutout if frame.is_still else self._cut)
        arrays = blurred(picture, cutouts, self._strength)
        for cutout in cutouts:
            cutout.paste(picture, arrays, defringe=False)
        return frame.showing(picture.of_arrays(arrays), frame.metadata.in_colour())

    def _cut(self, picture: Picture, logits: Floats, transform: Transform) -> Cutout | None:
        """A step gives the same logits again for as long as their outline has not moved."""
        last = self._last
        if not (last and last[0] is logits and np.array_equal(last[1], transform.matrix)):
            last = self._last = logits, transform.matrix, rough_cutout(picture, logits, transform)
        return last[2]


class ReplaceBackground(_NewBackground):
    """Puts the chosen classes before a picture, a video or a colour, or before nothing."""

    stateful = True  # a video behind is read in order

    def __init__(
        self,
        *,
        background: Annotated[
            Background,
            Option("A picture, a video, a colour, or transparent.", "last", "WHAT", live=True),
        ] = _GREEN_SCREEN,
        classes: EffectClasses = ("person",),
    ) -> None:
        super().__init__(classes)
        self._transparent = background == TRANSPARENT
        self._colour = background if isinstance(background, tuple) else (0, 0, 0)
        self._backdrop = Backdrop(background) if isinstance(background, Path) else None

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        declared = super().declare(name, options)
        if options["background"] == TRANSPARENT:
            return Declaration(name, declared.requires, [*declared.provides, "transparency"])
        return declared

    async def close(self) -> None:
        if self._backdrop:
            self._backdrop.close()

    def _background(self, frame: Frame) -> list[Pixels]:
        if self._backdrop is None:
            return super()._background(frame)
        picture = frame.picture
        levels = picture.levels_of(self._backdrop.at(frame.media_time, frame.size))
        return enlarged_like(picture.arrays(), levels)

    def _change(self, result: Result) -> Frame:
        if not self._transparent:
            return super()._change(result)
        frame, cutouts = result.frame, self._subject(result)
        alpha = whole_alpha(cutouts, frame.size)
        arrays = [each.copy() for each in frame.picture.arrays()]
        for cutout in cutouts:  # whose edge may lie inside another
            parts = parts_of(arrays, cutout.region)
            cleaned = cutout.without_fringe(parts, alpha[cutout.region])
            for part, new in zip(parts, cleaned, strict=True):
                part[:] = new
        if frame.metadata.alpha is not None:
            alpha = cv2.multiply(alpha, frame.metadata.alpha, scale=1 / 255)
        # Or the room would still be in the file, for any program that ignores its alpha.
        wiped = cv2.copyTo(frame.picture.of_arrays(arrays).bgr(), alpha)
        return frame.showing(wiped, replace(frame.metadata, alpha=alpha))
