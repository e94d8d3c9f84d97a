"""Labelled pictures for the detector: folders with `images/` and `labels.json`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Boxes = NDArray[np.float32]  # (n, 4): left, top, right and bottom

KINDS = {
    "person": ("person",),
    "vehicle": ("car", "bus", "truck"),
    "bike": ("bicycle", "motorcycle"),
    "animal": ("bird", "cat", "dog", "horse", "sheep", "cow", "bear"),
}
LABELS = tuple(label for labels in KINDS.values() for label in labels)
KIND_OF = {label: kind for kind, labels in KINDS.items() for label in (kind, *labels)}
UNSURE = "unsure"  # the label of a box that is taught neither as an object nor as background
PHOTOGRAPHS = "photographs"  # the scene of pictures that no fixed camera took


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    path: Path
    scene: str
    labelled: tuple[str, ...]  # the kinds of which every object has a box
    boxes: Boxes
    labels: tuple[str, ...]

    def read(self, flags: int = cv2.IMREAD_COLOR) -> Pixels:
        return cv2.imdecode(np.fromfile(self.path, np.uint8), flags)

    def entry(self) -> dict[str, object]:
        """As `labels.json` has it."""
        pairs = zip(self.labels, self.boxes.round().astype(int).tolist(), strict=True)
        objects = [{"label": label, "box": box} for label, box in pairs]
        return {"scene": self.scene, "labelled": self.labelled, "objects": objects}


def pictures_in(folder: Path) -> Iterator[Picture]:
    """A folder of photographs may have `boxes.json` instead, with the people's boxes by name."""
    if (people := folder / "boxes.json").exists():
        entries = {
            name: {"labelled": ["person"], "objects": [{"label": "person", "box": b} for b in own]}
            for name, own in json.loads(people.read_bytes()).items()
        }
    else:
        entries = json.loads((folder / "labels.json").read_bytes())
    for name, entry in entries.items():
        objects = entry.get("objects", [])
        yield Picture(
            path=folder / "images" / name,
            scene=entry.get("scene", PHOTOGRAPHS),
            labelled=tuple(entry.get("labelled", ())),
            boxes=np.array([each["box"] for each in objects], np.float32).reshape(-1, 4),
            labels=tuple(each["label"] for each in objects),
        )


def areas(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def intersections(first: Boxes, second: Boxes) -> NDArray[np.float32]:
    """(n, m) areas."""
    starts = np.maximum(first[:, None, :2], second[:, :2])
    return areas(np.concatenate([starts, np.minimum(first[:, None, 2:], second[:, 2:])], -1))


def ious(first: Boxes, second: Boxes) -> NDArray[np.float32]:
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-6)
