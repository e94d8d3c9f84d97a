"""Finds objects in the whole frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from lensflow.core.errors import ConfigError, suggest
from lensflow.core.frame import Frame, Size
from lensflow.core.machine import compute
from lensflow.core.result import Detection, Result
from lensflow.models.loading import Runner
from lensflow.models.manifest import Manifest
from lensflow.models.model import Detector
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Areas, Labels, Score, Share
from lensflow.vision.boxes import same_objects
from lensflow.vision.following import Follower
from lensflow.vision.regions import Polygon, foot

_SAME_OBJECT = 0.3  # intersection over union
_BRIDGE_SECONDS = 1.0
_STEP_BACK = 0.55


def _known(labels: Sequence[str], manifest: Manifest) -> tuple[str, ...]:
    def plain(label: str) -> str:
        return label.lower().replace("_", " ")

    spellings = {plain(label): label for label in manifest.labels}
    for label in labels:
        if plain(label) not in spellings:
            remedy = suggest(label, manifest.labels)
            raise ConfigError(f"The model '{manifest.name}' has no label '{label}'. {remedy}")
    return tuple(dict.fromkeys(spellings[plain(label)] for label in labels))


def _new_among(found: Sequence[Detection], known: Sequence[Detection]) -> Sequence[Detection]:
    if not known:
        return found
    return [
        each
        for each, row in zip(found, same_objects(found, known, _SAME_OBJECT), strict=True)
        if not row.any()
    ]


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
        self._close_ups = close_ups
        self._followers: list[Follower] = []
        self._last_seen = (0.0, (0, 0))  # the media time and size of the frame last inferred

    async def process(self, result: Result) -> Result:
        if result._still:
            return result
        frame, found = result.frame, None
        seen_at, size = self._last_seen
        soon = frame.media_time - seen_at + frame._duration / 2 < self._follow
        if self._followers and soon and size == frame.size:
            found = await compute(self._find_again, frame)
        if found is None:
            found = await self._detect(frame)
        if self._close_ups and frame._stem is not None and not self._any_sure(found):
            farther = await self._detect(frame, _STEP_BACK)
            found = farther if self._any_sure(farther) else found
        wanted = list(self._wanted(found, frame.size))
        aside = tuple(each for each in found if each not in wanted)
        found = _new_among(wanted, result.objects)
        strong = tuple(each for each in found if each.score >= self._min_score)
        weak = tuple(each for each in found if each.score < self._min_score)
        return replace(
            result,
            objects=result.objects + strong,
            _weak=result._weak + weak,
            _set_aside=result._set_aside + aside,
        )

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
                and not any(area.contains(foot(each.box)) for area in ignored)
            ):
                yield each

    def _find_again(self, frame: Frame) -> Sequence[Detection] | None:
        found = [each for follower in self._followers if (each := follower.find(frame.bgr))]
        return found if len(found) == len(self._followers) else None

    def _follow_afresh(self, frame: Frame, found: Sequence[Detection]) -> list[Detection]:
        """Returns what the model missed this time, though it plainly is still there."""
        earlier = self._followers if frame.size == self._last_seen[1] else []
        known = same_objects([follower.found for follower in earlier], found, _SAME_OBJECT)
        self._followers, missed = [], []
        for each, matches in zip(found, known.T, strict=True):
            # What was seen only once may be a mistake, and is not carried over a miss.
            trusted = frame.media_time + (_BRIDGE_SECONDS if matches.any() else 0)
            self._followers.append(Follower(frame.bgr, each, trusted_until=trusted))
        for follower, matches in zip(earlier, known, strict=True):
            if not matches.any() and frame.media_time < follower.trusted_until:
                again = follower.find(frame.bgr)
                if again and _new_among([again], found):
                    self._followers.append(follower)
                    missed.append(again)
        return missed

    async def _detect(self, frame: Frame, fill: float = 1) -> Sequence[Detection]:
        runner = self.runner.for_frame(frame.size)
        tensors, transform = await compute(lambda: runner.model.prepare(frame.bgr, fill))
        outputs = await runner.queue.infer(tensors)

        def decode() -> Sequence[Detection]:
            found = runner.model.decode(outputs, transform, frame.size, self._weak_score)
            if self._follow > 1.5 * frame._duration and frame._stem is None:
                found += self._follow_afresh(frame, found)
                self._last_seen = frame.media_time, frame.size
            return found

        return await compute(decode)
