"""The steps that keep a subject, and change all the rest."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import cv2

from lensflow.core.frame import Frame, Pixels
from lensflow.core.result import Result
from lensflow.core.step import Declaration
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
from lensflow.vision.compositing import Cutout, plain, whole_alpha
from lensflow.vision.matting import Refiner

_GREEN_SCREEN = 64, 177, 0


class _BackgroundEffect(Effect):
    """An effect on all but the subject. With none in view, that is the whole frame."""

    provides = ("backdrop",)
    stateful = True

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__(classes)
        self._refiner = Refiner()

    def _change(self, result: Result) -> Frame:
        frame, cutouts = result.frame, self._cutouts(result, self._refiner)
        picture = self._background(frame, cutouts)
        for cutout in cutouts:
            cutout.paste(frame.bgr, picture)
        return frame.showing(picture, frame.metadata.in_colour())

    @abstractmethod
    def _background(self, frame: Frame, subject: Sequence[Cutout]) -> Pixels:
        """A new picture of the frame's size."""


class ShowOnly(_BackgroundEffect):
    """Shows the chosen classes on a plain colour."""

    def __init__(
        self, *, classes: EffectClasses, colour: Annotated[Colour, EFFECT_COLOUR] = (0, 0, 0)
    ) -> None:
        super().__init__(classes)
        self._colour = colour

    def _background(self, frame: Frame, subject: Sequence[Cutout]) -> Pixels:
        return plain(frame.size, self._colour)


class BlurBackground(_BackgroundEffect):
    """Blurs all but the chosen classes: the person, or without `segment-person` the head."""

    def __init__(self, *, classes: EffectClasses = (), strength: Strength = 0.4) -> None:
        super().__init__(classes)
        self._strength = strength

    def _background(self, frame: Frame, subject: Sequence[Cutout]) -> Pixels:
        return blurred(frame.bgr, subject, self._strength)


class ReplaceBackground(_BackgroundEffect):
    """Puts the chosen classes before a picture, a video or a colour, or before nothing."""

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

    def _background(self, frame: Frame, subject: Sequence[Cutout]) -> Pixels:
        if self._backdrop:
            return self._backdrop.at(frame.media_time, frame.size).copy()
        return plain(frame.size, self._colour)

    def _change(self, result: Result) -> Frame:
        if not self._transparent:
            return super()._change(result)
        frame, cutouts = result.frame, self._cutouts(result, self._refiner)
        alpha, picture = whole_alpha(cutouts, frame.size), self._canvas(frame)
        for cutout in cutouts:
            cutout.clear_fringe(picture, alpha)
        if frame.metadata.alpha is not None:
            alpha = cv2.multiply(alpha, frame.metadata.alpha, scale=1 / 255)
        # Or the room would still be in the file, for any program that ignores its alpha.
        wiped = cv2.copyTo(picture, alpha)
        return frame.showing(wiped, replace(frame.metadata, alpha=alpha))
