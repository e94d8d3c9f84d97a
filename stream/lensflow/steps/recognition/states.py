"""The step `states`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from lensflow.core.detection import Box, TopLabels
from lensflow.core.errors import ConfigError
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Pixels
from lensflow.core.info import ClassifierInfo, PipelineInfo
from lensflow.core.known import UNKNOWN, Example
from lensflow.core.parked import is_parked
from lensflow.core.result import Result
from lensflow.core.transform import Floats
from lensflow.models.kinds.image_embedding import ImageEmbedder
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.custom_events import add_event
from lensflow.steps.recognition.aside import Aside
from lensflow.steps.recognition.embedding_step import (
    EmbeddingStep,
    check_size,
    in_pixels,
    picture_of,
)
from lensflow.steps.recognition.sensor import Sensor, answer_of
from lensflow.steps.tracking.stationary import overlap
from lensflow.system.compute import compute
from lensflow.vision.state_matching import Match, evened, match_state

_GLANCE_SECONDS = 1.0
_LEAST_SIDE = 16  # pixels


class States(EmbeddingStep):
    """Says which of the states in `known/states` each sensor is in, and raises `state` events."""

    learns = "states"
    provides = ("recognition",)
    changes_picture = False
    event_types = ("state",)
    stateful = True

    def __init__(
        self,
        runner: Runner[ImageEmbedder],
        *,
        sensors: Annotated[
            dict[str, tuple[str, ...]] | None, Option("Each one's states. The examples set it.")
        ] = None,
    ) -> None:
        super().__init__(runner)
        self._states = sensors or {}
        self._sensors = {name: Sensor() for name in self._states}
        self._told: dict[str, str] = {}  # by sensor, the state of its last event
        self._glanced_at = -math.inf
        self._aside = Aside("states")

    @classmethod
    def options_for(cls, examples: Sequence[Example]) -> Mapping[str, Any]:
        sensors = {
            sensor: tuple(dict.fromkeys(e.name for e in examples if e.sensor == sensor))
            for sensor in dict.fromkeys(each.sensor for each in examples)
        }
        return {"sensors": sensors}

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        for name in self._states.keys() & upstream.classifiers.keys():
            raise ConfigError(f"A sensor and a classifier are both called '{name}'. Rename one.")
        own = {
            name: ClassifierInfo(
                labels=(*states, UNKNOWN), of_objects=False, follows_events=False, is_sensor=True
            )
            for name, states in self._states.items()
        }
        return replace(super().connect(upstream), classifiers={**upstream.classifiers, **own})

    async def learn(self, example: Example) -> Example:
        frame = await picture_of(example)
        area = frame.crop(in_pixels(example.box, frame))
        what = f"In {example.path}, the area of '{example.sensor}'"
        check_size(area, _LEAST_SIDE, what, "Make the area larger.")
        return replace(example, features=await self.embed(evened(area, self.model.size)))

    async def process(self, result: Result) -> Result:
        frame = result.frame
        if frame.is_still:
            return _answered(
                result, {name: await self._of_a_still(frame, name) for name in self._states}
            )
        is_due = abs(frame.media_time - self._glanced_at) >= _GLANCE_SECONDS - 1e-3
        if is_due and self._aside.is_free:
            self._glanced_at = frame.media_time
            found = (each.detection for each in result.tracks if each.confirmed)
            things = [e.box for e in found if not is_parked(e.label, stationary=e.stationary)]
            await self._aside.run(self._glance(frame, things), frame)
        answers: dict[str, TopLabels] = {}
        for name, sensor in self._sensors.items():
            if sensor.score is not None:
                answers[name] = ((sensor.state or UNKNOWN, sensor.score),)
            if sensor.state and sensor.state != self._told.get(name):
                result = self._tell(result, name, sensor.state)
        return _answered(result, answers)

    def interrupt(self) -> Sequence[Event]:
        for sensor in self._sensors.values():
            sensor.interrupt()
        return ()

    async def close(self) -> None:
        await self._aside.finish()
        await super().close()

    def _tell(self, result: Result, name: str, state: str) -> Result:
        previous, self._told[name] = self._told.get(name), state
        details = {"label": name, "state": state, "previous": previous}
        first = {} if previous else {"initial": True}
        return add_event(result, "state", None, details | first | {"message": f"{name}: {state}"})

    async def _of_a_still(self, frame: Frame, name: str) -> TopLabels:
        examples = self._examples_of(name, frame)
        view = await compute(self._view, frame, examples)
        return (answer_of((await self._look(view, examples))[0]),)

    async def _glance(self, frame: Frame, things: Sequence[Box]) -> None:
        for name, sensor in self._sensors.items():
            examples = self._examples_of(name, frame)
            view = await compute(self._view, frame, examples)
            if sensor.needs_a_look(view, frame.media_time, examples):
                area = _area(frame, examples)
                blocked = any(overlap(each, area) > 0 for each in things)
                sensor.see(*await self._look(view, examples), frame.media_time, blocked=blocked)

    def _examples_of(self, name: str, frame: Frame) -> list[Example]:
        """None, if some state has lost all of its own: it would be taken for another."""
        examples = [e for e in self.context.known().of("states", frame.camera) if e.sensor == name]
        return examples if {each.name for each in examples} == {*self._states[name]} else []

    def _view(self, frame: Frame, examples: Sequence[Example]) -> Pixels:
        left, top, right, bottom = _area(frame, examples)
        left, top = min(left, frame.width - 2), min(top, frame.height - 2)
        area = frame.crop((left, top, max(right, left + 2), max(bottom, top + 2)))
        return evened(area, self.model.size)

    async def _look(self, view: Pixels, examples: Sequence[Example]) -> tuple[Match | None, Floats]:
        patches = await self.embed(view)

        def match() -> Match:
            features = np.array([each.features for each in examples])
            return match_state(patches, features, [each.name for each in examples])

        return await compute(match) if examples else None, patches


def _area(frame: Frame, examples: Sequence[Example]) -> Box:
    return in_pixels(examples[0].box if examples else None, frame)


def _answered(result: Result, answers: Mapping[str, TopLabels]) -> Result:
    return replace(result, classifications={**result.classifications, **answers})
