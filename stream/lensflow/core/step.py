"""A step of a pipeline: what it needs, what it gives, and its work on each frame."""

from __future__ import annotations

import asyncio
import itertools
import logging
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from lensflow.core.control import Controls
from lensflow.core.errors import contained, describe
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Size
from lensflow.core.info import PipelineInfo
from lensflow.core.known import Known
from lensflow.core.lazy import constant
from lensflow.core.parked import ParkedObject
from lensflow.core.result import Result

log = logging.getLogger("lensflow")

T = TypeVar("T")

Feature: TypeAlias = Literal[
    "objects",
    "tracks",
    "landmarks",  # of faces
    "hands",
    "poses",
    "mask",  # or a matte
    "person",  # the whole person's matte. A face parser's mask can stand in for it
    "events",  # of its objects' lives
    "recognition",  # who or what an object is, or the state that something is in
    "gate",  # marks the frames in which nothing has moved
    "backdrop",  # hides the room, by a blur or by something in its place
    "redaction",  # covers what must not be seen
    "reframing",  # moves the picture, so that places in it are not the camera's
    "enlargement",
    "duplication",  # shows the picture twice, with its objects on one of them
    "transparency",
]


@dataclass(frozen=True, slots=True)
class Declaration:
    """What one step of a recipe needs and gives. It is known before any model is loaded."""

    name: str
    requires: Collection[Feature]
    provides: Collection[Feature]
    uses: tuple[Feature, ...] = ()  # if they are there, so that a step on demand has to give them


@dataclass(frozen=True, slots=True, kw_only=True)
class StepContext:
    """What a camera gives its steps."""

    snapshots: bool = False  # someone wants a picture with each event
    # By line and direction. They outlast the steps, so that a reload does not reset them.
    line_totals: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By id: what an earlier run of this camera left open, until it is found again or ended.
    parked: dict[str, ParkedObject] = field(default_factory=dict)
    alerted_at: dict[str, float] = field(default_factory=dict)  # a media time for each rule
    # The latest media times at which a tracker saw an object that had not come to rest.
    followed_at: deque[float] = field(default_factory=lambda: deque(maxlen=64))
    controls: Callable[[], Controls] = Controls  # as they are now
    known: Callable[[], Known] = field(default_factory=lambda: constant(Known()))  # likewise
    # Given a frame, on the event loop: a call that blocks, and gives the same moment from the
    # camera's main stream, or else that frame. None if there is no such stream.
    sharper: Callable[[Frame], Callable[[], Frame] | None] = lambda _: None


class Step(ABC):
    """Adds to a Result. An instance belongs to one camera.

    The keyword-only parameters of its constructor are its options.
    """

    requires: ClassVar[tuple[Feature, ...]] = ()  # from the steps before it
    provides: ClassVar[tuple[Feature, ...]] = ()
    # If no step does, a camera can show its own video, and need not decode all of a still scene.
    changes_picture: ClassVar[bool] = True
    seconds_per_frame: ClassVar[float] = 0  # of one core, roughly, for placing it on a cluster

    auxiliary: ClassVar[bool] = False  # `--model` means another step's, if another has one

    least_frame_side: ClassVar[int] = 0  # pixels. It is not loaded before a frame has that many

    name = "step"  # as the recipe has it
    labels: tuple[str, ...] = ()  # of the objects that it finds
    mask_classes: tuple[str, ...] = ()  # of the mask that it sets, the background first
    matte_names: tuple[str, ...] = ()
    event_types: tuple[str, ...] = ()
    sees_a_hidden_room = False  # it comes before a backdrop or a redaction, so it keeps no picture

    # A stateful step gets one frame at a time, in order. Frames overlap in the others.
    stateful = False
    # Frames overlap in such a step too, but each runs up to its first `await` in order.
    begins_in_order = False
    # `look_ahead` is shown so many more frames before `process` gets one; fewer, of a camera.
    frames_ahead = 0

    @abstractmethod
    async def process(self, result: Result) -> Result:
        """Return the result with this step's part added. It runs on the event loop."""

    async def look_ahead(self, result: Result) -> None:  # noqa: B027
        """Take note of a frame that is to come. Frames come here one at a time, in order."""

    async def warm_up(self, size: Size) -> None:  # noqa: B027
        """Do now whatever would delay the first frame, which will be of that size."""

    async def close(self) -> None:  # noqa: B027
        """Release what the step holds."""

    @cached_property
    def context(self) -> StepContext:
        return StepContext()

    @cached_property
    def track_numbers(self) -> Iterator[int]:
        """Numbers for new tracks, which no other step of this camera is given."""
        return itertools.count(1)

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        """What the step needs and gives with those options. Override it if they matter."""
        return Declaration(name, cls.requires, cls.provides)

    @classmethod
    def more_models(cls, options: Mapping[str, Any]) -> Sequence[str]:
        """Built-in models that it needs. Its constructor is given their runners, after any own."""
        return ()

    @classmethod
    def order_fault(cls, before: Sequence[Declaration], after: Sequence[Declaration]) -> str | None:
        """Why it cannot stand there in a recipe, although its needs are met."""
        return None

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        """Learn what the earlier steps give, and add to that. Raises ConfigError at a misfit."""
        masks = (tuple(self.mask_classes),) if self.mask_classes else ()
        return replace(
            upstream,
            labels=_joined(upstream.labels, self.labels),
            masks=upstream.masks + masks,
            mattes=_joined(upstream.mattes, self.matte_names),
            event_types=_joined(upstream.event_types, self.event_types),
            private_picture=False,
        )

    def interrupt(self) -> Sequence[Event]:
        """The stream has stalled or ended, with no frame under way. Close what is open."""
        return ()

    def pause(self) -> Sequence[Event]:
        """As `interrupt`, for a camera that has only just gone offline, and may soon be back."""
        return self.interrupt()

    def hand_over(self) -> Sequence[Event]:
        """As `interrupt`, for a live camera that is stopped, and may soon be started again."""
        return self.interrupt()


class BlockingStep(Step):
    """A step of plain calls. It has a thread of its own, so that if it sticks, it sticks alone."""

    stateful = True

    __thread: ThreadPoolExecutor | None = None
    __latest: Future[Any] | None = None

    @abstractmethod
    def apply(self, result: Result) -> Result:
        """As `process`, on the step's thread."""

    def finish(self) -> None:
        """As `close`, on the step's thread."""

    async def process(self, result: Result) -> Result:
        return await self._on_own_thread(lambda: self.apply(result))

    async def close(self) -> None:
        await self._finish_with(self.finish)

    def _on_own_thread(self, function: Callable[[], T]) -> asyncio.Future[T]:
        self.__thread = self.__thread or ThreadPoolExecutor(1, f"lensflow-{self.name}")
        self.__latest = self.__thread.submit(contained, function)
        return asyncio.wrap_future(self.__latest)

    def _finish_with(self, function: Callable[[], T]) -> asyncio.Future[T]:
        if self.__latest and not self.__latest.done():  # it is stuck in a frame
            self.__leave_thread()
        finished = self._on_own_thread(function)
        self.__leave_thread()
        return finished

    def __leave_thread(self) -> None:
        if self.__thread:
            self.__thread.shutdown(wait=False)
        self.__thread = None


async def close_steps(steps: Sequence[Step]) -> None:
    """Close each step, and log whichever fail to."""
    for step in steps:
        try:
            await step.close()
        except Exception as error:
            log.error("%s", describe(error))


def _joined(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))
