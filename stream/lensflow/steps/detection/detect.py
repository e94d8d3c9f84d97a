"""The step `detect`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Annotated

from pydantic import Field

from lensflow.core.detection import Detection
from lensflow.core.events import Event
from lensflow.core.frame import Frame
from lensflow.core.info import DetectorInfo, PipelineInfo
from lensflow.core.result import Result
from lensflow.core.step import Declaration
from lensflow.models.loading import Runner
from lensflow.models.model import Detector
from lensflow.schema.options import Option
from lensflow.steps.detection.face_confirmation import FaceConfirmation
from lensflow.steps.detection.filtering import DetectionFilter, known_labels
from lensflow.steps.detection.region_search import LEAST_SHRINK, RegionSearch
from lensflow.steps.model_step import ModelStep
from lensflow.steps.options import Ignore, Labels, Score, Share
from lensflow.system.compute import ComputePool
from lensflow.system.ordering import Sequencer
from lensflow.vision.boxes import new_among
from lensflow.vision.search_windows import Window, is_cut_off, merged, tiles_for
from lensflow.vision.template_tracking import TemplateTracker

_LIKELY = 0.6  # of `min_score`, from which a small object is worth another close look
_STEPS_BACK = 0.55, 0.3  # shares of the input that a close-up is shrunk to


class Detect(ModelStep[Detector]):
    """Finds objects in the whole frame, and on request in parts of it."""

    model_type = Detector
    provides = ("objects",)
    changes_picture = False
    seconds_per_frame = 0.033

    def __init__(
        self,
        runner: Runner[Detector],
        *,
        min_score: Annotated[
            Score, Option("The least score of a sure detection.", "every", "0..1", editable=True)
        ] = 0.5,
        weak_score: Annotated[
            Score, Option("Down to this score, a detection can count towards a track.")
        ] = 1,
        labels: Annotated[
            Labels,
            Option("Keep only these kinds of object, or `all`.", "every", "A,B", editable=True),
        ] = (),
        min_area: Annotated[
            Share,
            Option(
                "The least share of the frame that a box may have.", "every", "0..1", editable=True
            ),
        ] = 0,
        max_area: Annotated[
            Share,
            Option(
                "The largest share of the frame that a box may have.",
                "every",
                "0..1",
                editable=True,
            ),
        ] = 1,
        min_side: Annotated[
            Share, Option("Leave smaller boxes to another detector. A share of the longer side.")
        ] = 0,
        ignore: Ignore = (),
        follow: Annotated[
            Share, Option("Seconds to skip the model for, if its objects can be followed.")
        ] = 0,
        close_ups: Annotated[
            bool, Option("Look again, smaller, at a still picture in which nothing was found.")
        ] = False,
        tiles: Annotated[
            bool, Option("Also search a large frame in parts, down to its own resolution.")
        ] = False,
        regions: Annotated[
            int,
            Field(ge=0, le=16),
            Option("In a large video, the most close looks at small things for each frame."),
        ] = 0,
        confirm: Annotated[
            bool,
            Option("With BlazeFace, look twice at a new face, and try a picture's other ways up."),
        ] = False,
    ) -> None:
        super().__init__(runner)
        confirm = confirm and runner.model.needs_confirming
        self._confirmation = FaceConfirmation(runner, min_score) if confirm else None
        self.stateful = follow > 0 or confirm
        kept = known_labels(labels, runner.model.manifest)
        self._wanted = DetectionFilter(kept, min_area, max_area, ignore)
        # A topic for each of eighty classes would be noise. The others come as they are seen.
        self.labels = kept or runner.model.manifest.labels[:1]
        self._min_score = min_score
        self._weak_score = min(weak_score, min_score)
        self._min_side = min_side
        self._follow = follow
        self._templates = TemplateTracker(follow)
        self._close_ups, self._tiles = close_ups, tiles
        self._regions, self.begins_in_order = regions, regions > 0
        self._search: RegionSearch | None = None
        self._tickets, self._searching = count(), Sequencer()
        self._compute = ComputePool()

    @classmethod
    def order_fault(cls, before: Sequence[Declaration], after: Sequence[Declaration]) -> str | None:
        if not any("gate" in step.provides for step in before):
            return None
        takers = [step for step in after if "objects" in step.requires]
        # Even a tracker carries only the sure faces through a rest.
        if any("redaction" in step.provides for step in takers):
            return "behind 'gate', a still scene would uncover hidden faces. Remove 'gate'."
        if not (takers and "tracks" in takers[0].provides):
            return "behind 'gate', 'detect' finds nothing in a still scene. Put 'track' after it."
        return None

    def connect(self, upstream: PipelineInfo) -> PipelineInfo:
        own = DetectorInfo(
            model=self.model.manifest.name,
            labels=self.model.manifest.labels,
            recipe_labels=self.recipe_labels,
            min_score=self._min_score,
            has_keypoints=len(self.model.keypoint_names) >= 4,
            has_masks=self.model.has_masks,
        )
        return replace(
            super().connect(upstream),
            more_labels=upstream.more_labels or not self._wanted.labels,
            detectors=(*upstream.detectors, own),
        )

    async def process(self, result: Result) -> Result:
        if result.gated:
            return result
        frame, found = result.frame, None
        if self._templates.covers(frame):
            found = await self._compute.run(self._templates.find_again, frame)
        if found is None:
            found = await (self._with_regions if self._needs_regions(frame) else self._detect)(
                frame
            )
        if self._tiles:
            found = await self._with_tiles(
                frame, found, list(tiles_for(frame.size, self.model.size))
            )
        for fill in _STEPS_BACK if self._close_ups and frame.is_still else ():
            if not self._sure(found):
                farther = await self._detect(frame, fill)
                found = farther if self._sure(farther) else found
        if self._confirmation and frame.is_still:
            found = await self._confirmation.in_picture(frame, self._sure(found))
        least = self._min_side * max(frame.size)
        found = [f for f in found if max(f.box[2] - f.box[0], f.box[3] - f.box[1]) >= least]
        wanted = self._wanted(found, frame.size)
        aside = tuple(each for each in found if each not in wanted)
        new = new_among(wanted, result.objects)
        strong = tuple(each for each in new if each.score >= self._min_score)
        weak = tuple(each for each in new if each.score < self._min_score)
        return replace(
            result,
            objects=result.objects + strong,
            weak=result.weak + weak,
            ignored=result.ignored + aside,
        )

    def interrupt(self) -> Sequence[Event]:
        self._search = None
        return self.pause()

    def pause(self) -> Sequence[Event]:
        """The places of small objects are kept, since a sweep would be slow to find them again."""
        self._templates = TemplateTracker(self._follow)
        return ()

    def _sure(self, found: Sequence[Detection]) -> list[Detection]:
        return [each for each in found if each.score >= self._min_score]

    async def _with_tiles(
        self, frame: Frame, found: list[Detection], tiles: Sequence[Window]
    ) -> list[Detection]:
        looks = [found]
        for tile in tiles:
            left, top, right, bottom = tile
            runner = await self.runner.for_frame((right - left, bottom - top))
            part = await self._compute.run(frame.crop, tile)
            tensors, transform = await self._compute.run(runner.model.prepare, part)
            from_frame = transform.from_region(-left, -top, 1, 1)
            outputs = await runner.queue.infer(tensors)
            seen = runner.model.decode(outputs, from_frame, frame.size, self._weak_score)
            looks.append([each for each in seen if not is_cut_off(each, tile, frame.size)])
        return await self._compute.run(merged, looks) if tiles else found

    async def _with_regions(self, frame: Frame) -> list[Detection]:
        async with self._searching.turn(next(self._tickets)):
            size = self.model.size_for(frame.size)
            if self._search is None or self._search.frame_size != frame.size:
                self._search = RegionSearch(frame.size, size, self._regions)
                parked = self.context.parked.values()
                self._search.expect([each.detection.box for each in parked], frame.media_time)
            search, found = self._search, await self._detect(frame)
            tiles = await self._compute.run(search.choose, frame, self._sure(found))
            found = await self._with_tiles(frame, found, tiles)
            likely = [each for each in found if each.score >= self._min_score * _LIKELY]
            search.remember(self._wanted(likely, frame.size), tiles, frame.media_time)
            return found

    def _needs_regions(self, frame: Frame) -> bool:
        shrink = max(side / own for side, own in zip(frame.size, self.model.size, strict=True))
        return bool(self._regions) and not frame.is_still and shrink >= LEAST_SHRINK

    async def _detect(self, frame: Frame, fill: float = 1) -> list[Detection]:
        runner = await self.runner.for_frame(frame.size)
        tensors, transform = await self._compute.run(runner.model.prepare_frame, frame, fill)
        outputs = await runner.queue.infer(tensors)
        decode = runner.model.decode
        found = await self._compute.run(decode, outputs, transform, frame.size, self._weak_score)
        if self._confirmation and not frame.is_still:
            found = await self._confirmation.without_impostors(frame, found)
            doubted = await self._confirmation.doubted(frame, self._sure(found))
            found = [each for each in found if each not in doubted]
            if self._weak_score < self._min_score:  # it may still keep a track going
                found += [replace(each, score=self._weak_score) for each in doubted]
        if not self._follow:
            return found
        return found + await self._compute.run(self._templates.begin, frame, found)
