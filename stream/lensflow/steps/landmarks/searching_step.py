"""A landmark step that finds its own subjects, and keeps their tracks."""

from __future__ import annotations

import asyncio
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from lensflow.core.detection import Detection, Track
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Size
from lensflow.core.info import DetectorInfo, PipelineInfo
from lensflow.core.landmarks import VISIBLE
from lensflow.core.result import Result
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.steps.landmarks.follower import Follower
from lensflow.steps.landmarks.landmark_step import LandmarkStep, M
from lensflow.steps.landmarks.owners import with_owners
from lensflow.steps.landmarks.search import Search
from lensflow.vision.preprocess import Square

_CONFIRMING_SECONDS = 0.2
_MISSED_SECONDS = 0.2  # for which a subject that is not yet confirmed may be lost
# The detector looks closely where a subject was lost, between these times after that.
_BLUR_SECONDS, _SEEKING_SECONDS = 0.09, 0.5


@dataclass(slots=True, eq=False)
class _Subject:
    follower: Follower
    since: float
    sought_at: float = -math.inf  # while it is lost
    last: Detection | None = None  # without its landmarks
    sightings: int = 0
    mean_score: float = 0

    @property
    def confirmed(self) -> bool:
        return self.follower.seen_at - self.since >= _CONFIRMING_SECONDS

    def is_worth_seeking(self, frame: Frame) -> bool:
        """Whether it was lost inside the frame a moment ago, and may have come out of its blur."""
        gone, square = frame.media_time - self.follower.seen_at, self.follower.square
        is_due = min(gone, frame.media_time - self.sought_at) > max(gone / 2, _BLUR_SECONDS)
        inside = 0 < square.x < frame.width and 0 < square.y < frame.height
        return is_due and inside and gone < _SEEKING_SECONDS


