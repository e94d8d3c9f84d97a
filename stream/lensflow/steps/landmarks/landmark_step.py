"""What the steps for faces, hands and bodies share."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Generic, TypeVar

from lensflow.core.detection import Detection
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.models.landmarks import LandmarkModel
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.landmarks.follower import Follower
from lensflow.steps.landmarks.owners import with_owners
from lensflow.steps.model_step import ModelStep

M = TypeVar("M", bound=LandmarkModel)

Steady = Annotated[
    bool, Option("Smooth the points over time, and skip frames in which they look the same.")
]


class LandmarkStep(ModelStep[M], Generic[M]):
    """Gives landmarks to objects that an earlier step has found, with a Follower for each track."""

    changes_picture = False
    stateful = True

    def __init__(self, runner: Runner[M], *more: Runner[Any], steady: bool) -> None:
        super().__init__(runner, *more)
        self._steady = steady
        self.followers: dict[int, Follower] = {}

    @abstractmethod
    def select(self, result: Result) -> Sequence[Detection]:
        """The objects that are to have landmarks."""

    @abstractmethod
    async def describe(self, frame: Frame, found: Detection, follower: Follower) -> Detection:
        """The object, with what its follower has read in this frame."""

    @abstractmethod
    def explains(self, follower: Follower, found: Detection) -> bool:
        """Whether what a detector has found is the subject that the follower has in view."""

    async def find(self, frame: Frame, found: Detection, follower: Follower) -> None:
        """Start the follower on what a detector has found."""
        await follower.find(frame, self.model.square_by_detection(found))

    def new_follower(self) -> Follower:
        runner: Runner[Any] = self.runner
        return Follower(runner, steady=self._steady)

    async def process(self, result: Result) -> Result:
        chosen = self.select(result)
        pairs = [(f, self.followers.get(f.track or 0) or self.new_follower()) for f in chosen]
        self.followers = {found.track: follower for found, follower in pairs if found.track}
        described = await asyncio.gather(*(self._update(result.frame, *pair) for pair in pairs))
        new = dict(zip(map(id, chosen), described, strict=True))
        objects = [new.get(id(each), each) for each in result.objects]
        return replace(result, objects=with_owners(objects))

    def interrupt(self) -> Sequence[Event]:
        self.followers = {}
        return ()

    async def _update(self, frame: Frame, found: Detection, follower: Follower) -> Detection:
        if not (await follower.follow(frame) and self.explains(follower, found)):
            await self.find(frame, found, follower)
        return await self.describe(frame, found, follower)
