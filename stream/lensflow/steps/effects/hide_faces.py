"""The step `hide-faces`."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field, PositiveInt

from lensflow.core.detection import Box, Detection
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels, still_frame
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Declaration, Feature, Step
from lensflow.media.picture_writer import write_picture
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.schema.validation import Listed, Lower, Names, UserPath
from lensflow.steps.effects.face_trails import FaceTrails
from lensflow.steps.effects.plate_places import MODELS, PlatePlaces
from lensflow.steps.effects.sparing import Sparing
from lensflow.steps.options import EFFECT_COLOUR, Colour, Seconds
from lensflow.steps.people.face_input import require_faces
from lensflow.steps.recognition.plate_search import PLATE
from lensflow.system.compute import compute
from lensflow.system.files import prepare_folder
from lensflow.system.label_suggestions import suggest_label
from lensflow.system.names import plain_label
from lensflow.vision.boxes import iou
from lensflow.vision.contact_sheet import ContactSheet
from lensflow.vision.redaction import Cover, hide, hide_box

log = logging.getLogger("lensflow")

_LONGEST_GAP = 1.0  # seconds that one sighting can count for
_SPARED_FACE = 0.4  # intersection over union with a spared face's box
_FRAMES_AHEAD_IF_SPARING = 30  # to cover all of a dissolve from a spared face to another

_Boxes: TypeAlias = dict[str, list[Box]]  # by label


class HideFaces(Step):
    """Covers every face or plate, doubtful ones too. In a video it looks ahead as well as back."""

    requires = ("objects",)
    provides = ("redaction",)
    stateful = True
    frames_ahead = 12

    def __init__(
        self,
        *runners: Runner[Any],
        hide: Annotated[
            Names,
            Option(
                "What to cover: face, plate, or a detector's labels.", "last", "A,B", vital=True
            ),
        ] = ("face",),
        colour: Annotated[Colour | None, EFFECT_COLOUR] = None,
        cover: Annotated[
            Literal["pixelate", "blur"] | None,
            Lower,
            Option("How faces are hidden without a colour.", "last", "pixelate|blur"),
        ] = None,
        hold: Annotated[Seconds, Option("How long a face that is lost stays covered.")] = 1.5,
        spare: Annotated[
            tuple[Annotated[PositiveInt | UserPath, Field(union_mode="left_to_right")], ...],
            Listed,
            Option("People to leave uncovered: by track, or by photograph.", "last", "1,FILE"),
        ] = (),
        mute: Annotated[bool, Option("Leave the sound out, where faces are hidden.")] = False,
        contact_sheets: Annotated[
            UserPath | None,
            Option("Write a sheet for reviewing the hidden faces there.", "last", "FOLDER"),
        ] = None,
    ) -> None:
        if colour and cover:
            raise ConfigError(f"A face cannot have both a colour and 'cover: {cover}'. Choose one.")
        self._cover: Cover = colour or cover or "pixelate"
        self._labels, self._mute = {plain_label(label) for label in hide or ["face"]}, mute
        if "person" in self._labels:  # whose face may be found where the body is not
            self._labels.add("face")
        if "face" not in self._labels:
            log.warning("Faces stay visible. To cover them too, add face to --hide.")
        self._noted_at: float | None = None  # the latest frame's media time
        self._trails = {label: FaceTrails(hold, fast=label == PLATE) for label in self._labels}
        self._plates = PlatePlaces(*runners[-len(MODELS) :]) if PLATE in self._labels else None
        self._plates_in: dict[int, Result] = {}  # by the frame's index
        self._spared: dict[int, Sequence[Detection]] = {}  # by the frame's index
        self._sparing = Sparing(runners[0], runners[1], spare) if spare else None
        self._helpers: list[Step] = [each for each in (self._sparing, self._plates) if each]
        self.frames_ahead = _FRAMES_AHEAD_IF_SPARING if spare else self.frames_ahead
        self._sheet_folder, self._sheet = contact_sheets, ContactSheet()
        self._camera = ""

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        hides_plates = PLATE in map(plain_label, options["hide"] or ())
        return [
            *(("face-id", "yunet") if options["spare"] else ()),
            *(MODELS if hides_plates else ()),
        ]

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        by_number = any(isinstance(each, int) for each in options["spare"])
        needs: tuple[Feature, ...] = ("tracks",) if by_number else ()
        return Declaration(name, (*cls.requires, *needs), cls.provides)

    @classmethod
    def order_fault(cls, before: Sequence[Declaration], after: Sequence[Declaration]) -> str | None:
        for step in before:
            if {"events", "duplication"}.intersection(step.provides):
                return f"'{step.name}' would show what is to be hidden. Put it after 'hide-faces'."
        return None

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        if "face" in self._labels and "person" not in self._labels:
            require_faces(self.name, upstream, keypoints=False)
        if self._plates and upstream.reads_plates:
            raise ConfigError(
                "'read-plates' would tell the plates that are to be hidden. Keep one of the two."
            )
        known = [
            PLATE,
            *upstream.labels,
            *(each for one in upstream.detectors for each in one.labels),
        ]
        for label in sorted(self._labels - {"face", *map(plain_label, known)}):
            raise ConfigError(f"No detector finds '{label}' to hide. {suggest_label(label, known)}")
        for helper in self._helpers:
            upstream = helper.connect(upstream)
        return super().connect(upstream)

    async def look_ahead(self, result: Result) -> None:
        frame = result.frame
        spared = (await self._sparing.process(result)).objects if self._sparing else ()
        self._spared[frame.index] = spared
        if self._plates:
            self._plates_in[frame.index] = await self._plates.process(result)
            result = _with_plates(result, self._plates_in[frame.index])
        if frame.is_still:
            return
        # With `fps`, or with dropped frames, a frame stands for longer than it is shown.
        gap = 0 if self._noted_at is None else min(frame.media_time - self._noted_at, _LONGEST_GAP)
        self._noted_at, seconds = frame.media_time, max(frame.timing.duration, gap)
        for label, trails in self._trails.items():
            if result.cut:
                trails.cut(frame.media_time)
            trails.note(frame.media_time, seconds, *_sightings(result, label, spared))

    async def process(self, result: Result) -> Result:
        frame, self._camera = result.frame, result.frame.camera
        spared = self._spared.pop(frame.index)
        if self._plates:
            result = _with_plates(result, self._plates_in.pop(frame.index))
        if frame.is_still:
            boxes = {label: [*chain(*_sightings(result, label, spared))] for label in self._labels}
        else:
            now, foreseen = frame.media_time, frame.is_video_file
            bare = {"face": [face.box for face in spared]}
            boxes = {
                label: each.at(now, foreseen=foreseen, spared=bare.get(label, ()))
                for label, each in self._trails.items()
            }
        # EXIF may say where it was taken and by whom, and may hold an uncovered preview.
        metadata = replace(frame.metadata, exif=None)
        frame = replace(
            frame,
            redacted=True,
            metadata=metadata,
            timing=replace(frame.timing, file_time=None) if self._mute else frame.timing,
        )
        if any(boxes.values()):
            metadata = metadata if isinstance(self._cover, str) else metadata.in_colour()
            frame = frame.showing(await compute(self._covered, frame, boxes), metadata)
        if self._sheet_folder:
            await compute(self._sheet.add, frame, result.tracks)
        return replace(result, frame=frame, faces_hidden=result.faces_hidden or "face" in boxes)

    async def close(self) -> None:
        for helper in self._helpers:
            await helper.close()
        if self._sheet_folder:
            await compute(self._write_sheet, self._sheet_folder)

    def _covered(self, frame: Frame, boxes: _Boxes) -> Pixels:
        picture = frame.bgr.copy()
        for label, own in sorted(boxes.items()):
            for box in own:
                (hide if label == "face" else hide_box)(picture, box, self._cover)
        return picture

    def _write_sheet(self, folder: Path) -> None:
        if (picture := self._sheet.picture()) is not None:
            prepare_folder(folder)
            write_picture(folder / f"{self._camera}.sheet.jpg", still_frame(picture))


def _with_plates(result: Result, plates: Result) -> Result:
    return replace(result, objects=result.objects + plates.objects, weak=result.weak + plates.weak)


def _sightings(
    result: Result, label: str, spared: Sequence[Detection]
) -> tuple[list[Box], list[Box]]:
    """The sure boxes of that label and the doubtful ones, without the spared faces."""
    boxes = np.array([face.box for face in spared])

    def is_spared(found: Detection) -> bool:
        if found in result.objects or label != "face" or not spared:
            return found in spared
        return bool(iou(np.array([found.box]), boxes).max() >= _SPARED_FACE)  # seen twice

    sure, weak = (
        [each.box for each in group if plain_label(each.label) == label and not is_spared(each)]
        for group in ((*result.objects, *result.ignored), result.weak)
    )
    return sure, [box for box in weak if box not in sure]  # a tracker may have adopted one
