"""Semantic segmentation: a score for each class at each pixel."""

from __future__ import annotations

from collections.abc import Sequence

from lensflow.core.frame import Pixels
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import Model
from lensflow.vision.fitting import cut
from lensflow.vision.masks import Patch


class Segmenter(Model):
    job = "segmentation"

    def prepare_crop(self, picture: Pixels, transform: Transform) -> list[Tensor]:
        return [cut(picture, transform, self.size, pad=self.manifest.input.pad)[None]]

    def decode(self, outputs: Sequence[Tensor], transform: Transform) -> Patch:
        found, (width, height) = outputs[0][0], self.size
        if found.ndim == 2:
            return Patch(found, transform)
        return Patch.of_scores(
            found, transform.scaled(found.shape[2] / width, found.shape[1] / height)
        )

    def _outputs(self) -> tuple[Output, ...]:
        shape = 1, len(self.manifest.labels), None, None
        return (Output(key=self.manifest.output(0), shape=shape, as_labels=True),)
