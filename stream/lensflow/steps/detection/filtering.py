"""Which detections count, by their label, their size and their place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lensflow.core.detection import Detection, Point
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Size
from lensflow.models.manifest import ImageManifest
from lensflow.system.label_suggestions import suggest_label
from lensflow.system.names import plain_label
from lensflow.vision.regions import Polygon, bottom_centre


@dataclass(frozen=True, slots=True)
class DetectionFilter:
    labels: tuple[str, ...]  # none is all
    min_area: float  # as a share of the frame
    max_area: float
    ignore: Sequence[tuple[Point, ...]]  # polygons, in fractions of the frame

    def __post_init__(self) -> None:
        if self.min_area > self.max_area:
            raise ConfigError("min_area is above max_area, so nothing could be found. Swap them.")

    def __call__(self, found: Sequence[Detection], size: Size) -> list[Detection]:
        ignored = [Polygon(area, size, ignored=True) for area in self.ignore]
        return [
            each
            for each in found
            if (not self.labels or each.label in self.labels)
            and self.min_area <= _share(each, size) <= self.max_area
            and not any(area.contains(bottom_centre(each.box)) for area in ignored)
        ]


def _share(found: Detection, size: Size) -> float:
    left, top, right, bottom = found.box
    return (right - left) * (bottom - top) / (size[0] * size[1])


def known_labels(labels: Sequence[str], manifest: ImageManifest) -> tuple[str, ...]:
    """The labels as the model spells them. Raises ConfigError for one that it lacks.

    None are left if one is `all`.
    """
    spellings = {plain_label(label): label for label in manifest.labels}
    if "all" in {*map(plain_label, labels)} - spellings.keys():
        return ()
    for label in labels:
        if plain_label(label) not in spellings:
            remedy = suggest_label(label, manifest.labels)
            raise ConfigError(f"The model '{manifest.name}' has no label '{label}'. {remedy}")
    return tuple(dict.fromkeys(spellings[plain_label(label)] for label in labels))
