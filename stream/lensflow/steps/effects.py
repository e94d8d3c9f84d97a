"""Steps that change the picture by its mask."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import cv2

from lensflow.core.compute import compute
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.steps.options import (
    EFFECT_COLOUR,
    Colour,
    EffectClasses,
    Strength,
)
from lensflow.vision import effects
from lensflow.vision.preprocess import paste_back
from lensflow.vision.tiles import Region

_FACE = ("skin", "l_brow", "r_brow", "l_eye", "r_eye", "eye_g", "nose", "mouth", "u_lip", "l_lip")
_HEAD = (*_FACE, "l_ear", "r_ear", "ear_r", "hair", "hat")
_GROUPS = {
    "lips": ("u_lip", "l_lip"),
    "eyes": ("l_eye", "r_eye"),
    "brows": ("l_brow", "r_brow"),
    "ears": ("l_ear", "r_ear"),
    "face": _FACE,
    "head": _HEAD,
    "person": (*_HEAD, "neck", "neck_l", "cloth"),
}


def _classes_and_groups(classes: Sequence[str]) -> dict[str, tuple[str, ...]]:
    single: dict[str, tuple[str, ...]] = {name: (name,) for name in classes[1:]}
    return {name: parts for name, parts in _GROUPS.items() if {*parts} <= single.keys()} | single


class Effect(Step):
    """Changes the picture by a mask or a matte. Later steps and all outputs see the change."""

    requires = ("mask",)

    def __init__(self, classes: Sequence[str]) -> None:
        self._wanted = classes
        self._mattes: list[str] = []
        self._numbers: dict[tuple[str, ...], list[int]] = {}  # by their mask's classes

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        """Each name is a matte's, or else a class or group of the latest mask that has it."""
        mattes = {name.lower(): name for name in upstream.mattes}
        known = {
            name.lower(): (classes, parts)
            for classes in upstream.masks
            for name, parts in _classes_and_groups(classes).items()
        }
        for name in self._wanted:
            if name.lower() in mattes:
                self._mattes.append(mattes[name.lower()])
            elif name.lower() in known:
                classes, parts = known[name.lower()]
                self._numbers.setdefault(classes, []).extend(map(classes.index, parts))
            else:
                remedy = suggest(name, [*mattes, *known])
                raise ConfigError(f"'{self.name}' cannot use the class '{name}'. {remedy}")
        return super().connect(upstream)

    async def process(self, result: Result) -> Result:
        frame = result.frame
        picture = await compute(lambda: self._change(frame.bgr, self._parts(result)))
        return replace(result, frame=frame._showing(picture, frame._metadata.in_colour()))

    def _parts(self, result: Result) -> Iterator[tuple[Region, Pixels]]:
        frame, latest = result.frame, {mask.classes: mask for mask in result.masks}
        for classes, numbers in self._numbers.items():
            if classes in latest:
                yield from effects.mattes(frame.bgr, latest[classes]._patches, numbers)
        for matte in filter(None, map(result.mattes.get, self._mattes)):
            yield from paste_back(matte._layer, matte._transform, frame.size, blend=True)

    @abstractmethod
    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels: ...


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

    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels:
        changed = picture.copy()
        for region, matte in mattes:  # each face has its own light
            recoloured = effects.recoloured(picture[region], matte, self._colour)
            share = cv2.convertScaleAbs(matte, alpha=self._strength)
            changed[region] = effects.blend(changed[region], recoloured, share)
        return changed


class ShowOnly(Effect):
    """Shows the chosen classes on a plain colour."""

    def __init__(
        self, *, classes: EffectClasses, colour: Annotated[Colour, EFFECT_COLOUR] = (0, 0, 0)
    ) -> None:
        super().__init__(classes)
        self._colour = colour

    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels:
        matte = effects.union(mattes, picture.shape)
        return effects.blend(effects.plain(picture, self._colour), picture, matte)


class BlurBackground(Effect):
    """Blurs everything but the chosen classes."""

    def __init__(self, *, classes: EffectClasses = ("head",), strength: Strength = 0.4) -> None:
        super().__init__(classes)
        self._strength = strength

    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels:
        matte = effects.union(mattes, picture.shape)
        return effects.blend(effects.blurred(picture, matte, self._strength), picture, matte)
