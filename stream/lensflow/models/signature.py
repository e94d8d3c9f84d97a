"""A network's tensors, from which a kind of model recognises its own."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

from pydantic import BaseModel, ConfigDict, PositiveInt

from lensflow.inference.shapes import Shape

IMAGENET = MappingProxyType({"mean": "[123.675, 116.28, 103.53]", "std": "[58.395, 57.12, 57.375]"})
ZERO_TO_ONE = MappingProxyType({"mean": "0", "std": "255"})


@dataclass(frozen=True, slots=True)
class Port:
    """One input or output of a network."""

    name: str
    type: str
    declared: Shape
    tried: Shape  # in a run, with free lengths filled in


class ExportNotes(BaseModel):
    """What Ultralytics' exporter says of a network, under its own keys. Empty for any other."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    task: str = ""
    head: str = ""  # the class of the last layer
    names: dict[int, str] | list[str] = []
    imgsz: tuple[PositiveInt, PositiveInt] | None = None  # height and width
    kpt_shape: tuple[PositiveInt, PositiveInt] | None = None  # points, and values for each
    kpt_names: dict[int, list[str]] = {}  # by class
    partial: bool = False  # from IR alone, which has no head, and `_` for a space in a name

    @property
    def labels(self) -> list[str]:
        names = self.names
        return [names[number] for number in sorted(names)] if isinstance(names, dict) else names


@dataclass(frozen=True, slots=True, kw_only=True)
class Signature:
    """The size and layout of a network's picture, and its outputs."""

    width: int
    height: int
    channels_last: bool
    outputs: Sequence[Port]
    notes: ExportNotes
    operators: frozenset[str]  # OpenVINO's names for them

    @classmethod
    def of(
        cls, picture: Port, outputs: Sequence[Port], notes: ExportNotes, operators: frozenset[str]
    ) -> Signature:
        last = picture.tried[-1] in (1, 3) and picture.tried[1] not in (1, 3)
        height, width = (picture.tried[axis] or 1 for axis in ((1, 2) if last else (2, 3)))
        return cls(
            width=width,
            height=height,
            channels_last=last,
            outputs=outputs,
            notes=notes,
            operators=operators,
        )

    @property
    def shape(self) -> list[int]:
        """The first output's shape."""
        return [length or 1 for length in self.outputs[0].tried]

    @property
    def squeezed(self) -> list[int]:
        """The first output's shape, without its dimensions of 1."""
        return [length for length in self.shape if length != 1]


@dataclass(frozen=True, slots=True)
class Draft:
    """A first manifest. The values are YAML."""

    input: Mapping[str, str]
    classes: int = 0  # none for a model without labels
    more: Mapping[str, str] = field(default_factory=dict)
    any_size: bool = False  # the manifest needs no size if the network leaves it free
    often_coco: bool = False
    stated: bool = False  # it follows from the exporter's notes, and is no guess


def quoted(text: str) -> str:
    """The text as a YAML scalar."""
    return json.dumps(text.replace("${", "$${"), ensure_ascii=not text.isprintable())
