"""Semantic segmentation: a score for each class at each pixel."""

from __future__ import annotations

from lensflow.core.frame import Pixels
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import Model
from lensflow.vision.fitting import Framing, cut
from lensflow.vision.patches import Patch


class Segmenter(Model):
    job = "segmentation"

    def prepare(self, picture: Pixels, fill: float = 1) -> tuple[list[Tensor], Transform]:
        tensors, transform = super().prepare(picture, fill)
        if self.manifest.input.fovea:
            tensors = self.prepare_crop(picture, transform)
        return tensors, transform

    def crop_for(self, face: Framing) -> Transform:
        wanted = self.manifest.input
        return face.crop(self.size, wanted.face_margin, wanted.face_drop)

    def prepare_crop(self, picture: Pixels, transform: Transform) -> list[Tensor]:
        wanted = self.manifest.input
        return [cut(picture, transform, self.size, pad=wanted.pad, strength=wanted.fovea)[None]]

    def decode(self, found: Tensor, transform: Transform) -> Patch:
        """`found` is the one output, without its first axis."""
        strength, (width, height) = self.manifest.input.fovea, self.size
        if found.ndim == 2:
            return Patch(found, transform, fovea=strength)
        coarse = transform.scaled(found.shape[2] / width, found.shape[1] / height)
        return Patch.of_scores(found, coarse, strength)

    def _outputs(self) -> tuple[Output, ...]:
        shape = 1, len(self.manifest.labels), None, None
        return (Output(key=self.manifest.output(0), shape=shape, as_labels=True),)
