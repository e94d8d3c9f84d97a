"""Parked objects, and what else a camera carries over from its earlier run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lensflow.core.detection import Detection


def is_parked(label: str, *, stationary: bool) -> bool:
    """Whether an object is parked. People never are: their waiting is worth knowing of."""
    return stationary and label not in ("person", "face")


@dataclass(frozen=True, slots=True, kw_only=True)
class ParkedObject:
    """An open object that one run of a camera leaves for the next. Times are Unix times."""

    camera: str
    object_id: str
    detection: Detection
    since: float
    zones: Mapping[str, float]  # those that it is in, with the time at which it came


@dataclass(frozen=True, slots=True)
class CarryOver:
    """What a camera starts from: its crossings by line and direction, and its open objects."""

    line_totals: Mapping[tuple[str, str], int] = field(default_factory=dict)
    parked: Sequence[ParkedObject] = ()
