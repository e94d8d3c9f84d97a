"""Finds objects in the whole frame."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Frame, Size
from lensflow.core.result import Detection, Result
from lensflow.models.loading import Runner
from lensflow.models.manifest import Manifest
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Areas, Labels, Score, Share
from lensflow.vision.following import Follower
from lensflow.vision.regions import Polygon, foot


def _known(labels: Sequence[str], manifest: Manifest) -> tuple[str, ...]:
    def plain(label: str) -> str:
        return label.lower().replace("_", " ")

    spellings = {plain(label): label for label in manifest.labels}
    for label in labels:
        if plain(label) not in spellings:
            remedy = suggest(label, manifest.labels)
            raise ConfigError(f"The model '{manifest.name}' has no label '{label}'. {remedy}")
    return tuple(dict.fromkeys(spellings[plain(label)] for label in labels))


class Detect(ModelStep[Detector]):
    """The model rests for `follow` seconds, for as long as all that it found can be followed."""

    name = "detect"
    needs = Detector

    def __init__(
        self,
        runner: Runner[Detector],
        *,
        min_score: Score = 0.5,
        weak_score: Score = 1,
        labels: Labels = (),
        min_area: Share = 0,
        max_area: Share = 1,
        ignore: Areas = (),
        follow: Annotated[float, Field(ge=0, le=1)] = 0,
    ) -> None:
        super().__init__(runner)
        self.stateful = follow > 0
        self.labels = _known(labels, runner.model.manifest)  # empty is all
        self._min_score = min_score
        self._weak_score = min(weak_score, min_score)
        if min_area > max_area:
            raise ConfigError("min_area is above max_area, so nothing could be found. Swap them.")
        self._areas = min_area, max_area
        self._ignore = ignore
        self._follow = follow
        self._followers: list[Follower] = []
        self._last_seen = (0.0, (0, 0))  # the media time and size of the frame last inferred

    async def process(self, result: Result) -> Result:
        if result._still:
            return result
        frame, found = result.frame, None
        seen_at, size = self._last_seen
        soon = frame.media_time - seen_at + frame._duration / 2 < self._follow
        if self._followers and soon and size == frame.size:
            found = await asyncio.to_thread(self._find_again, frame)
        if found is None:
            found = await self._detect(frame)
        strong = tuple(each for each in found if each.score >= self._min_score)
        weak = tuple(each for each in found if each.score < self._min_score)
        return replace(result, objects=result.objects + strong, _weak=result._weak + weak)

    def _wanted(self, found: Sequence[Detection], size: Size) -> Iterator[Detection]:
        ignored = [Polygon(area, size) for area in self._ignore]
        for each in found:
            left, top, right, bottom = each.box
            share = (right - left) * (bottom - top) / (size[0] * size[1])
            if (
                (not self.labels or each.label in self.labels)
                and self._areas[0] <= share <= self._areas[1]
                and not any(area.contains(foot(each.box)) for area in ignored)
            ):
                yield each

    def _find_again(self, frame: Frame) -> Sequence[Detection] | None:
        found = [each for follower in self._followers if (each := follower.find(frame.bgr))]
        return found if len(found) == len(self._followers) else None

    async def _detect(self, frame: Frame) -> Sequence[Detection]:
        runner = self.runner.for_frame(frame.size)
        tensors, transform = await asyncio.to_thread(lambda: runner.model.prepare(frame.bgr))
        outputs = await runner.queue.infer(tensors)

        def decode() -> Sequence[Detection]:
            decoded = runner.model.decode(outputs, transform, frame.size, self._weak_score)
            found = list(self._wanted(decoded, frame.size))
            if self._follow > 1.5 * frame._duration and frame._stem is None:
                self._followers = [Follower(frame.bgr, each) for each in found]
                self._last_seen = frame.media_time, frame.size
            return found

        return await asyncio.to_thread(decode)
