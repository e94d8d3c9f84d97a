"""Turns a stored visit into an example, by cutting its object out of a snapshot."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from lensflow.config.known_editing import KnownFolder, UnusablePictureError
from lensflow.config.known_folder import LEAST_PLATE, Note
from lensflow.core.detection import Box, Detection
from lensflow.core.errors import ConfigError, SourceError
from lensflow.core.frame import Pixels, still_frame
from lensflow.core.known import Example
from lensflow.core.records import Record
from lensflow.sources.files.picture_file import read_picture
from lensflow.steps.recognition.embedding_step import in_pixels
from lensflow.steps.recognition.face_features import head_of
from lensflow.steps.recognition.false_alarms import has_moved
from lensflow.storage.folders import find_event_file
from lensflow.vision.captions import lettered, text_size

_PEOPLE = "person", "face"
_MOST_SNAPSHOTS = 8  # that are tried for a face
_LEAST_SIDE = 8  # pixels


class Visit:
    """Every call blocks, and raises ConfigError with the reason why the visit teaches nothing."""

    def __init__(self, events: Sequence[Record], snapshots: Path, rotate: int) -> None:
        """`events` are newest first, and `rotate` is their camera's."""
        self._events, self._snapshots, self._rotate = events, snapshots, rotate
        self._camera, self._label = events[0]["camera"], events[0]["label"]

    def name(self, folder: KnownFolder, name: str) -> Example:
        plate = next((event["plate"] for event in self._events if event.get("plate")), "")
        if len(plate) >= LEAST_PLATE and self._label not in _PEOPLE:
            return folder.add_plate(name, plate)
        if self._label == "motion":
            raise ConfigError("Motion cannot be named. Give its camera the pipeline 'objects'.")
        if self._label not in _PEOPLE:
            return folder.add_picture("objects", name, *next(self._crops()))
        for crop, note in islice(self._crops(of_the_head=True), _MOST_SNAPSHOTS):
            try:
                return folder.add_picture("faces", name, crop, note)
            except UnusablePictureError:
                continue
        raise ConfigError(
            "No snapshot of this visit shows their face clearly, and alone. Choose a visit in "
            "which they are nearer and face the camera, or add a photograph."
        )

    def dismiss(self, folder: KnownFolder) -> Example:
        boxes = [event["box"] for event in self._events if "box" in event]
        if any(has_moved(box, boxes[-1]) for box in boxes):
            raise ConfigError(
                f"This {self._label} moved, and what moves is never hidden. Give the camera an "
                "ignored area, or a higher 'min_score'."
            )
        return folder.add_false_alarm(*next(self._crops()))

    def _crops(self, *, of_the_head: bool = False) -> Iterator[tuple[Pixels, Note]]:
        """One of each snapshot, the latest and best first. There is at least one."""
        shown = {e["snapshot"]: e for e in self._events if e.keys() >= {"snapshot", "snapshot_box"}}
        fault = "This event has no snapshot of an object to learn from. Old ones are removed."
        for stored, event in shown.items():
            path = find_event_file(self._snapshots, "snapshot", self._camera, Path(stored).name)
            try:
                picture = read_picture(path)[0] if path else None
            except SourceError:  # it has just expired
                continue
            if picture is None:
                continue
            box = event["snapshot_box"]
            found = Detection(label=self._label, score=1, box=in_pixels(box, still_frame(picture)))
            crop = _inside_the_outline(picture, head_of(found) if of_the_head else found.box)
            if min(crop.shape[:2]) < _LEAST_SIDE:
                fault = f"This {self._label} is too small in the picture to learn from."
                continue
            fault = ""
            yield crop, Note(label=self._label, box=box, camera=self._camera, rotate=self._rotate)
        if fault:
            raise ConfigError(fault)


def _inside_the_outline(snapshot: Pixels, box: Box) -> Pixels:
    """And below the caption, which is inside a box that is near the top."""
    inset = math.ceil(len(snapshot) / 720) + 1
    left, top, right, bottom = (round(edge) for edge in box)
    top = max(top + inset, len(lettered("", text_size(snapshot))))
    return snapshot[top : max(bottom - inset, 0), left + inset : max(right - inset, 0)]
