"""Features of any picture, as a whole and patch by patch, to be compared by cosine."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lensflow.core.transform import Floats
from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import ImageModel


class ImageEmbedder(ImageModel):
    """A vision transformer, whose output is its class token and then a token for each patch."""

    job = "learning from examples"

    def outputs(self) -> tuple[Output, ...]:
        return (Output(key=self.manifest.output(0), shape=(1, None, None)),)

    def decode(self, outputs: Sequence[Tensor]) -> Floats:
        """(1 + patches, width) vectors of length 1: the whole picture's, then row by row."""
        tokens = outputs[0][0]
        vectors: Floats = tokens / np.linalg.norm(tokens, axis=1, keepdims=True).clip(1e-6)
        return vectors
