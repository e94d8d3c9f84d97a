"""The steps `recolour` and `smooth-skin`."""

from __future__ import annotations

from typing import Annotated

from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.steps.effects.effect import Effect
from lensflow.steps.options import EFFECT_COLOUR, Colour, EffectClasses, Strength
from lensflow.vision.compositing import parts_of, sampled
from lensflow.vision.matting import soft_cutout
from lensflow.vision.retouching import SAMPLES, Lighting, dye, dye_for, smooth_skin


class Recolour(Effect):
    """Gives the chosen classes a colour, and keeps their light and shade."""

    def __init__(
        self,
        *,
        classes: EffectClasses,
        colour: Annotated[Colour, EFFECT_COLOUR],
        strength: Strength = 0.75,
    ) -> None:
        super().__init__(classes)
        self._colour, self._strength = colour, strength

    def _change(self, result: Result) -> Frame:
        frame, picture = result.frame, result.frame.picture
        cutouts, lighting = self._cutouts(result, soft_cutout), Lighting.of(picture)
        arrays = [each if self._in_place else each.copy() for each in picture.arrays()]
        for cutout in cutouts:
            samples = sampled(picture, SAMPLES, cutout.region)
            tones = dye_for(samples, cutout.alpha, self._colour, self._strength, lighting)
            if tones is not None:
                dye(picture, parts_of(arrays, cutout.region), cutout.alpha, tones)
        return frame.showing(picture.of_arrays(arrays), frame.metadata.in_colour())


class SmoothSkin(Effect):
    """Evens out the skin, and keeps its pores and the edges of the features."""

    def __init__(
        self, *, classes: EffectClasses = ("skin", "nose", "neck"), strength: Strength = 0.7
    ) -> None:
        super().__init__(classes)
        self._strength = strength

    def _change(self, result: Result) -> Frame:
        frame, cutouts = result.frame, self._cutouts(result, soft_cutout)
        picture = self._canvas(frame)
        for cutout in cutouts:
            smooth_skin(picture[cutout.region], cutout.alpha, self._strength)
        return frame.showing(picture)
