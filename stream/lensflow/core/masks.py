"""Masks and mattes. Each is kept at its model's resolution, and enlarged only when it is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from lensflow.core.class_groups import classes_and_groups, unknown_class
from lensflow.core.frame import Pixels, Size, read_only
from lensflow.core.lazy import Lazy
from lensflow.core.shapes import polygons_of
from lensflow.core.transform import Floats, Transform

T = TypeVar("T")

_SIDE_STEP = 64  # so that few sizes of grid are ever made


@dataclass(frozen=True, slots=True, eq=False)
class Patch:
    """Class numbers for one crop of a frame, on a model's grid.

    `transform` leads from the frame to an even grid of the same size and extent.
    """

    labels: Pixels
    transform: Transform
    scores: Floats | None = None  # (classes, height, width), where the grid is a coarse one
    fovea: float = 0
    weight: Floats | None = None  # how much it counts, from 0 to 1, on an even grid of any size
    # The class that each label stands for, where it is not that one. 0 leaves it to another patch.
    numbers: tuple[int, ...] = ()
    outer: tuple[Patch, ...] = ()  # for what reaches beyond this crop, such as a face's hair
    _derived: dict[Hashable, tuple[object, object, Any]] = field(default_factory=dict, repr=False)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something of the scores and the weight once, for this patch and its copies.

        While a model rests, each frame gets a copy in which only the transform differs.
        """
        known = self._derived.get(key)
        if known is None or known[0] is not self.scores or known[1] is not self.weight:
            known = self._derived[key] = self.scores, self.weight, compute()
        value: T = known[2]
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        grid = self.labels, self.transform, self.scores, self.fovea
        return Patch, (*grid, self.weight, self.numbers, self.outer)

    def number_of(self, label: int) -> int:
        return self.numbers[label] if self.numbers else label

    @property
    def parts(self) -> tuple[Patch, ...]:
        """Its outer patches and itself, in the order in which they are painted."""
        return *self.outer, self

    @property
    def size(self) -> Size:
        return self.labels.shape[1], self.labels.shape[0]

    def transform_to(self, size: Size) -> Transform:
        return self.transform.scaled(size[0] / self.size[0], size[1] / self.size[1])

    def size_in_frame(self, most: int) -> Size:
        """A grid as fine as the frame's own pixels, but with at most `most` of them a side."""
        factor = min(1 / self.transform.scale, most / max(self.size))
        if self.scores is None and not self.fovea:
            return self.size
        width, height = (math.ceil(side * factor / _SIDE_STEP) * _SIDE_STEP for side in self.size)
        return width, height


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, repr=False)
class Mask:
    """A class for each pixel, from one step."""

    classes: tuple[str, ...]  # the name of each number; 0 is the background
    segments: Mapping[str, float]  # each class's share of the frame, without the background

    patches: tuple[Patch, ...]  # at the model's resolution
    compose: Lazy[Pixels]  # gives `labels`
    refine: Callable[[Sequence[int]], Pixels]  # gives the alpha of those classes together
    _alphas: dict[tuple[int, ...], Pixels] = field(default_factory=dict)

    @property
    def labels(self) -> Pixels:
        """(height, width) uint8 class numbers, at the frame's size."""
        return read_only(self.compose())

    def __repr__(self) -> str:
        return f"<Mask: {', '.join(self.segments) or 'empty'}>"

    def alpha(self, name: str) -> Pixels:
        """(height, width) uint8 opacity of a class or a group, with the picture's own edges."""
        if (numbers := self._numbers(name)) not in self._alphas:
            self._alphas[numbers] = self.refine(numbers)
        return read_only(self._alphas[numbers])

    def polygons(self, name: str) -> list[Pixels]:
        """The outlines of a class or a group, as (n, 2) int32 points, the largest first."""
        chosen = np.zeros(256, bool)
        chosen[list(self._numbers(name))] = True
        return polygons_of(chosen.take(self.labels))

    def _numbers(self, name: str) -> tuple[int, ...]:
        known = classes_and_groups(self.classes)
        if str(name).lower() not in known:
            raise unknown_class(name, known)
        return tuple(map(self.classes.index, known[name.lower()]))


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Matte:
    """How fully each pixel belongs to one thing, such as a person."""

    # Opacity as uint8, or else a model's logits, whose edges are found in the picture itself.
    layer: Pixels | Floats = field(repr=False)
    transform: Transform = field(repr=False)  # from the frame to the layer
    enlarge: Lazy[Pixels] = field(repr=False)  # gives `alpha`
    hair: Floats | None = field(default=None, repr=False)  # on the layer, above 0 where it is known

    @property
    def is_coarse(self) -> bool:
        return bool(self.layer.dtype.kind == "f")

    @property
    def alpha(self) -> Pixels:
        """(height, width) uint8 opacity, at the frame's size."""
        return read_only(self.enlarge())
