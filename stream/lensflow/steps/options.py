"""The types of steps' options, and the options that several steps have."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import numpy as np
from PIL import ImageColor
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from lensflow.core.detection import Point
from lensflow.schema.options import Option
from lensflow.schema.validation import Names, Section, beside_the_file
from lensflow.system.names import checked_name
from lensflow.vision.regions import crosses_itself

MAX_POINTS = 5000
TRANSPARENT: Final = "transparent"

DYES = {  # which CSS lacks
    "blonde": "#e3bc85",
    "blond": "#e3bc85",
    "platinum": "#eadfd3",
    "ginger": "#b8602c",
    "copper": "#b06a3b",
    "auburn": "#83351f",
    "chestnut": "#6b3e26",
    "brunette": "#46301f",
    "burgundy": "#741c32",
}


def _points(value: Any) -> Any:
    if not isinstance(value, list | tuple) or any(
        not isinstance(point, list | tuple) or len(point) != 2 for point in value
    ):
        raise ValueError("write its points as [[x, y], [x, y], ...]")
    if len(value) > MAX_POINTS:
        raise ValueError(f"it is over the limit of {MAX_POINTS:,} points. Simplify its outline")
    return value


def _fractions(points: tuple[Point, ...]) -> None:
    if not all(0 <= value <= 1 for point in points for value in point):
        raise ValueError(
            "points are fractions of the frame, from 0 to 1, and not pixels. "
            "Divide each x by the frame's width, and each y by its height"
        )


def _polygon(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) < 3:
        raise ValueError(
            "an area needs at least three points. For a rectangle give all four corners, "
            "and put a line under 'lines'"
        )
    _fractions(points)
    if np.linalg.matrix_rank(np.subtract(points, points[0]), tol=1e-6) < 2:
        raise ValueError("its points lie on one line, and enclose nothing. Move one of them")
    if crosses_itself(points):
        raise ValueError("its sides cross. List the corners in order, going around the area")
    return points


def _line(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) != 2 or points[0] == points[1]:
        raise ValueError("a line needs exactly two different points, as in [[0, 0.7], [1, 0.7]]")
    _fractions(points)
    return points


def _areas(value: Any) -> Any:
    """A list of polygons, which may have been given names, or may be a single one."""
    if isinstance(value, dict):
        return list(value.values())
    first = value[0] if isinstance(value, list | tuple) and value else None
    single = isinstance(first, list | tuple) and first and not isinstance(first[0], list | tuple)
    return [value] if single else value


def _colour(value: Any) -> Any:
    """Parse a CSS colour, or red, green and blue, into BGR."""
    if not isinstance(value, str):
        return value[::-1] if isinstance(value, list | tuple) else value
    text = DYES.get(value.strip().lower(), value.strip())
    text = f"#{text}" if re.fullmatch(r"[0-9a-fA-F]{6}", text) else text
    try:
        rgb = ImageColor.getrgb(f"rgb({text})" if text[:1].isdigit() else text)
    except ValueError:
        raise ValueError("write it as a name such as crimson, or as '#dc143c' in quotes") from None
    if max(rgb) > 255:
        raise ValueError("red, green and blue each go from 0 to 255")
    return rgb[2::-1]


def _background(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        return TypeAdapter(Colour).validate_python(value)
    if str(value).strip().lower() == TRANSPARENT:
        return TRANSPARENT
    path = beside_the_file(Path(value), info)
    if os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises for a name too long
        return path.absolute()
    try:
        return _colour(str(value))
    except ValueError:
        raise ValueError(
            f"there is no file {path}. Give a picture's or a video's path, a colour such as navy, "
            "or transparent"
        ) from None


_Level = Annotated[int, Field(ge=0, le=255)]
_Points = Annotated[tuple[Point, ...], BeforeValidator(_points)]
Score = Annotated[float, Field(gt=0, le=1)]
Colour = Annotated[tuple[_Level, _Level, _Level], BeforeValidator(_colour)]
Background = Annotated[
    tuple[int, int, int] | Path | Literal["transparent"], PlainValidator(_background)
]
Count = Annotated[int, Field(ge=1, le=1000)]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Threshold = Annotated[float, Field(ge=1, le=255)]
Name = Annotated[str, AfterValidator(checked_name)]
Labels = Names
Area = Annotated[_Points, AfterValidator(_polygon)]
Areas = Annotated[tuple[Area, ...], BeforeValidator(_areas)]
Lines = dict[Name, Annotated[_Points, AfterValidator(_line)]]


class Zone(Section):
    points: Area
    """The polygon's corners, as `[x, y]` in fractions of the frame."""
    dwell: Seconds = 0
    """Seconds that an object has to stay before it counts as having entered."""

    @model_validator(mode="wrap")
    @classmethod
    def _from_points(cls, value: Any, handler: Any) -> Any:
        return handler({"points": value} if isinstance(value, list | tuple) else value)


Zones = dict[Name, Zone]

Ignore = Annotated[
    Areas,
    Option("Polygons in which neither objects nor motion count.", shorthand="every", editable=True),
]
MotionThreshold = Annotated[
    Threshold,
    Option("The least change that is motion, in levels of 255.", "every", "LEVELS", editable=True),
]
MinScore = Annotated[
    Score, Option("The least score that starts a track.", "every", "0..1", editable=True)
]
Patience = Annotated[
    Seconds,
    Option(
        "How long an object may go unseen before it has gone.", "every", "SECONDS", editable=True
    ),
]
EffectClasses = Annotated[
    Labels,
    Option(
        "What an effect applies to, such as hair,lips.", "last", "A,B", editable=True, live=True
    ),
]
EFFECT_COLOUR = Option(
    "An effect's colour.", "last", "NAME", flag_aliases=("--color",), editable=True, live=True
)
Strength = Annotated[
    Score, Option("An effect's strength.", "last", "0..1", editable=True, live=True)
]
