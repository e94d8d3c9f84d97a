"""A network's tensors, from which a kind of model recognises its own."""

from __future__ import annotations

import ast
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import MappingProxyType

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


@dataclass(frozen=True, slots=True, kw_only=True)
class Signature:
    """The size and layout of a network's picture, and its outputs."""

    width: int
    height: int
    channels_last: bool
    outputs: Sequence[Port]
    notes: Mapping[str, str] = field(default_factory=dict)  # what its exporter wrote into the file

    @property
    def label_names(self) -> list[str]:
        with suppress(KeyError, ValueError, SyntaxError, AttributeError):  # as Ultralytics has them
            return [str(name) for name in ast.literal_eval(self.notes["names"]).values()]
        return []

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
    """A guess at a manifest. The values are YAML."""

    input: Mapping[str, str]
    classes: int = 0  # none for a model without labels
    more: Mapping[str, str] = field(default_factory=dict)
    any_size: bool = False  # the manifest needs no size if the network leaves it free
    often_coco: bool = False


def quoted(text: str) -> str:
    """The text as a YAML scalar."""
    return json.dumps(text.replace("${", "$${"), ensure_ascii=not text.isprintable())
