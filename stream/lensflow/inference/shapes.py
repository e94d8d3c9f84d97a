"""Checks a network's tensors against its Contract, with the same messages on every engine."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Size
from lensflow.inference.engine import Contract, Output, PictureInput, Tensor

Shape: TypeAlias = Sequence[int | None]  # None is any length

_EIGHT_BITS = (np.int8, np.uint8)
_MIN_LEVELS = 16


class ShapeMismatchError(ValueError):
    """A network's tensors do not match its Contract. It gives what was expected and found."""


@contextmanager
def reporting_mismatch(weights: object, contract: Contract) -> Iterator[None]:
    """Turn a ShapeMismatchError in the block into a ConfigError that names the weights."""
    try:
        yield
    except ShapeMismatchError as error:
        raise ConfigError(
            f"{weights} does not fit the model '{contract.model}': {error}. Choose the --model "
            "that these weights belong to; 'lensflow models inspect' drafts a manifest for them."
        ) from error


def normalise(shape: Sequence[object]) -> tuple[int | None, ...]:
    """The shape with None for each dynamic dimension. Runtimes write -1, None or a name."""
    return tuple(side if isinstance(side, int) and side >= 0 else None for side in shape)


def text(shape: Shape) -> str:
    return "x".join("?" if length is None else str(length) for length in shape) or "one number"


def fits(found: Shape, wanted: Shape) -> bool:
    pairs = zip(found, wanted, strict=False)
    return len(found) == len(wanted) and all(None in pair or pair[0] == pair[1] for pair in pairs)


def inputs_in_order(names: Sequence[str], pictures: Sequence[PictureInput]) -> list[int]:
    """For each picture, the position of its input."""
    if len(names) != len(pictures):
        wanted = "1 input" if len(pictures) == 1 else f"{len(pictures)} inputs"
        raise ShapeMismatchError(f"expected {wanted}, found {len(names)}: {list(names)}")
    for picture in pictures:
        if picture.name is not None and picture.name not in names:
            raise ShapeMismatchError(
                f"expected an input {picture.name!r}, found only {list(names)}"
            )
    return [n if p.name is None else list(names).index(p.name) for n, p in enumerate(pictures)]


def check_input(found: Shape, picture: PictureInput) -> None:
    wanted = normalise(picture.shape(-1, -1) if picture.any_size else picture.shape(*picture.size))
    if not fits(found, wanted):
        raise ShapeMismatchError(f"expected an input of {text(wanted)}, found {text(found)}")


def check_rigid_input(found: Shape, kind: np.dtype[Any], picture: PictureInput) -> None:
    """Check an input's shape and type, for a runtime that cannot reshape it."""
    check_input(found, picture)
    free = normalise(picture.shape(-1, -1))
    if picture.any_size and any(
        w is None and f is not None for f, w in zip(found, free, strict=True)
    ):
        raise ShapeMismatchError(f"it takes only {text(found)}, so the manifest needs that 'size'")
    check_input_type(kind, picture)


def output_position(names: Sequence[str], wanted: Output) -> int:
    if wanted.key in names:
        return list(names).index(str(wanted.key))
    if isinstance(wanted.key, int) and wanted.key < len(names):
        return wanted.key
    raise ShapeMismatchError(f"expected an output {wanted.key!r}, found only {list(names)}")


def check_output(found: Shape, wanted: Output) -> None:
    def squeezed(shape: Shape) -> Shape:
        return [length for length in shape if length != 1]

    if not (
        fits(found, wanted.shape)
        or (wanted.ones_vary and fits(squeezed(found), squeezed(wanted.shape)))
    ):
        raise ShapeMismatchError(f"expected an output of {text(wanted.shape)}, found {text(found)}")


def check_first_run(outputs: Sequence[Tensor], contract: Contract) -> None:
    """Check the shapes and types of a run's outputs, which are in the contract's order."""
    for found, wanted in zip(outputs, contract.outputs, strict=True):
        check_output(found.shape, wanted)
        check_output_type(found.dtype, wanted)


def check_input_type(found: np.dtype[Any], picture: PictureInput) -> None:
    """Refuse an 8-bit input whose normalised values would wrap around, or keep too few levels."""
    if found not in _EIGHT_BITS:
        return
    limits = np.iinfo(found)
    for mean, std in zip(picture.mean, picture.std, strict=True):
        black, white = -mean / std, (255 - mean) / std
        if black < limits.min - 1 or white > limits.max + 1 or white - black < _MIN_LEVELS:
            raise ConfigError(
                f"The model takes {found} values, and its manifest makes {black:.3g} of black and "
                f"{white:.3g} of white. Give its input 'mean: {-limits.min}' and 'std: 1'."
            )


def check_output_type(found: np.dtype[Any], wanted: Output) -> None:
    if found in _EIGHT_BITS and not (wanted.any_scale or wanted.as_picture):
        raise ConfigError(
            f"The model's output {wanted.key!r} is raw {found}, with no scale that this device can "
            "read. Export the model again with float outputs."
        )


def resolve_dynamic(shape: Shape, count: int, like: Size) -> tuple[int, ...] | None:
    """Fill in a shape's dynamic dimensions so that it holds `count` values, or return None.

    Two of them are in the proportion of `like`.
    """
    rest, over = divmod(count, math.prod(length or 1 for length in shape))
    free = {0: [], 1: [rest]}.get(list(shape).count(None))
    if free is None:
        height = max(round(math.sqrt(rest * like[1] / like[0])), 1)
        free = [height, rest // height]
    lengths = iter(free)
    whole = tuple(next(lengths) if length is None else length for length in shape)
    return whole if not over and math.prod(whole) == count else None