class SearchingStep(LandmarkStep[M]):
    """Follows each subject by its landmarks, so its detector runs only to find new ones.

    If an earlier step finds objects of its label, it gives those their landmarks instead.
    """

    # The points by which two subjects are told apart, and their least mean distance, in sides.
    telling_points: ClassVar[slice]
    least_apart: ClassVar[float]
    top_speed: ClassVar[float]  # in sides a second, at which a lost subject may have gone on
    looks_closely: ClassVar[bool]  # its detector misses small things in a whole frame

    def __init__(
        self,
        runner: Runner[M],
        detector: Runner[Detector],
        *more: Runner[Any],
        most: int,
        min_score: float,
        patience: float,
        steady: bool,
    ) -> None:
        super().__init__(runner, detector, *more, steady=steady)
        self._detector, self._most = detector, most
        self._min_score, self._patience = min_score, patience
        self._is_given_objects, self._size = False, (0, 0)
        self._subjects: list[_Subject] = []
        self.interrupt()

    @abstractmethod
    def seconds_between_looks(self, followed: int, lost: int) -> float:
        """How long the detector rests while so many subjects are in view, and so many lost."""

    def are_one(self, one: Follower, other: Follower) -> bool:
        """Whether two followers have the same subject in view."""
        assert one.reading and other.reading
        offsets = (one.reading.points - other.reading.points)[self.telling_points, :2]
        side = max(one.square.side, other.square.side)
        return bool(np.linalg.norm(offsets, axis=1).mean() < self.least_apart * side)

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        self._is_given_objects = self.labels[0] in upstream.labels
        own = DetectorInfo(
            model=self._detector.model.manifest.name,
            labels=self.labels,
            recipe_labels=self.labels,
            min_score=self._min_score,
            has_keypoints=False,
        )
        detectors = *upstream.detectors, own
        return replace(super().connect(upstream), detectors=detectors, skeletons=True)

    async def warm_up(self, size: Size) -> None:
        if not self._is_given_objects:
            await self._detector.for_frame(size)

    def select(self, result: Result) -> Sequence[Detection]:
        own = (each for each in result.objects if each.label in self.labels)
        return sorted(own, key=lambda each: each.box[1] - each.box[3])[: self._most]

    async def process(self, result: Result) -> Result:
        if self._is_given_objects:
            return await super().process(result)
        frame = result.frame
        if frame.is_still or result.cut or frame.size != self._size:
            self._size = frame.size
            self.interrupt()
        followed = len(self._in_view())
        await self._follow(frame)
        await self._find_more(frame, at_once=len(self._in_view()) < followed)
        self._subjects = [
            each
            for each in self._subjects
            if frame.media_time - each.follower.seen_at
            <= (self._patience if each.confirmed else _MISSED_SECONDS)
        ]
        objects = [await self._object(frame, each) for each in self._in_view()]
        tracks = [
            Track(
                each.last, each.confirmed, each.follower.reading is not None, None, each.mean_score
            )
            for each in self._subjects
            if each.last and not frame.is_still
        ]
        return replace(
            result,
            objects=with_owners([*result.objects, *objects]),
            tracks=(*result.tracks, *tracks),
        )

    def interrupt(self) -> Sequence[Event]:
        self._subjects = []
        self._search = Search(self._detector, self._min_score, closely=self.looks_closely)
        return super().interrupt()

    def _in_view(self) -> list[_Subject]:
        return [each for each in self._subjects if each.follower.reading]

    async def _follow(self, frame: Frame) -> None:
        await asyncio.gather(*(each.follower.follow(frame) for each in self._in_view()))
        # Of two that have come to one subject, the one that has jumped there was another's.
        followers = sorted((each.follower for each in self._in_view()), key=lambda f: f.surprise)
        for number, follower in enumerate(followers):
            if any(each.reading and self.are_one(follower, each) for each in followers[:number]):
                follower.reading = None

    async def _find_more(self, frame: Frame, *, at_once: bool) -> None:
        """Look where subjects were lost, ever less often, and then for new ones."""
        now = frame.media_time
        for each in list(self._subjects):
            if each.is_worth_seeking(frame):
                each.sought_at = now
                await self._try(frame, await self._search.look_near(frame, each.follower.square))
        squares = [each.follower.square for each in self._in_view()]
        if len(squares) < self._most:
            counts = len(squares), len(self._subjects) - len(squares)
            seconds = None if at_once else self.seconds_between_looks(*counts)
            await self._try(frame, await self._search.look(frame, squares, seconds))

    async def _try(self, frame: Frame, detections: Sequence[Detection]) -> None:
        """Follow those that are new, and that the landmark model makes out too."""
        own = (each for each in detections if each.label in self.labels)
        for found in sorted(own, key=lambda each: -each.score):
            followed = [each.follower for each in self._in_view()]
            if len(followed) >= self._most or any(self.explains(each, found) for each in followed):
                continue
            follower = self.new_follower()
            await self.find(frame, found, follower)
            if follower.reading and not any(self.are_one(follower, each) for each in followed):
                self._adopt(follower, frame.media_time)

    def _adopt(self, follower: Follower, now: float) -> None:
        """Give it the track of the nearest lost subject that may have come there, or a new one."""

        def stretch(lost: _Subject) -> float:
            reach = self.top_speed * (0.15 + min(now - lost.follower.seen_at, 0.5))
            return _apart(follower.square, lost.follower.square) / reach

        near = (each for each in self._subjects if not each.follower.reading and stretch(each) < 1)
        if subject := min(near, key=stretch, default=None):
            subject.follower.continue_as(follower)
        else:
            self._subjects.append(_Subject(follower, now))

    async def _object(self, frame: Frame, subject: _Subject) -> Detection:
        reading, track = subject.follower.reading, subject.last.track if subject.last else None
        assert reading is not None
        if not (track or frame.is_still):
            track = next(self.track_numbers)
        bare = Detection(label=self.labels[0], score=reading.score, box=(0, 0, 0, 0), track=track)
        found = await self.describe(frame, bare, subject.follower)
        assert found.landmarks is not None
        visibility = found.landmarks.visibility
        points = found.landmarks[visibility >= min(VISIBLE, visibility.max()), :2]
        corners = np.clip([points.min(0), points.max(0)], 0, frame.size)
        found = replace(found, box=tuple(corners.ravel().tolist()))
        subject.sightings += 1
        subject.mean_score += (reading.score - subject.mean_score) / subject.sightings
        subject.last = replace(found, landmarks=None, gesture=None)
        return found


def _apart(one: Square, other: Square) -> float:
    return math.dist((one.x, one.y), (other.x, other.y)) / max(one.side, other.side)
