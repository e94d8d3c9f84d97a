"""The step `hide-faces`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PositiveInt

from lensflow.core.detection import Box, Detection
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels, still_frame
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Declaration, Step
from lensflow.media.picture_writer import write_picture
from lensflow.schema.options import Option
from lensflow.schema.validation import Listed, Lower, UserPath
from lensflow.steps.effects.face_trails import FaceTrails
from lensflow.steps.options import EFFECT_COLOUR, Colour, Seconds
from lensflow.steps.people.face_input import require_faces
from lensflow.system.compute import compute
from lensflow.system.files import prepare_folder
from lensflow.vision.boxes import iou
from lensflow.vision.contact_sheet import ContactSheet
from lensflow.vision.redaction import Cover, hide

_SPARED_FACE = 0.4  # intersection over union with a spared track's box


class HideFaces(Step):
    """Covers every face, doubtful ones too. In a video file it looks ahead as well as back."""

    requires = ("objects",)
    provides = ("redaction",)
    stateful = True
    frames_ahead = 12

    def __init__(
        self,
        *,
        colour: Annotated[Colour | None, EFFECT_COLOUR] = None,
        cover: Annotated[
            Literal["pixelate", "blur"] | None,
            Lower,
            Option("How faces are hidden without a colour.", "last", "pixelate|blur"),
        ] = None,
        hold: Annotated[Seconds, Option("How long a face that is lost stays covered.")] = 1.5,
        spare: Annotated[
            tuple[PositiveInt, ...], Listed, Option("Tracks to leave uncovered.", "last", "1,2")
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
        self._spare, self._mute = spare, mute
        self._trails = FaceTrails(hold)
        self._sheet_folder, self._sheet = contact_sheets, ContactSheet()
        self._camera = ""

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        needs_tracks = ("tracks",) if options.get("spare") else ()
        return Declaration(name, (*cls.requires, *needs_tracks), cls.provides)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        require_faces(self.name, upstream, keypoints=False)
        return super().connect(upstream)

    def look_ahead(self, result: Result) -> None:
        frame = result.frame
        if not frame.is_still:
            self._trails.note(frame.media_time, frame.timing.duration, *self._faces(result))

    async def process(self, result: Result) -> Result:
        frame, self._camera = result.frame, result.frame.camera
        if frame.is_still:
            boxes = [box for group in self._faces(result) for box in group]
        else:
            boxes = self._trails.at(frame.media_time, foreseen=frame.is_video_file)
        # EXIF may say where it was taken and by whom, and may hold an uncovered preview.
        metadata = replace(frame.metadata, exif=None)
        frame = replace(
            frame,
            metadata=metadata,
            timing=replace(frame.timing, file_time=None) if self._mute else frame.timing,
        )
        if boxes:
            metadata = metadata if isinstance(self._cover, str) else metadata.in_colour()
            frame = frame.showing(await compute(self._covered, frame, boxes), metadata)
        if self._sheet_folder:
            await compute(self._sheet.add, frame, result.tracks)
        return replace(result, frame=frame)

    async def close(self) -> None:
        if self._sheet_folder:
            await compute(self._write_sheet, self._sheet_folder)

    def _faces(self, result: Result) -> tuple[list[Box], list[Box]]:
        """The sure ones and the doubtful ones, but for those that are spared."""
        spared = np.array([each.box for each in result.objects if each.track in self._spare])

        def is_spared(face: Detection) -> bool:
            if face.track is not None or not len(spared):
                return face.track in self._spare
            return bool(iou(np.array([face.box]), spared).max() >= _SPARED_FACE)

        sure, weak = (
            [each.box for each in group if each.label == "face" and not is_spared(each)]
            for group in ((*result.objects, *result.ignored), result.weak)
        )
        return sure, [box for box in weak if box not in sure]  # a tracker may have adopted one

    def _covered(self, frame: Frame, boxes: Sequence[Box]) -> Pixels:
        picture = frame.bgr.copy()
        for box in boxes:
            hide(picture, box, self._cover)
        return picture

    def _write_sheet(self, folder: Path) -> None:
        if (picture := self._sheet.picture()) is not None:
            prepare_folder(folder)
            write_picture(folder / f"{self._camera}.sheet.jpg", still_frame(picture))
