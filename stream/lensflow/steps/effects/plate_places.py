"""Finds, frame by frame, whatever may be a number plate, for `hide-faces` to cover."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.frame import Frame, Size
from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.kinds.text import Reading, TextDetector, TextReader
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.steps.recognition.plate_search import PLATE, VEHICLES, PlateSearch, grown, holds
from lensflow.steps.recognition.plate_text import ballot_of, is_other_text
from lensflow.vision.boxes import covered_part, iou
from lensflow.vision.search_windows import window_starts
from lensflow.vision.text_lines import TextLine, is_on_a_panel

_VEHICLE_SCORE = 0.2
_LEAST_VEHICLE = 60  # pixels across. A smaller one's plate is a smudge
_STILL_SIDE, _VIDEO_SIDE = 4000, 1120  # pixels, to which a larger frame is reduced
_LEAST_SCALE = 0.5  # of a video, however large it is
_SCALE_STEP, _COARSEST_SIDE = 3.5, 400
_WHOLE = 6  # characters, with which a line is no mere part of a plate
_PLATE_ASPECT = 4.8  # of the widest, to which a part may have to be made up on either side
_CARRY_SECONDS = 3.0  # for which a lost plate moves with its vehicle
_SAME_VEHICLE = 0.3  # intersection over union, from one frame to the next


@dataclass(frozen=True, slots=True)
class _Mounted:
    """A plate's place on its vehicle."""

    vehicle: Box
    shares: Floats  # (2, 2): its corners, as fractions of that box
    seen_at: float

    @classmethod
    def on(cls, vehicle: Box, plate: Box, now: float) -> _Mounted:
        corners = np.reshape(vehicle, (2, 2))
        return cls(vehicle, (np.reshape(plate, (2, 2)) - corners[0]) / np.ptp(corners, axis=0), now)

    @property
    def box(self) -> Box:
        corners = np.reshape(self.vehicle, (2, 2))
        left, top, right, bottom = (
            (corners[0] + self.shares * np.ptp(corners, axis=0)).ravel().tolist()
        )
        return left, top, right, bottom


class PlatePlaces(ModelStep[Detector]):
    """Text counts as a plate until it has been read as something else. Give it frames in order."""

    def __init__(
        self, vehicles: Runner[Detector], detector: Runner[TextDetector], reader: Runner[TextReader]
    ) -> None:
        super().__init__(vehicles, detector, reader)
        self._search, self._tile = PlateSearch(detector, reader), detector.model.size
        self._mounted: list[_Mounted] = []

    async def process(self, result: Result) -> Result:
        """The result with only the plates, and as `weak` those that are in doubt. None has text."""
        frame = result.frame
        outputs, transform = await self.infer(frame)
        found = self.model.decode(outputs, transform, frame.size, _VEHICLE_SCORE)
        vehicles = [each.box for each in found if each.label in VEHICLES]
        near = (box for box in vehicles if box[2] - box[0] >= _LEAST_VEHICLE)
        looks = await asyncio.gather(
            *(self._search.lines_on(frame, box) for box in _each_once(near)),
            *(self._search.lines_in(frame, *window) for window in _windows(frame, self._tile)),
        )
        sure, weak = list[Detection](), list[Detection]()
        for line in sorted(chain(*looks), key=lambda each: -each.score):
            covers = np.reshape([each.box for each in (*sure, *weak)], (-1, 4))
            if (covered_part(np.array([line.box]), covers) > 0.9).any():
                continue
            on_vehicle = any(holds(grown(box, 0.05), line.centre) for box in vehicles)
            if judged := await self._judge(frame, line, on_vehicle=on_vehicle):
                (sure if judged[1] else weak).append(judged[0])
        if frame.is_still or result.cut:
            self._mounted = []
        if not frame.is_still:
            weak += self._carried(frame.media_time, vehicles, sure)
        return Result(frame=frame, objects=tuple(sure), weak=tuple(weak))

    async def _judge(
        self, frame: Frame, line: TextLine, *, on_vehicle: bool
    ) -> tuple[Detection, bool] | None:
        """What to cover, if anything, and whether that is surely a plate."""
        aspect = line.width / line.height
        if aspect < (0.9 if on_vehicle else 1.2) or (line.score < 0.4 and not on_vehicle):
            return None
        reading = await self._search.read(frame, [line])
        characters = sum(map(str.isalnum, reading.text))
        has_digits = any(map(str.isdigit, reading.text))
        is_sure = has_digits and ballot_of(reading) is not None
        if not is_sure and _is_clear(reading) and is_other_text(reading):
            return None
        is_likely = on_vehicle or (is_sure and characters >= _WHOLE)
        if not (is_likely or is_on_a_panel(frame.picture, line, line.height)):
            return None
        if characters < 2 and aspect < 2 and line.score < 0.6:  # a lamp, a wheel or a maker's mark
            return None
        lacking = 0 if characters >= _WHOLE else min(_PLATE_ASPECT - aspect, 2.5)
        box = line.padded(max(lacking, 0.5), 0.35).box
        left, top, right, bottom = np.clip(box, 0, frame.size * 2).tolist()
        return Detection(label=PLATE, score=line.score, box=(left, top, right, bottom)), is_sure

    def _carried(
        self, now: float, vehicles: list[Box], sure: Sequence[Detection]
    ) -> list[Detection]:
        """The plates that were lost, as to a blur, where their vehicles have taken them."""
        earlier, self._mounted, lost = self._mounted, [], []
        for plate in (each.box for each in sure):
            centre = complex(plate[0] + plate[2], plate[1] + plate[3]) / 2
            holder = next((box for box in vehicles if holds(box, centre)), None)
            self._mounted += [_Mounted.on(holder, plate, now)] if holder else []
        for each in earlier if vehicles else ():
            overlaps = iou(np.array([each.vehicle]), np.array(vehicles))[0]
            moved = replace(each, vehicle=vehicles[overlaps.argmax()])
            goes_on = overlaps.max() > _SAME_VEHICLE and 0 <= now - each.seen_at < _CARRY_SECONDS
            present = np.reshape([other.box for other in self._mounted], (-1, 4))
            if goes_on and not iou(np.array([grown(moved.box, 0.5)]), present).any():
                self._mounted.append(moved)
                lost.append(Detection(label=PLATE, score=0, box=grown(moved.box, 0.2)))
        return lost


def _is_clear(reading: Reading) -> bool:
    return bool(reading.scores) and float(np.mean(reading.scores)) >= 0.85


def _each_once(vehicles: Iterator[Box]) -> list[Box]:
    """A vehicle is often found as both a car and a truck."""
    kept: list[Box] = []
    for box in vehicles:
        if not (iou(np.array([box]), np.reshape(kept, (-1, 4))) > 0.7).any():
            kept.append(box)
    return kept


def _windows(frame: Frame, tile: Size) -> Iterator[tuple[Box, float]]:
    """Parts of the frame with their scales, which find far plates and one that fills it."""
    longest = max(frame.size)
    scale = _STILL_SIDE / longest if frame.is_still else max(_VIDEO_SIDE / longest, _LEAST_SCALE)
    scale = min(scale, 1)
    while True:
        width, height = (min(round(t / scale), s) for t, s in zip(tile, frame.size, strict=True))
        for x, y in product(window_starts(frame.width, width), window_starts(frame.height, height)):
            yield (x, y, x + width, y + height), scale
        if scale * longest < _COARSEST_SIDE:
            return
        scale /= _SCALE_STEP
