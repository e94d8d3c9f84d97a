"""Running a selfie model on parts of one frame."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.transform import Floats
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.system.compute import ComputePool
from lensflow.vision import silhouette
from lensflow.vision.exposure import brightened
from lensflow.vision.silhouette import Window

_compute = ComputePool()


@dataclass(frozen=True, slots=True)
class Looks:
    """Gives the model's logits for windows of a canvas, which is a grid over the whole frame."""

    runner: Runner[Segmenter]
    frame: Frame
    canvas: Size
    gain: float  # by which the picture is brightened

    @property
    def whole(self) -> Window:
        return 0, 0, *self.canvas

    @property
    def aspect(self) -> float:
        return self.runner.model.size[0] / self.runner.model.size[1]

    async def both_ways(self, window: Window) -> Floats:
        plain, mirrored = await asyncio.gather(self.at(window), self.at(window, mirror=True))
        mean: Floats = (plain + mirrored) / 2
        return mean

    async def at(self, window: Window, *, mirror: bool = False) -> Floats:
        model = self.runner.model

        def cut() -> Pixels:
            scales = np.divide(self.frame.size, self.canvas).tolist() * 2
            left, top, right, bottom = (round(n * k) for n, k in zip(window, scales, strict=True))
            part = self.frame.picture.part(left, top, right, bottom, model.size)
            small = brightened(part, self.gain)
            return cv2.flip(small, 1) if mirror else small

        def read() -> Floats:
            logits = model.foreground_logits(outputs)
            size = window[2] - window[0], window[3] - window[1]
            return silhouette.on_canvas(cv2.flip(logits, 1) if mirror else logits, size)

        outputs = await self.runner.queue.infer([(await _compute.run(cut))[None]])
        return await _compute.run(read)
