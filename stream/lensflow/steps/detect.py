"""Finds objects in the whole frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from lensflow.core.compute import ComputePool
from lensflow.core.errors import ConfigError, suggest
from lensflow.core.events import Event
from lensflow.core.frame import Frame, Size
from lensflow.core.result import Detection, Result
from lensflow.models.loading import Runner
from lensflow.models.manifest import ImageManifest
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Areas, Labels, Score, Share
from lensflow.vision.boxes import new_among
from lensflow.vision.regions import Polygon, bottom_centre
from lensflow.vision.template_tracking import TemplateTracker

_STEP_BACK = 0.55


def _known(labels: Sequence[str], manifest: ImageManifest) -> tuple[str, ...]:
    def plain(label: str) -> str:
        return label.lower().replace("_", " ")

    spellings = {plain(label): label for label in manifest.labels}
    for label in labels:
        if plain(label) not in spellings:
            remedy = suggest(label, manifest.labels)
            raise ConfigError(f"The model '{manifest.name}' has no label '{label}'. {remedy}")
    return tuple(dict.fromkeys(spellings[plain(label)] for label in labels))


class Detect(ModelStep[Detector]):
    """The model rests for `follow` seconds, for as long as all that it found can be followed.

    With `close_ups`, a still picture in which nothing is found is looked at again, smaller.
    """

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
        close_ups: bool = False,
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
        self._templates = TemplateTracker(follow)
        self._close_ups = close_ups
        self._compute = ComputePool()

    async def process(self, result: Result) -> Result:
        if result._gated:
            return result
        frame, found = result.frame, None
        if self._templates.covers(frame):
            found = await self._compute.run(self._templates.find_again, frame)
        if found is None:
            found = await self._detect(frame)
        if self._close_ups and frame._is_still and not self._any_sure(found):
            farther = await self._detect(frame, _STEP_BACK)
            found = farther if self._any_sure(farther) else found
        wanted = list(self._wanted(found, frame.size))
        aside = tuple(each for each in found if each not in wanted)
        new = new_among(wanted, result.objects)
        strong = tuple(each for each in new if each.score >= self._min_score)
        weak = tuple(each for each in new if each.score < self._min_score)
        return replace(
            result,
            objects=result.objects + strong,
            _weak=result._weak + weak,
            _ignored=result._ignored + aside,
        )

    def interrupt(self) -> Sequence[Event]:
        self._templates = TemplateTracker(self._follow)
        return ()

    def _any_sure(self, found: Sequence[Detection]) -> bool:
        return any(each.score >= self._min_score for each in found)

    def _wanted(self, found: Sequence[Detection], size: Size) -> Iterator[Detection]:
        ignored = [Polygon(area, size) for area in self._ignore]
        for each in found:
            left, top, right, bottom = each.box
            share = (right - left) * (bottom - top) / (size[0] * size[1])
            if (
                (not self.labels or each.label in self.labels)
                and self._areas[0] <= share <= self._areas[1]
                and not any(area.contains(bottom_centre(each.box)) for area in ignored)
            ):
                yield each

    async def _detect(self, frame: Frame, fill: float = 1) -> list[Detection]:
        runner = await self.runner.for_frame(frame.size)
        tensors, transform = await self._compute.run(lambda: runner.model.prepare(frame.bgr, fill))
        outputs = await runner.queue.infer(tensors)

        def decode() -> list[Detection]:
            found = runner.model.decode(outputs, transform, frame.size, self._weak_score)
            return found + self._templates.begin(frame, found)

        return await self._compute.run(decode)
