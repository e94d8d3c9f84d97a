"""Google's hair segmenter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2

from lensflow.core.transform import Floats
from lensflow.inference.engine import Output, PictureInput, Tensor
from lensflow.models.model import ImageModel


class HairModel(ImageModel):
    """Takes a picture and the mask before it, for which it is given zeros."""

    job = "finding hair"

    def outputs(self) -> tuple[Output, ...]:
        return (Output(key=self.manifest.output(0), shape=(1, None, None, 2)),)

    def logits(self, outputs: Sequence[Tensor]) -> Floats:
        """(height, width), above 0 where there is hair."""
        rest, hair = cv2.split(outputs[0][0])
        return cv2.patchNaNs(cv2.subtract(hair, rest))

    def _inputs(self) -> tuple[PictureInput, ...]:
        return tuple(replace(each, blank_channel=True) for each in super()._inputs())
