"""Face recognition: a vector for an aligned face, to be compared with others by cosine."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lensflow.core.detection import Point
from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats, Transform
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import ImageModel
from lensflow.vision.preprocess import warp_crop

# Where the right eye, left eye, nose and mouth belong in the crop, as x + yj.
_PLACES = np.array([0.316 + 0.462j, 0.683 + 0.462j, 0.5 + 0.641j, 0.501 + 0.825j])


class FaceEmbedder(ImageModel):
    """Turns a face into a vector that is alike for pictures of one person."""

    job = "face recognition"
    pipeline = "hide-faces"

    def outputs(self) -> tuple[Output, ...]:
        return (Output(key=self.manifest.output(0), shape=(1, None), ones_vary=True),)

    def prepare_face(self, picture: Pixels, keypoints: Sequence[Point]) -> list[Tensor]:
        """Cut the face out, by the turn, scale and shift that best fit its first key points."""
        found = np.array([complex(*each) for each in keypoints[:4]])
        rows = np.column_stack([found, np.ones(4)])
        (turn, shift), *_ = np.linalg.lstsq(rows, _PLACES * self.size[0])
        matrix = [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]]
        return [warp_crop(picture, Transform(np.array(matrix)), self.size, pad=0)[None]]

    def decode(self, outputs: Sequence[Tensor]) -> Floats:
        """A vector of length 1."""
        vector: Floats = outputs[0].ravel() / (np.linalg.norm(outputs[0]) or 1)
        return vector
