"""Finds text in a frame, and tells the number plates in it from the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Frame
from lensflow.models.kinds.text import Reading, TextDetector, TextReader
from lensflow.models.loading import Runner
from lensflow.steps.recognition.plate_text import ALIKE, Ballot, ballot_of
from lensflow.system.compute import compute
from lensflow.vision.boxes import shared_part
from lensflow.vision.plate_spot import likeliest_spot
from lensflow.vision.text_lines import TextLine, is_on_a_panel, two_row_pairs, whole_lines

Fits: TypeAlias = Callable[[TextLine], bool]  # whether a plate there is the one that is wanted

PLATE = "plate"  # the label of one
VEHICLES = "car", "truck", "bus", "motorcycle", "vehicle", "van", "motorbike"

_VEHICLE_SIDE, _MOST_ZOOM = 320, 3.0  # of a vehicle's crop, in the detector's pixels
_REGION_SIDES = 220, 640  # likewise
_AROUND = 0.06  # of a vehicle's box, which often cuts off a bumper
_CLOSE_WIDTH = 100  # of a line at its second look, in the detector's pixels
_CLOSE_REACH = 110, 62  # of that look, to each side
_LEAST_HEIGHT = 9  # pixels, of a line that can be read
_MOST_CANDIDATES = 3
_MOST_ASPECT = 9.0
# Margins across and down, and a stretch. What a seal or a frame is read as differs between them.
_WAYS_TO_READ = (0.1, 0.05, 0.85), (-0.15, 0.0, 1.1), (0.0, 0.12, 1.0)
_CERTAIN = 0.9  # each character's probability


@dataclass(frozen=True, slots=True)
class Plate:
    """A plate in one frame."""

    line: TextLine  # around all of its rows
    ballots: tuple[Ballot, ...]

    @property
    def best(self) -> Ballot:
        return max(self.ballots, key=lambda each: each.weight)

    @property
    def is_certain(self) -> bool:
        """Whether two ways of reading it have given one text, and left no doubt."""
        texts = [each.text for each in self.ballots if min(each.scores) >= _CERTAIN]
        return len(texts) > len({*texts})


class PlateSearch:
    """It keeps nothing between calls."""

    def __init__(self, detector: Runner[TextDetector], reader: Runner[TextReader]) -> None:
        self._detector, self._reader = detector, reader

    async def lines_in(self, frame: Frame, region: Box, scale: float) -> list[TextLine]:
        """The text in a part of the frame, as it is seen at that scale."""
        left, top, right, bottom = np.clip(region, 0, frame.size * 2).round().astype(int).tolist()
        if left >= right or top >= bottom:
            return []
        wanted = int((right - left) * scale), int((bottom - top) * scale)
        runner = await self._detector.for_frame(wanted)
        model, part = runner.model, (left, top, right, bottom)
        tensors, transform = await compute(lambda: model.prepare_at(frame.crop(part), scale))
        outputs = await runner.queue.infer(tensors)
        return whole_lines(model.decode(outputs, transform.from_region(-left, -top, 1, 1)))

    async def lines_on(self, frame: Frame, vehicle: Box) -> list[TextLine]:
        region = grown(vehicle, _AROUND)
        left, top, right, bottom = np.clip(region, 0, frame.size * 2).tolist()
        scale = (_VEHICLE_SIDE - 1) / max(right - left, bottom - top, 1)
        return await self.lines_in(frame, region, min(scale, _MOST_ZOOM))

    async def lines_at_the_spot(self, frame: Frame, vehicle: Box) -> list[TextLine]:
        """The text where a plate is likeliest."""
        spot = await compute(likeliest_spot, frame, vehicle)
        return await self._lines_near(frame, spot) if spot else []

    async def read(
        self, frame: Frame, rows: Sequence[TextLine], way: Sequence[float] = _WAYS_TO_READ[0]
    ) -> Reading:
        model, text, scores = self._reader.model, "", tuple[float, ...]()
        for row in rows:
            tensors = await compute(model.prepare_line, frame.picture, row.padded(*way[:2]), way[2])
            reading = model.decode(await self._reader.queue.infer(tensors), ALIKE)
            text, scores = text + reading.text, scores + reading.scores
        return Reading(text, scores)

    async def plate_on(self, frame: Frame, vehicle: Box, fits: Fits) -> Plate | None:
        """The likeliest spot is tried first, which is cheaper than searching the whole."""
        spot = await compute(likeliest_spot, frame, vehicle)
        rows = await self._closer(frame, spot) if spot else None
        if rows and fits(_around(rows)) and (plate := await self._as_plate(frame, rows)):
            return plate
        lines = await self.lines_on(frame, vehicle)
        return await self._plate_among(frame, lines, fits)

    async def plate_in(
        self, frame: Frame, region: Box, apart_from: Sequence[Box] = ()
    ) -> Plate | None:
        """A plate that may take up anything from a twentieth of the region to all of it."""

        def is_new(line: TextLine) -> bool:
            return not any(holds(box, line.centre) for box in apart_from)

        longest = max(region[2] - region[0], region[3] - region[1], 1)
        for side in _REGION_SIDES[: 2 if longest > _VEHICLE_SIDE else 1]:
            lines = await self.lines_in(frame, region, side / longest)
            if plate := await self._plate_among(frame, lines, is_new):
                return plate
        return None

    async def _plate_among(
        self, frame: Frame, lines: Sequence[TextLine], fits: Fits
    ) -> Plate | None:
        """The plate with the largest letters, which a dealer's name on its frame never has."""
        groups = [rows for rows in _groups_of(lines) if fits(_around(rows))]
        for rows in groups[:_MOST_CANDIDATES]:
            closer = await self._closer(frame, _around(rows))
            if plate := await self._as_plate(frame, closer or rows):
                return plate
        return None

    async def _closer(self, frame: Frame, whole: TextLine) -> Sequence[TextLine] | None:
        """A second look parts what has run together, and joins what has fallen apart."""
        for group in _groups_of(await self._lines_near(frame, whole)):
            found = _around(group)
            is_there = shared_part(np.array([found.box]), np.array([whole.box])).item() > 0.5
            if is_there and found.width < 2 * max(whole.width, 3 * whole.height):
                return group
        return None

    async def _lines_near(self, frame: Frame, line: TextLine) -> list[TextLine]:
        scale = _CLOSE_WIDTH / max(line.width, 3 * line.height)
        (x, y), (across, down) = (
            (line.centre.real, line.centre.imag),
            np.divide(_CLOSE_REACH, scale),
        )
        return await self.lines_in(frame, (x - across, y - down, x + across, y + down), scale)

    async def _as_plate(self, frame: Frame, rows: Sequence[TextLine]) -> Plate | None:
        whole, height = _around(rows), min(row.height for row in rows)
        # A vehicle that comes into view shows only a part of its plate, which reads as well.
        left, top, right, bottom = whole.padded(-0.2 if frame.is_still else 1.5, -0.2).box
        is_whole = left > 0 and top > 0 and right < frame.width and bottom < frame.height
        if not (is_whole and await compute(is_on_a_panel, frame.picture, whole, height)):
            return None
        ballots: list[Ballot] = []
        for way in _WAYS_TO_READ:
            reading = await self.read(frame, rows, way)
            if ballot := ballot_of(reading):
                ballots.append(ballot)
            elif not ballots:
                return None
            if Plate(whole, tuple(ballots)).is_certain:
                break
        return Plate(whole, tuple(ballots)) if len(ballots) > 1 else None


def grown(box: Box, share: float) -> Box:
    """By that share of its sides, on each side."""
    across, down = share * (box[2] - box[0]), share * (box[3] - box[1])
    return box[0] - across, box[1] - down, box[2] + across, box[3] + down


def holds(box: Box, point: complex) -> bool:
    return box[0] <= point.real <= box[2] and box[1] <= point.imag <= box[3]


def _around(rows: Sequence[TextLine]) -> TextLine:
    return reduce(TextLine.joined, rows)


def _groups_of(lines: Sequence[TextLine]) -> list[Sequence[TextLine]]:
    """The single lines and the pairs that are shaped like plates, the tallest first."""

    def candidates() -> Iterator[Sequence[TextLine]]:
        legible = [each for each in lines if each.height >= _LEAST_HEIGHT and each.score > 0.35]
        pairs = two_row_pairs(legible)
        yield from pairs
        single = (each for each in legible if not any(each in pair for pair in pairs))
        yield from (each.rows for each in single if 1 < each.width / each.height < _MOST_ASPECT)

    return sorted(candidates(), key=lambda rows: -_around(rows).height)
