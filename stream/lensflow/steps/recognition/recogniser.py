"""Takes a few looks at each tracked object, and keeps what they add up to."""

from __future__ import annotations

import asyncio
import math
from abc import abstractmethod
from collections import deque
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from lensflow.core.detection import Detection
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.known import Known
from lensflow.core.parked import is_parked
from lensflow.core.result import Result
from lensflow.core.step import Step
from lensflow.steps.recognition.aside import Aside

L = TypeVar("L")  # what one look has told

_MOST_LOOKS = 12  # that are remembered of one track
_AT_ONCE = 2  # objects in one frame of a live camera
_NEARER = 1.25  # times as large as at any look so far, which makes one worth taking sooner
_USUAL_MAIN_STREAM = 2560  # pixels across, until one has been seen
_HIDDEN_SECONDS = 0.75
_LONGEST_PAUSE = 30.0  # seconds


@dataclass(slots=True)
class Study(Generic[L]):
    """What is known of one track. Its times are media times."""

    looks: deque[L] = field(default_factory=lambda: deque(maxlen=_MOST_LOOKS))
    fields: Mapping[str, Any] = field(default_factory=dict)  # for its Detection
    tries: int = 0  # including those that told nothing
    tried_at: float = -math.inf
    missed_since: float | None = None
    largest: float = 0.0  # its box's side at any try, in pixels


class Recogniser(Step, Generic[L]):
    """A subclass says which objects it wants, how to look at one, and what the looks add up to.

    A live camera's frames do not wait: a later frame gets the outcome. A file's frames do, so
    that it always gives the same results. A still picture has one look at each object.
    """

    requires = ("objects",)
    provides = ("recognition",)
    changes_picture = False
    stateful = True

    needs_detail: ClassVar[bool] = True  # so it looks at the camera's main stream, if there is one
    interval: ClassVar[float] = 0.4  # seconds between the first looks
    eager_tries: ClassVar[int] = 4  # after which each pause is twice the one before

    detail = 1.0  # how many times as wide as a frame the picture of a look may be

    _known: Known | None = None

    @abstractmethod
    def wants(self, found: Detection) -> bool: ...

    @abstractmethod
    async def look(self, frame: Frame, found: Detection) -> L | None:
        """What one frame tells of an object, if anything. Its box is in that frame's pixels."""

    @abstractmethod
    def conclude(self, looks: Sequence[L], *, still: bool) -> Mapping[str, Any]:
        """Values for the fields of its Detection, from its latest looks, the oldest first."""

    def pause_for(self, study: Study[L], found: Detection) -> float:
        """Seconds from one try to the next."""
        if not study.fields and side_of(found) > _NEARER * study.largest:
            return self.interval
        doublings = min(max(study.tries + 1 - self.eager_tries, 0), 16)
        return min(self.interval * 2.0**doublings, _LONGEST_PAUSE * (10 if found.stationary else 1))

    @cached_property
    def studies(self) -> dict[int | None, Study[L]]:
        """By track."""
        return {}

    async def process(self, result: Result) -> Result:
        frame = result.frame
        if not result.tracks:
            self.studies.clear()
            return await self._of_a_still(result) if frame.is_still else result
        for track in self.studies.keys() - {each.detection.track for each in result.tracks}:
            del self.studies[track]
        self._doubt_who_was_hidden(result)
        if (known := self.context.known()) is not self._known:
            self._known = known
            for study in self.studies.values():
                study.fields, study.tries = self.conclude(list(study.looks), still=False), 0
        if self.needs_detail and self.detail == 1 and self.context.sharper(frame):
            self.detail = max(_USUAL_MAIN_STREAM / frame.width, 1.01)
        if self._aside.is_free and (due := self._due(result)):
            subjects = due if frame.is_video_file else due[:_AT_ONCE]
            await self._aside.run(self._start(frame, subjects), frame)
        if not any(study.fields for study in self.studies.values()):
            return result
        tracks = tuple(
            replace(each, detection=self._told(each.detection)) for each in result.tracks
        )
        return replace(result, objects=tuple(map(self._told, result.objects)), tracks=tracks)

    def interrupt(self) -> Sequence[Event]:
        self.studies.clear()
        return ()

    def pause(self) -> Sequence[Event]:
        return ()  # a parked object outlasts an outage

    async def close(self) -> None:
        await self._aside.finish()
        await super().close()

    def _doubt_who_was_hidden(self, result: Result) -> None:
        """Whoever comes back into sight may be someone else, and has to earn a name afresh."""
        now, present = result.frame.media_time, {each.track for each in result.objects}
        for each in result.tracks:
            if study := self.studies.get(track := each.detection.track):
                since = now if study.missed_since is None else study.missed_since
                parked = is_parked(each.detection.label, stationary=each.detection.stationary)
                study.missed_since = None if each.seen or track in present or parked else since
                if each.seen and now - since >= _HIDDEN_SECONDS and "name" in study.fields:
                    del self.studies[track]

    def _due(self, result: Result) -> list[Detection]:
        """Those that have had the fewest tries first, and of those the largest."""
        now, due = result.frame.media_time, []
        for found in (each.detection for each in result.tracks if each.seen):
            if self.wants(found):
                study = self.studies.setdefault(found.track, Study())
                if now - study.tried_at >= self.pause_for(study, found) - 1e-3:
                    due.append(found)
        return sorted(due, key=lambda each: (self.studies[each.track].tries, -side_of(each)))

    def _start(self, frame: Frame, subjects: Sequence[Detection]) -> Coroutine[Any, Any, None]:
        """Note the tries, and take hold of the moment's packets, before anything is awaited."""
        studies = [self.studies[each.track] for each in subjects]
        for found, study in zip(subjects, studies, strict=True):
            study.tries, study.tried_at = study.tries + 1, frame.media_time
            study.largest = max(study.largest, side_of(found))
        sharpen = self.context.sharper(frame) if self.needs_detail else None

        async def look_at_all() -> None:
            sharp = await asyncio.to_thread(sharpen) if sharpen else frame
            if sharp.width > frame.width:
                self.detail = sharp.width / frame.width
            for found, study in zip(subjects, studies, strict=True):
                told = await self.look(sharp, found.scaled(sharp.width / frame.width))
                if told is not None:
                    study.looks.append(told)
                    study.fields = self.conclude(list(study.looks), still=False)

        return look_at_all()

    @cached_property
    def _aside(self) -> Aside:
        return Aside(self.name)

    def _told(self, found: Detection) -> Detection:
        study = self.studies.get(found.track)
        return replace(found, **study.fields) if study and study.fields else found

    async def _of_a_still(self, result: Result) -> Result:
        objects = []
        for found in result.objects:
            told = await self.look(result.frame, found) if self.wants(found) else None
            fields = {} if told is None else self.conclude([told], still=True)
            objects.append(replace(found, **fields))
        return replace(result, objects=tuple(objects))


def clear_leader(scores: Mapping[str, float], least: float, lead: float) -> str | None:
    """The name with the best score, if that is at `least` so high, and has that `lead`."""
    best, second = [*sorted(scores.values(), reverse=True), -1, -1][:2]
    return max(scores, key=scores.__getitem__) if best >= max(least, second + lead) else None


def side_of(found: Detection) -> float:
    """The side of a square as large as its box."""
    left, top, right, bottom = found.box
    return math.sqrt(max((right - left) * (bottom - top), 0))
