"""Running a model on a crop of each object."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, TypeVar

from lensflow.core.detection import Detection
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.inference.engine import Tensor
from lensflow.models.loading import Runner
from lensflow.models.model import Model
from lensflow.steps.model_step import ModelStep
from lensflow.system.compute import ComputePool
from lensflow.system.ordering import Sequencer

M = TypeVar("M", bound=Model)
S = TypeVar("S")  # what a step remembers of one track
C = TypeVar("C")  # what its decoder needs to know of one crop


@dataclass(frozen=True, slots=True, eq=False)
class Inference(Generic[C]):
    """One run of the network on one object, which later frames may reuse."""

    future: asyncio.Future[list[Tensor]]
    crop: C
    media_time: float

    @property
    def outputs(self) -> list[Tensor]:
        return self.future.result()

    @property
    def failed(self) -> bool:
        return self.future.done() and (self.future.cancelled() or bool(self.future.exception()))


@dataclass(frozen=True, slots=True)
class Subject(Generic[S, C]):
    """One object in one frame, ready to be decoded."""

    detection: Detection
    state: S
    crop: C
    inference: Inference[C]  # of this crop, or of an earlier one that will do


@dataclass(slots=True)
class _Memory(Generic[S, C]):
    state: S
    latest: Inference[C] | None = None


class PerObjectStep(ModelStep[M], Generic[M, S, C]):
    """Runs a model on each chosen object. A subclass gives the crop rule and the decoder.

    Frames are cropped in order, overlap in the network, and are decoded in order.
    """

    begins_in_order = True

    def __init__(self, runner: Runner[M], *more: Runner[Any]) -> None:
        super().__init__(runner, *more)
        self._compute = ComputePool()
        self._memories: dict[int, _Memory[S, C]] = {}  # by track
        self._tickets, self._cropping, self._decoding = count(), Sequencer(), Sequencer()

    @abstractmethod
    def new_state(self) -> S: ...

    @abstractmethod
    def select(self, result: Result, known: Collection[int]) -> Sequence[Detection]:
        """The objects to run the model on. `known` are the tracks that are remembered."""

    @abstractmethod
    def crop(
        self, frame: Frame, detection: Detection, state: S, latest: Inference[C] | None
    ) -> tuple[C, Sequence[Tensor] | None]:
        """Cut out one object. No tensors means that the `latest` inference will do."""

    @abstractmethod
    def decode(self, result: Result, subjects: Sequence[Subject[S, C]]) -> Result:
        """Add what the model said to the result."""

    async def infer_crop(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return await self.runner.queue.infer(tensors)

    def remembered(self, result: Result, chosen: Sequence[Detection]) -> Collection[int | None]:
        """The tracks whose state is kept for the next frame."""
        return {each.track for each in (*chosen, *(track.detection for track in result.tracks))}

    async def process(self, result: Result) -> Result:
        ticket = next(self._tickets)
        try:
            async with self._cropping.turn(ticket):
                subjects = await self._start(result)
            await asyncio.gather(*(subject.inference.future for subject in subjects))
        except Exception:
            async with self._decoding.turn(ticket):
                raise
        async with self._decoding.turn(ticket):
            return await self._compute.run(self.decode, result, subjects)

    def interrupt(self) -> Sequence[Event]:
        self._memories = {}
        return ()

    async def _start(self, result: Result) -> list[Subject[S, C]]:
        frame, chosen = result.frame, self.select(result, self._memories.keys())
        kept = self.remembered(result, chosen)
        self._memories = {track: each for track, each in self._memories.items() if track in kept}
        pairs = [(detection, self._memory_of(detection)) for detection in chosen]

        def crop_all() -> list[tuple[C, Sequence[Tensor] | None]]:
            return [self.crop(frame, each, memory.state, memory.latest) for each, memory in pairs]

        crops = await self._compute.run(crop_all) if pairs else []
        subjects = []
        for (detection, memory), (crop, tensors) in zip(pairs, crops, strict=True):
            if tensors is not None:
                future = asyncio.ensure_future(self.infer_crop(tensors))
                memory.latest = Inference(future, crop, frame.media_time)
            assert memory.latest is not None
            subjects.append(Subject(detection, memory.state, crop, memory.latest))
        return subjects

    def _memory_of(self, detection: Detection) -> _Memory[S, C]:
        memory: _Memory[S, C] | None = None
        if detection.track is not None:
            memory = self._memories.get(detection.track)
        if memory is None:
            memory = _Memory(self.new_state())
            if detection.track is not None:
                self._memories[detection.track] = memory
        if memory.latest and memory.latest.failed:
            memory.latest = None
        return memory
