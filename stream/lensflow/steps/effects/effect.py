"""What all steps share that change the picture by a mask or a matte."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from lensflow.core.class_groups import PERSON, classes_and_groups
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Frame, Pixels
from lensflow.core.info import PipelineInfo
from lensflow.core.picture import Picture
from lensflow.core.result import Result
from lensflow.core.step import Declaration, Feature, Step
from lensflow.core.transform import Floats, Transform
from lensflow.system.compute import ComputePool
from lensflow.vision.compositing import Cutout
from lensflow.vision.masks import class_logits
from lensflow.vision.matting import fine_cutout
from lensflow.vision.preprocess import paste_back

# Cuts out what some logits favour, given the picture and the map from that to their grid.
Cutter: TypeAlias = Callable[[Picture, Floats, Transform], Cutout | None]


class Effect(Step):
    """Changes the picture by a mask or a matte. Later steps and all outputs see the change."""

    requires = ("mask",)

    def __init__(self, classes: Sequence[str]) -> None:
        self._wanted = classes
        self._mattes: list[str] = []
        self._numbers: dict[tuple[str, ...], list[int]] = {}  # by their mask's classes
        self._in_place = False
        self._compute = ComputePool()

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        classes = options["classes"] if isinstance(options["classes"], Sequence) else ("",)
        needs: set[Feature] = {
            "person" if each.lower() == PERSON else "mask" for each in classes or (PERSON,)
        }
        return Declaration(name, needs, cls.provides)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        """Look each class up: among the mattes, and then in the latest mask that has it."""
        mattes = {name.lower(): name for name in upstream.mattes}
        known = {
            name: (classes, parts)
            for classes in upstream.masks
            for name, parts in classes_and_groups(classes).items()
        }
        for name in self._wanted or [PERSON if PERSON in mattes else "head"]:
            if name.lower() in mattes:
                self._mattes.append(mattes[name.lower()])
            elif name.lower() in known:
                classes, parts = known[name.lower()]
                self._numbers.setdefault(classes, []).extend(map(classes.index, parts))
            else:
                remedy = suggest(name, [*mattes, *known])
                raise ConfigError(f"'{self.name}' cannot use the class '{name}'. {remedy}")
        self._in_place = upstream.private_picture
        return replace(super().connect(upstream), private_picture=True)

    async def process(self, result: Result) -> Result:
        return replace(result, frame=await self._compute.run(self._change, result))

    @abstractmethod
    def _change(self, result: Result) -> Frame:
        """The changed frame. Its pixels are `_canvas`, or others that nobody else has."""

    def _canvas(self, frame: Frame) -> Pixels:
        """The frame's pixels, to be changed. Effects in a row share one copy."""
        return frame.picture.bgr() if self._in_place else frame.picture.new_bgr()

    def _cutouts(self, result: Result, cut: Cutter) -> list[Cutout]:
        """The subject's cutouts: one for each face, and one for each matte."""
        return list(filter(None, self._each_cutout(result, cut)))

    def _each_cutout(self, result: Result, cut: Cutter) -> Iterator[Cutout | None]:
        frame, latest = result.frame, {mask.classes: mask for mask in result.masks}
        for classes, numbers in self._numbers.items():
            for patch in latest[classes].patches if classes in latest else ():
                yield cut(frame.picture, *class_logits(patch, numbers))
        for matte in filter(None, map(result.mattes.get, self._mattes)):
            if matte.hair is not None:
                yield fine_cutout(frame.picture, matte.layer, matte.transform, matte.hair)
            elif matte.is_coarse:
                yield cut(frame.picture, matte.layer, matte.transform)
            else:
                for part in paste_back(matte.layer, matte.transform, frame.size, blend=True):
                    yield Cutout(*part)
