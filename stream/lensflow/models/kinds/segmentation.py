"""Semantic segmentation: a score for each class at each pixel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import Model
from lensflow.vision.patches import Patch
from lensflow.vision.preprocess import FaceAlignment, warp_crop


class Segmenter(Model):
    job = "segmentation"

    def prepare(self, picture: Pixels, fill: float = 1) -> tuple[list[Tensor], Transform]:
        tensors, transform = super().prepare(picture, fill)
        if self.manifest.input.fovea:
            tensors = self.prepare_crop(picture, transform)
        return tensors, transform

    def crop_for(self, face: FaceAlignment) -> Transform:
        wanted = self.manifest.input
        return face.crop(self.size, wanted.face_margin, wanted.face_drop)

    def prepare_crop(self, picture: Pixels, transform: Transform) -> list[Tensor]:
        wanted = self.manifest.input
        return [
            warp_crop(picture, transform, self.size, pad=wanted.pad, strength=wanted.fovea)[None]
        ]

    def scores_in(self, outputs: Sequence[Tensor]) -> Tensor:
        """(classes, h, w) scores, or else (h, w) class numbers."""
        found, form = outputs[0], self.manifest.mask_format
        if form == "labels":
            return np.squeeze(found).clip(0, len(self.manifest.labels) - 1).astype(np.uint8)
        if form == "foreground":
            lead = np.squeeze(found)
            if lead.min() >= 0 and lead.max() <= 1:  # probabilities, and not logits
                lead = np.log((lead + 1e-4) / (1 + 1e-4 - lead))
            return np.stack([np.zeros_like(lead), lead])
        first: Tensor = found[0]
        return first

    def decode(self, found: Tensor, transform: Transform) -> Patch:
        strength, transform = self.manifest.input.fovea, self._onto(found, transform)
        if found.ndim == 2:
            return Patch(found, transform, fovea=strength)
        return Patch.of_scores(found, transform, strength)

    def moved(self, patch: Patch, transform: Transform) -> Patch:
        """The same answer, for another crop."""
        return replace(patch, transform=self._onto(patch.labels, transform))

    def _onto(self, grid: Tensor, transform: Transform) -> Transform:
        return transform.scaled(grid.shape[-1] / self.size[0], grid.shape[-2] / self.size[1])

    def _outputs(self) -> tuple[Output, ...]:
        manifest, count = self.manifest, len(self.manifest.labels)
        if not 2 <= count <= (2 if manifest.mask_format == "foreground" else 256):
            raise ConfigError(
                f"'{manifest.name}' has {count} labels. Segmentation needs 2 to 256, with the "
                "background first, and 'mask_format: foreground' exactly 2."
            )
        key, last = manifest.output(0), manifest.mask_format == "nhwc"
        if manifest.mask_format in ("labels", "foreground"):
            return (Output(key=key, shape=(1, None, None), ones_vary=True, any_scale=True),)
        shape = (1, None, None, count) if last else (1, count, None, None)
        return (Output(key=key, shape=shape, as_labels=True, channels_last=last, any_scale=True),)
