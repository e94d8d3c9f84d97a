"""The step `read-plates`."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.frame import Frame, Size
from lensflow.core.info import PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Declaration
from lensflow.models.kinds.text import TextDetector, TextReader
from lensflow.models.loading import Runner
from lensflow.steps.model_step import ModelStep
from lensflow.steps.recognition.plate_search import (
    PLATE,
    VEHICLES,
    Plate,
    PlateSearch,
    grown,
    holds,
)
from lensflow.steps.recognition.plate_text import UNSURE, elect, faults_between, is_mixed, owner_of
from lensflow.steps.recognition.recogniser import Recogniser, Study, side_of
from lensflow.steps.recognition.teachable import Teachable
from lensflow.system.names import plain_label
from lensflow.vision.boxes import iou
from lensflow.vision.text_lines import TextLine

_LEAST_WIDTH = 150  # of a vehicle in pixels, below which its plate cannot be read
_NARROW = {"motorcycle": 0.4, "motorbike": 0.4}  # of that, for those that are mostly plate
_AGREEING = 2  # looks
_MOST_IN_A_ROW = 16  # tries at a plate that shows, before they grow rarer
_MUCH_NEARER = 1.4  # times as large, at which a plate that left some doubt is read again
_SAME_VEHICLE = 0.7  # intersection over union


class ReadPlates(Recogniser[Plate], Teachable, ModelStep[TextReader]):
    """Reads each vehicle's number plate, and names the vehicle if the plate is a known one.

    In a still picture, a plate that belongs to no vehicle becomes an object labelled `plate`.
    """

    model_type = TextReader
    learns = "plates"
    usual_model = "text-reader"
    seconds_per_frame = 0.01
    interval, eager_tries = 0.2, 6  # a passing car's plate is in view for a second

    def __init__(self, reader: Runner[TextReader], detector: Runner[TextDetector]) -> None:
        super().__init__(reader, detector)
        self._detector, self._search = detector, PlateSearch(detector, reader)
        # Of the latest frames, since a live camera's look comes later: index, width and vehicles.
        self._scenes: deque[tuple[int, int, list[Detection]]] = deque(maxlen=64)

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        return ["text-detector"]

    @classmethod
    def order_fault(cls, before: Sequence[Declaration], after: Sequence[Declaration]) -> str | None:
        if any("redaction" in step.provides for step in before):
            return "'read-plates' could read what is hidden. Put it before 'hide-faces'."
        return None

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        known = (*upstream.labels, *(each for one in upstream.detectors for each in one.labels))
        named = dict.fromkeys((*upstream.named_labels, *filter(_has_a_plate, known)))
        return replace(super().connect(upstream), named_labels=tuple(named), reads_plates=True)

    async def warm_up(self, size: Size) -> None:
        """The first car would be gone before the sizes for its looks were compiled."""
        for each in self._detector.model.listed_sizes:
            await self._detector.for_frame(each)

    async def process(self, result: Result) -> Result:
        frame = result.frame
        if frame.is_still:
            return await self._of_a_photograph(result)
        seen = [each for each in (*result.objects, *result.ignored) if _is_a_vehicle(each)]
        self._scenes.append((frame.index, frame.width, seen))
        return await super().process(result)

    def wants(self, found: Detection) -> bool:
        return _has_a_plate(found.label) and _is_near(found, self.detail)

    def pause_for(self, study: Study[Plate], found: Detection) -> float:
        if "plate" not in study.fields:
            is_passing = study.looks and not found.stationary and study.tries < _MOST_IN_A_ROW
            return self.interval if is_passing else super().pause_for(study, found)
        is_nearer = side_of(found) > _MUCH_NEARER * study.largest
        is_settled = sum(each.is_certain for each in study.looks) >= _AGREEING
        return self.interval if is_nearer and not is_settled else math.inf

    async def look(self, frame: Frame, found: Detection) -> Plate | None:
        scenes = (each for each in reversed(self._scenes) if each[0] <= frame.index)
        _, width, vehicles = next(scenes, self._scenes[0])
        if not _is_near(found, 1):
            return None
        others = [
            each.scaled(frame.width / width) for each in vehicles if each.track != found.track
        ]
        return await self._plate_of(frame, found, others)

    def conclude(self, looks: Sequence[Plate], *, still: bool) -> Mapping[str, Any]:
        text = elect([ballot for look in looks for ballot in look.ballots])
        known, needed = self.context.known().of("plates"), 1 if still else _AGREEING
        alone, fields = [look.best.text for look in looks], {}
        is_repeated = still or sum(not faults_between(each, text) for each in alone) >= needed
        if text and UNSURE not in text and is_repeated:
            fields["plate"] = text
        name = owner_of(text, known)  # to which an unsure character is the one wrong one
        if name and sum(owner_of(each, known) == name for each in alone) >= needed:
            fields["name"] = name
        return fields

    async def _plate_of(
        self, frame: Frame, found: Detection, others: Sequence[Detection]
    ) -> Plate | None:
        if not _is_a_vehicle(found):  # a detector of plates has found it
            return await self._search.plate_in(frame, grown(found.box, 0.5))
        return await self._search.plate_on(frame, found.box, lambda it: _owns(found, it, others))

    async def _of_a_photograph(self, result: Result) -> Result:
        frame, objects, plates = result.frame, list(result.objects), list[Box]()
        vehicles = [each for each in (*objects, *result.ignored) if _is_a_vehicle(each)]

        def take(plate: Plate | None) -> Mapping[str, Any]:
            if plate is None or any(holds(box, plate.line.centre) for box in plates):
                return {}
            if fields := self.conclude([plate], still=True):
                plates.append(plate.line.box)
            return fields

        for number, found in enumerate(result.objects):
            if _has_a_plate(found.label) and _is_near(found, 1):
                others = [each for each in vehicles if each is not found]
                objects[number] = replace(found, **take(await self._plate_of(frame, found, others)))
        # The detector may miss a vehicle that fills the picture, or take its parts for several.
        plate = await self._search.plate_in(frame, (0, 0, *frame.size), apart_from=plates)
        if plate and (fields := take(plate)):
            owners = (n for n, each in enumerate(objects) if each in vehicles and not each.plate)
            own = next((n for n in owners if _owns(objects[n], plate.line, vehicles)), None)
            if own is not None:
                objects[own] = replace(objects[own], **fields)
            elif _is_a_loose_plate(plate, result):
                line = plate.line
                objects.append(Detection(label=PLATE, score=line.score, box=line.box, **fields))
        return replace(result, objects=tuple(objects))


def _is_a_loose_plate(plate: Plate, result: Result) -> bool:
    """A sign has a panel too, so a word or a number needs at least a trace of a vehicle."""
    if any(holds(each.box, plate.line.centre) for each in result.ignored):
        return False
    traces = filter(_is_a_vehicle, (*result.objects, *result.weak))
    return is_mixed(plate.best.text) or any(holds(each.box, plate.line.centre) for each in traces)


def _has_a_plate(label: str) -> bool:
    return plain_label(label) in (*VEHICLES, PLATE)


def _is_a_vehicle(found: Detection) -> bool:
    return plain_label(found.label) in VEHICLES


def _is_near(found: Detection, zoom: float) -> bool:
    label = plain_label(found.label)
    share = 0.25 if label == PLATE else _NARROW.get(label, 1)
    return zoom * (found.box[2] - found.box[0]) >= share * _LEAST_WIDTH


def _fits(vehicle: Detection, line: TextLine) -> bool:
    """Whether a plate could be there, and so large. A close-up shows only a part of a vehicle."""
    left, top, right, bottom = vehicle.box
    is_low = line.centre.imag > top + 0.25 * (bottom - top)
    share = line.width / (right - left) * _NARROW.get(plain_label(vehicle.label), 1)
    return holds(grown(vehicle.box, 0.03), line.centre) and is_low and 0.04 < share < 0.55


def _owns(vehicle: Detection, line: TextLine, others: Sequence[Detection]) -> bool:
    """Where boxes overlap, a plate is nobody's unless one of them is in front and around it."""

    def off_centre(each: Detection) -> float:
        left, _, right, _ = each.box
        return abs(line.centre.real - (left + right) / 2) / (right - left)

    def beats(rival: Detection) -> bool:
        if iou(np.array([vehicle.box]), np.array([rival.box])).item() > _SAME_VEHICLE:
            return True
        return vehicle.box[3] > rival.box[3] and off_centre(vehicle) < off_centre(rival)

    return _fits(vehicle, line) and all(beats(each) for each in others if _fits(each, line))
