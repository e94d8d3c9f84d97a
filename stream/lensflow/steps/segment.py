"""Gives each pixel of the whole frame a class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lensflow.core.compute import compute
from lensflow.core.lazy import Lazy
from lensflow.core.result import Result
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.steps.model_step import ModelStep
from lensflow.vision.masks import compose, shares
from lensflow.vision.patches import Patch


class Segment(ModelStep[Segmenter]):
    name = "segment"
    needs = Segmenter

    async def process(self, result: Result) -> Result:
        runner = await self.runner.for_frame(result.frame.size)
        tensors, transform = await compute(lambda: runner.model.prepare(result.frame.bgr))
        outputs = await runner.queue.infer(tensors)

        def decode() -> Result:
            patch = runner.model.decode(runner.model.scores_in(outputs), transform)
            classes = runner.model.manifest.labels
            counted = shares(patch, result.frame.size, classes)
            return with_patches(replace(result, classes=classes), [patch], [counted])

        return await compute(decode)


def with_patches(
    result: Result, patches: Sequence[Patch], counted: Sequence[Mapping[str, float]]
) -> Result:
    """`counted` are the patches' shares of the frame."""
    size, total = result.frame.size, Counter[str]()
    for each in counted:
        total.update(each)
    return replace(
        result,
        segments={name: total[name] for name in result.classes if name in total},
        _patches=tuple(patches),
        _mask=Lazy(lambda: compose(patches, size)),
    )
