"""The step `upscale`."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from lensflow.core.errors import SourceError
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.result import Result
from lensflow.core.step import Declaration, Feature
from lensflow.models.kinds.upscaler import Scale, Upscaler
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.model_step import ModelStep
from lensflow.steps.results import moved_to
from lensflow.system.compute import compute
from lensflow.vision.annotate import side_by_side
from lensflow.vision.resampling import bleed_colours, resampled

MEGAPIXELS_OF_A_PICTURE, _MEGAPIXELS_OF_A_VIDEO = 400, 40
_TILES_UNDER_WAY = 3  # one is put together while the others are inferred

_Side = Annotated[
    int,
    BeforeValidator(lambda value: str(value).strip().lower().removesuffix("p")),  # as in 1080p
    Field(ge=16, le=32_000),
]


class Upscale(ModelStep[Upscaler]):
    """Replaces the frame with a larger one, which later steps and all outputs then see."""

    model_type = Upscaler
    provides = ("enlargement",)
    seconds_per_frame = 0.1

    def __init__(
        self,
        runner: Runner[Upscaler],
        *other_scales: Runner[Upscaler],
        scale: Annotated[  # which has already chosen the runner's weights
            Scale | None, Option("Upscale by 2, 3 or 4, and not by the model's own.", "every", "N")
        ] = None,
        width: Annotated[_Side | None, Option("Upscale to this width.", "every", "N")] = None,
        height: Annotated[
            _Side | None, Option("Upscale to this height; with a width, to fit both.", "every", "N")
        ] = None,
        compare: Annotated[bool, Option("Put bicubic beside the upscaled.", "every")] = False,
    ) -> None:
        super().__init__(runner, *other_scales)
        self._by_scale = {each.model.scale: each for each in (runner, *other_scales)}
        self._wanted = width, height
        self.compares = compare

    def size_for(self, size: Size, *, still: bool) -> Size:
        """The size of the output for that input. Raises if it would be too large."""
        width, height = self._target(size, still=still)
        width *= 1 + self.compares
        limit = MEGAPIXELS_OF_A_PICTURE if still else _MEGAPIXELS_OF_A_VIDEO
        if width * height > limit * 1e6:
            raise SourceError(
                f"It would be {width}x{height}, over the limit of {limit} megapixels. "
                "Choose a smaller --scale, --width or --height."
            )
        return width, height

    async def process(self, result: Result) -> Result:
        frame, factor = result.frame, self._factor(result.frame.size)
        self.size_for(frame.size, still=frame.is_still)
        large = await compute(_colours_of, frame)
        if runner := self._runner_for(factor):
            runner = runner if frame.is_still else await runner.for_frame(frame.size)
            large = await _enlarge(runner, large)
        if (target := self._target(frame.size, still=frame.is_still)) != large.shape[1::-1]:
            large = await compute(resampled, large, target)
        if self.compares or frame.metadata.alpha is not None:
            return moved_to(await compute(self._dress, frame, large), result, factor)
        return moved_to(frame.showing(large), result, factor)

    async def warm_up(self, size: Size) -> None:
        if runner := self._runner_for(self._factor(size)):
            await runner.for_frame(size)

    @classmethod
    def declare(cls, name: str, options: Mapping[str, Any]) -> Declaration:
        twice: tuple[Feature, ...] = ("duplication",) if options["compare"] else ()
        return Declaration(name, cls.requires, (*cls.provides, *twice))

    def _factor(self, size: Size) -> float:
        ratios = [wanted / side for wanted, side in zip(self._wanted, size, strict=True) if wanted]
        return min(ratios, default=self.model.scale)

    def _runner_for(self, factor: float) -> Runner[Upscaler] | None:
        """The runner of the least scale that reaches it, or the greatest. None for a reduction."""
        enough = (scale for scale in self._by_scale if scale >= factor)
        scale = min(enough, default=max(self._by_scale))
        return self._by_scale[scale] if factor > 1 or scale == 1 else None

    def _target(self, size: Size, *, still: bool) -> Size:
        step = 2 if any(self._wanted) and not still else 1  # encoders need even sides
        width, height = (max(round(side * self._factor(size) / step), 1) * step for side in size)
        return width, height

    def _dress(self, frame: Frame, large: Pixels) -> Frame:
        alpha, size = frame.metadata.alpha, (large.shape[1], large.shape[0])
        if alpha is not None:
            alpha = np.tile(resampled(alpha, size), 1 + self.compares)
        if self.compares:
            captions = "bicubic", self.model.manifest.name
            large = side_by_side(resampled(frame.bgr, size), large, captions)
        return frame.showing(large, replace(frame.metadata, alpha=alpha))


async def _enlarge(runner: Runner[Upscaler], picture: Pixels) -> Pixels:
    (height, width), scale = picture.shape[:2], runner.model.scale
    tiles = runner.model.tiles((width, height))
    if len(tiles) == 1:
        return await _enlarge_tile(runner, picture)
    large = np.empty((height * scale, width * scale, 3), np.uint8)

    async def work() -> None:
        try:
            while tiles:
                tile = tiles.pop()
                inside, place = tile.kept_at(scale)
                large[place] = (await _enlarge_tile(runner, picture[tile.read]))[inside]
        finally:
            tiles.clear()  # after a failure, the others need not go on

    await asyncio.gather(*(work() for _ in range(_TILES_UNDER_WAY)))
    return large


async def _enlarge_tile(runner: Runner[Upscaler], small: Pixels) -> Pixels:
    outputs = await runner.queue.infer(await compute(runner.model.prepare_tile, small))
    return await compute(runner.model.decode, outputs, small)


def _colours_of(frame: Frame) -> Pixels:
    alpha = frame.metadata.alpha
    return frame.bgr if alpha is None else bleed_colours(frame.bgr, alpha)
