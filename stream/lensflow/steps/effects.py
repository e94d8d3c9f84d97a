"""Steps that change the picture by its mask."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2

from lensflow.core.compute import compute
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Pixels
from lensflow.core.result import Result
from lensflow.core.stages import Step
from lensflow.steps.options import Colour, Labels, Score
from lensflow.vision import effects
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


class Effect(Step):
    """Later steps, and all outputs, see the changed picture."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._wanted = classes
        self._numbers: list[int] = []

    def follow(self, classes: Sequence[str]) -> None:
        """Told the classes of the step that segments before it."""
        if not classes:
            raise ConfigError(f"The step '{self.name}' needs a mask. Put 'parse-faces' before it.")
        known: dict[str, tuple[str, ...]] = {name: (name,) for name in classes[1:]}
        known = {name: parts for name, parts in _GROUPS.items() if {*parts} <= known.keys()} | known
        spellings = {name.lower(): parts for name, parts in known.items()}
        for name in self._wanted:
            if name.lower() not in spellings:
                raise ConfigError(
                    f"'{self.name}' cannot use the class '{name}'. {suggest(name, known)}"
                )
        self._numbers = [classes.index(p) for name in self._wanted for p in spellings[name.lower()]]

    async def process(self, result: Result) -> Result:
        def changed() -> Pixels:
            picture = result.frame.bgr
            return self._change(picture, effects.mattes(picture, result._patches, self._numbers))

        frame, picture = result.frame, await compute(changed)
        return replace(result, frame=frame._showing(picture, frame._metadata.in_colour()))

    @abstractmethod
    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels: ...


class Recolour(Effect):
    name = "recolour"

    def __init__(self, *, classes: Labels, colour: Colour, strength: Score = 0.75) -> None:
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
    name = "show-only"

    def __init__(self, *, classes: Labels, colour: Colour = (0, 0, 0)) -> None:
        super().__init__(classes)
        self._colour = colour

    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels:
        matte = effects.union(mattes, picture.shape)
        return effects.blend(effects.plain(picture, self._colour), picture, matte)


class BlurBackground(Effect):
    name = "blur-background"

    def __init__(self, *, classes: Labels = ("head",), strength: Score = 0.4) -> None:
        super().__init__(classes)
        self._strength = strength

    def _change(self, picture: Pixels, mattes: Iterator[tuple[Region, Pixels]]) -> Pixels:
        matte = effects.union(mattes, picture.shape)
        return effects.blend(effects.blurred(picture, matte, self._strength), picture, matte)
