"""Finds, frame by frame, whatever may be a number plate, for `hide-faces` to cover."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Literal, TypeAlias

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
from lensflow.system.compute import compute
from lensflow.vision.boxes import covered_part, iou
from lensflow.vision.plate_spot import likeliest_spot
from lensflow.vision.search_windows import window_starts
from lensflow.vision.text_lines import TextLine, is_on_a_panel, two_row_pairs

# Surely a plate; perhaps one; clearly some other text; and no text.
_Verdict: TypeAlias = Literal["plate", "doubt", "other", "nothing"]

MODELS = "yolox-nano", "yolox-cctv", "text-detector", "text-reader"  # as `PlatePlaces` takes them

_VEHICLE_SCORE, _SURE_VEHICLE = 0.15, 0.2  # the second is covered even if it shows no text
_BLOB = 80  # pixels of height, from which a squat line may be a whole vehicle
_CLEAR, _FAIRLY_CLEAR = 0.85, 0.7  # the mean probability of the characters of a line
_LEAST_VEHICLE = 80  # pixels across. A smaller one's plate is a smudge
_LEAST_WIDTH = 12  # pixels, of a line
_STILL_SIDE, _VIDEO_SIDE = 4000, 1120  # pixels, to which a larger frame is reduced
_LEAST_SCALE = 0.5  # of a video, however large it is
_SCALE_STEP, _COARSEST_SIDE = 3.5, 400
_WHOLE = 6  # characters, with which a line is no mere part of a plate
_ROW = 4  # characters, with which a squat line is one row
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
        self,
        by_day: Runner[Detector],
        by_night: Runner[Detector],
        detector: Runner[TextDetector],
        reader: Runner[TextReader],
    ) -> None:
        super().__init__(by_day, by_night, detector, reader)
        self._for_vehicles = by_day, by_night
        self._search, self._tile = PlateSearch(detector, reader), detector.model.size
        self._mounted: list[_Mounted] = []

    async def process(self, result: Result) -> Result:
        """The result with only the plates, and as `weak` those that are in doubt. None has text."""
        frame = result.frame
        found = await asyncio.gather(*(_vehicles_in(frame, each) for each in self._for_vehicles))
        vehicles = _each_once(sorted(chain(*found), key=lambda each: -each.score))
        near = [each for each in vehicles if each.box[2] - each.box[0] >= _LEAST_VEHICLE]
        looks = await asyncio.gather(
            *(self._search.lines_on(frame, each.box) for each in near),
            *(self._search.lines_in(frame, *window) for window in _windows(frame, self._tile)),
        )
        # The detector may take a whole vehicle for one character, and then shows no text on it.
        blobs = (each for each in chain(*looks) if each.height > max(each.width / 2, _BLOB))
        missed = (Detection(label="", score=0, box=each.box) for each in blobs if each.score > 0.5)
        bodies = _each_once([*near, *missed])
        looks += await asyncio.gather(
            *(self._search.lines_at_the_spot(frame, e.box) for e in bodies)
        )
        boxes = [each.box for each in vehicles]
        judged = await self._judge_all(frame, looks, boxes)
        sure, doubted = judged["plate"], judged["doubt"]
        if frame.is_still or result.cut:
            self._mounted = []
        if not frame.is_still:
            doubted += self._carried(frame.media_time, boxes, sure)
        for each in (each for each in near if each.score >= _SURE_VEHICLE):
            if not any(holds(each.box, _centre_of(plate)) for plate in sure):
                spot = await compute(likeliest_spot, frame, each.box, judged["other"])
                doubted += [spot.padded(1, 0.7).box] if spot else []
        return Result(frame=frame, objects=_plates(frame, sure, 1), weak=_plates(frame, doubted, 0))

    async def _judge_all(
        self, frame: Frame, looks: Sequence[Sequence[TextLine]], vehicles: Sequence[Box]
    ) -> dict[_Verdict, list[Box]]:
        """A line that several looks have found is read once."""
        judged: dict[_Verdict, list[Box]] = defaultdict(list)
        for upper, lower in chain(*map(two_row_pairs, looks)):  # neither row has a panel of its own
            both, row = upper.joined(lower), min(upper.height, lower.height)
            if not await compute(is_on_a_panel, frame.picture, both, row):
                continue
            on_vehicle = any(_could_carry(each, both) for each in vehicles)
            if on_vehicle or ballot_of(await self._search.read(frame, (upper, lower))):
                judged["doubt"].append(both.padded(0.25, 0.2).box)
        for line in sorted(chain(*looks), key=lambda each: -each.score):
            done = np.reshape([*judged["plate"], *judged["doubt"], *judged["other"]], (-1, 4))
            if not (covered_part(np.array([line.box]), done) > 0.8).any():
                on_vehicle = any(_could_carry(each, line) for each in vehicles)
                verdict, cover = await self._judge(frame, line, on_vehicle=on_vehicle)
                judged[verdict].append(cover)
        return judged

    async def _judge(
        self, frame: Frame, line: TextLine, *, on_vehicle: bool
    ) -> tuple[_Verdict, Box]:
        aspect = line.width / line.height
        if aspect < 1 or line.width < _LEAST_WIDTH or (line.score < 0.4 and not on_vehicle):
            return "nothing", line.box
        reading = await self._search.read(frame, [line])
        rows = [line]
        if len(reading.text) < _ROW and len(line.rows) > 1:
            in_two = await self._search.read(frame, line.rows)
            if _is_clear(in_two) and ballot_of(in_two):
                rows, reading = line.rows, in_two
        characters = sum(map(str.isalnum, reading.text))
        has_digits = any(map(str.isdigit, reading.text))
        reads_as_one = ballot_of(reading) is not None and _is_clear(reading, _FAIRLY_CLEAR)
        on_panel = await compute(is_on_a_panel, frame.picture, line, rows[0].height)
        if _is_clear(reading) and is_other_text(reading) and not (on_vehicle and on_panel):
            return "other", line.box
        # It may be one row of two, or what is left of a plate at the frame's edge.
        is_whole = characters >= _WHOLE or (_is_clear(reading) and not has_digits)
        across = 0.5 if is_whole else min(max(_PLATE_ASPECT - aspect, 0.5), 2)
        cover = line.padded(across / len(rows), 0.35 / len(rows)).box
        if reads_as_one and has_digits and on_panel:
            return "plate", cover
        if on_vehicle:  # the detector takes wheels and lamps for single characters
            is_a_badge = _is_clear(reading) and not (has_digits or on_panel)
            may_be_one = not is_a_badge and (characters >= 2 or aspect >= 2)
        elif on_panel:
            is_blurred = not _is_clear(reading) and line.score > 0.75 and 2.5 < aspect < 6.5
            is_a_part = has_digits and characters >= 3 and _is_clear(reading, 0.5)
            may_be_one = reads_as_one or is_blurred or is_a_part
        else:
            may_be_one = reads_as_one and has_digits and characters >= _WHOLE
        return "doubt" if may_be_one else "nothing", cover

    def _carried(self, now: float, vehicles: Sequence[Box], sure: Sequence[Box]) -> list[Box]:
        """The plates that were lost, as to a blur, where their vehicles have taken them."""
        earlier, self._mounted, lost = self._mounted, [], []
        for plate in sure:
            holder = next((box for box in vehicles if holds(box, _centre_of(plate))), None)
            self._mounted += [_Mounted.on(holder, plate, now)] if holder else []
        for each in earlier if vehicles else ():
            overlaps = iou(np.array([each.vehicle]), np.array(vehicles))[0]
            moved = replace(each, vehicle=vehicles[overlaps.argmax()])
            goes_on = overlaps.max() > _SAME_VEHICLE and 0 <= now - each.seen_at < _CARRY_SECONDS
            present = np.reshape([other.box for other in self._mounted], (-1, 4))
            if goes_on and not iou(np.array([grown(moved.box, 0.5)]), present).any():
                self._mounted.append(moved)
                lost.append(grown(moved.box, 0.15))
        return lost


def _is_clear(reading: Reading, least: float = _CLEAR) -> bool:
    return bool(reading.scores) and float(np.mean(reading.scores)) >= least


async def _vehicles_in(frame: Frame, detector: Runner[Detector]) -> list[Detection]:
    runner = await detector.for_frame(frame.size)
    tensors, transform = await compute(runner.model.prepare_frame, frame)
    outputs = await runner.queue.infer(tensors)
    found = runner.model.decode(outputs, transform, frame.size, _VEHICLE_SCORE)
    return [each for each in found if each.label in VEHICLES]


def _could_carry(vehicle: Box, line: TextLine) -> bool:
    """Whether the line is on the vehicle, and small enough for its plate."""
    side = max(vehicle[2] - vehicle[0], vehicle[3] - vehicle[1])
    is_small = line.width < 0.6 * side and line.height < 0.2 * side
    return is_small and line.width < 9 * line.height and holds(grown(vehicle, 0.05), line.centre)


def _centre_of(box: Box) -> complex:
    return complex(box[0] + box[2], box[1] + box[3]) / 2


def _plates(frame: Frame, boxes: Sequence[Box], score: float) -> tuple[Detection, ...]:
    inside = (np.clip(box, 0, frame.size * 2).tolist() for box in boxes)
    return tuple(Detection(label=PLATE, score=score, box=tuple(box)) for box in inside)


def _each_once(vehicles: Iterable[Detection]) -> list[Detection]:
    """A vehicle is often found as both a car and a truck."""
    kept: list[Detection] = []
    for each in vehicles:
        if not (iou(np.array([each.box]), np.reshape([k.box for k in kept], (-1, 4))) > 0.7).any():
            kept.append(each)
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
