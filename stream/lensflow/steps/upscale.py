"""The step `upscale`."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Annotated

import numpy as np

from lensflow.core.compute import compute
from lensflow.core.errors import SourceError
from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.result import Result
from lensflow.models.kinds.upscaler import Scale, Upscaler
from lensflow.models.loading import Runner
from lensflow.schema.options import Option
from lensflow.steps.model_step import ModelStep
from lensflow.steps.results import moved_to
from lensflow.vision.annotate import side_by_side
from lensflow.vision.resampling import bicubic, bleed_colours

_MEGAPIXELS_OF_A_PICTURE, _MEGAPIXELS_OF_A_VIDEO = 400, 40
_TILES_UNDER_WAY = 3  # one is put together while the others are inferred


class Upscale(ModelStep[Upscaler]):
    """Replaces the frame with a larger one, which later steps and all outputs then see."""

    model_type = Upscaler
    provides = ("enlargement",)
    seconds_per_frame = 0.1

    def __init__(
        self,
        runner: Runner[Upscaler],
        *,
        scale: Annotated[  # which has already chosen the runner's weights
            Scale | None, Option("Upscale by 2, 3 or 4, and not by the model's own.", "every", "N")
        ] = None,
        compare: Annotated[bool, Option("Put bicubic beside the upscaled.", "every")] = False,
    ) -> None:
        super().__init__(runner)
        self.scale = runner.model.scale
        self._compare = compare

    def size_for(self, size: Size, *, still: bool) -> Size:
        """Raises if it would be too large."""
        width, height = size[0] * self.scale * (1 + self._compare), size[1] * self.scale
        limit = _MEGAPIXELS_OF_A_PICTURE if still else _MEGAPIXELS_OF_A_VIDEO
        if width * height > limit * 1e6:
            raise SourceError(
                f"It would be {width}x{height}, over the limit of {limit} megapixels. "
                "Choose a smaller --scale."
            )
        return width, height

    async def process(self, result: Result) -> Result:
        frame = result.frame
        self.size_for(frame.size, still=frame._is_still)
        runner = self.runner if frame._is_still else await self.runner.for_frame(frame.size)
        large = await _enlarge(runner, await compute(_colours_of, frame))
        if self._compare or frame._metadata.alpha is not None:
            return moved_to(await compute(self._dress, frame, large), result, self.scale)
        return moved_to(frame._showing(large), result, self.scale)

    def _dress(self, frame: Frame, large: Pixels) -> Frame:
        alpha = frame._metadata.alpha
        if alpha is not None:
            alpha = np.tile(bicubic(alpha, self.scale), 1 + self._compare)
        if self._compare:
            captions = "bicubic", self.runner.model.manifest.name
            large = side_by_side(bicubic(frame.bgr, self.scale), large, captions)
        return frame._showing(large, replace(frame._metadata, alpha=alpha))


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
    alpha = frame._metadata.alpha
    return frame.bgr if alpha is None else bleed_colours(frame.bgr, alpha)
