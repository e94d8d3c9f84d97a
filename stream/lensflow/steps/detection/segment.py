"""The step `segment`."""

from __future__ import annotations

from lensflow.core.result import Result
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.loading import Runner
from lensflow.steps.model_step import ModelStep
from lensflow.steps.results import add_mask
from lensflow.system.compute import compute
from lensflow.vision.masks import mask_from_patches


class SegmentFrame(ModelStep[Segmenter]):
    """Gives each pixel of the whole frame a class."""

    model_type = Segmenter
    provides = ("mask",)
    changes_picture = False
    seconds_per_frame = 0.05

    def __init__(self, runner: Runner[Segmenter]) -> None:
        super().__init__(runner)
        self.mask_classes = runner.model.manifest.labels

    async def process(self, result: Result) -> Result:
        runner = await self.runner.for_frame(result.frame.size)
        outputs, transform = await self.infer(result.frame)

        def decode() -> Result:
            patch = runner.model.decode(runner.model.scores_in(outputs), transform)
            mask = mask_from_patches([patch], self.mask_classes, result.frame)
            return add_mask(result, mask)

        return await compute(decode)
