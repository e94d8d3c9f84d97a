"""Semantic segmentation: a score for each class at each pixel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Pixels
from lensflow.core.masks import Patch
from lensflow.core.transform import Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.manifest import FittedInput, LabelledManifest
from lensflow.models.model import ImageModel
from lensflow.models.signature import IMAGENET, Draft, Signature
from lensflow.schema.validation import Lower, Section
from lensflow.vision.patches import patch_from_scores, without_holes, without_scrap
from lensflow.vision.preprocess import FaceAlignment, warp_crop


class SegmentationInput(FittedInput):
    """A segmenter's `input` section, with the keys for cropping a face."""

    # How a face parser wants its crop, in sides of a CelebA-HQ portrait.
    face_margin: Annotated[float, Field(ge=0.5, le=3)] = 1.2
    face_drop: Annotated[float, Field(ge=-0.5, le=0.5)] = 0
    fovea: Annotated[float, Field(ge=0, le=3)] = 0

    only_for_letterboxing = ("smaller_sizes",)  # a face's crop is padded, whatever the fit


class Scrap(Section):
    """A class that is taken for another, where it has less than a share of that one's area."""

    label: str
    beside: str
    least: Annotated[float, Field(gt=0, le=1)]


class Holes(Section):
    """Classes that cannot lie inside others, unless they have more than a share of their area."""

    labels: tuple[str, ...]
    within: tuple[str, ...]
    most: Annotated[float, Field(gt=0, le=1)]


class SegmentationManifest(LabelledManifest):
    """The manifest of a segmentation model or a face parser."""

    input: SegmentationInput
    # Scores in either layout, class numbers, or one class's probability.
    mask_format: Annotated[Literal["nchw", "nhwc", "labels", "foreground"], Lower] = "nchw"
    # Corrections of a face parser's own mistakes.
    scraps: tuple[Scrap, ...] = ()
    holes: Holes | None = None

    @property
    def gives(self) -> str:
        return "person" if self.labels == ("background", "person") else "mask"

    def corrected(self, patch: Patch) -> Patch:
        """A face's patch, with the `scraps` and `holes` mended."""
        number = self.labels.index
        for scrap in self.scraps:
            patch = without_scrap(patch, number(scrap.label), number(scrap.beside), scrap.least)
        if holes := self.holes:
            within, inside = ([*map(number, names)] for names in (holes.within, holes.labels))
            patch = without_holes(patch, within, inside, holes.most)
        return patch

    @model_validator(mode="after")
    def _corrects_its_own_labels(self) -> Self:
        names = [name for scrap in self.scraps for name in (scrap.label, scrap.beside)]
        names += [*self.holes.labels, *self.holes.within] if self.holes else []
        for name in sorted({*names} - {*self.labels}):
            raise ValueError(
                f"'labels' lacks '{name}', which 'scraps' or 'holes' names. Correct either"
            )
        return self


class Segmenter(ImageModel):
    """A semantic segmentation model, for whole frames or face crops."""

    job = "segmentation"
    pipeline = "segment"
    manifest_type = SegmentationManifest
    manifest: SegmentationManifest

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        shape, has_anchors = network.shape, sum(len(p.tried) == 3 for p in network.outputs) > 1
        if has_anchors or len(network.squeezed) == 1:
            return None
        if len(network.squeezed) == 2:
            rows, columns = network.squeezed
            if not 0.8 < (columns / rows) / (network.width / network.height) < 1.25:
                return None  # a table, and not a picture
            if network.outputs[0].type.startswith("f"):
                return Draft(IMAGENET, 2, {"mask_format": "foreground"})
            return Draft(IMAGENET, 256, {"mask_format": "labels"})
        if len(shape) != 4:
            classes_last = False
        elif network.channels_last:
            classes_last = shape[3] < shape[1]
        else:
            classes_last = shape[1:3] == [network.height, network.width] and shape[3] != shape[2]
        if classes_last:
            return Draft(IMAGENET, shape[-1], {"mask_format": "NHWC"})
        return Draft(IMAGENET, shape[min(1, len(shape) - 1)])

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
        """Read the output as (classes, h, w) scores, or else as (h, w) class numbers."""
        found, form = outputs[0], self.manifest.mask_format
        if form == "labels":
            return np.squeeze(found).clip(0, len(self.manifest.labels) - 1).astype(np.uint8)
        if form == "foreground":
            lead = self.foreground_logits(outputs)
            return np.stack([np.zeros_like(lead), lead])
        first: Tensor = found[0]
        return first

    def foreground_logits(self, outputs: Sequence[Tensor]) -> Tensor:
        """The (h, w) output of a `foreground` model. What is not a number is background."""
        lead: Tensor = np.squeeze(outputs[0]).astype(np.float32)
        probabilities = not (lead.min() < 0 or lead.max() > 1)
        if probabilities:
            lead = np.log((lead + 1e-4) / (1 + 1e-4 - lead))
        return cv2.patchNaNs(lead, -10)

    def decode(self, found: Tensor, transform: Transform) -> Patch:
        strength, transform = self.manifest.input.fovea, self._onto(found, transform)
        if found.ndim == 2:
            return Patch(found, transform, fovea=strength)
        return patch_from_scores(found, transform, strength)

    def moved(self, patch: Patch, transform: Transform) -> Patch:
        """Reuse a patch's labels and scores for another crop."""
        return replace(patch, transform=self._onto(patch.labels, transform))

    def _onto(self, grid: Tensor, transform: Transform) -> Transform:
        return transform.scaled(grid.shape[-1] / self.size[0], grid.shape[-2] / self.size[1])

    def outputs(self) -> tuple[Output, ...]:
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
