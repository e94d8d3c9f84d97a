"""Classification: a score for each label, for a whole picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from lensflow.inference.engine import Output, Tensor
from lensflow.models.manifest import LabelledManifest, refuse_keys
from lensflow.models.model import ImageModel
from lensflow.models.signature import IMAGENET, ZERO_TO_ONE, Draft, Signature


class ClassifierManifest(LabelledManifest):
    """A classifier's manifest, which has one input size."""

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        refuse_keys(self.input, ["smaller_sizes"], "kind: classifier")
        return self


class Classifier(ImageModel):
    """An image classifier, whose output is logits or probabilities."""

    job = "classification"
    pipeline = "classify"
    manifest_type = ClassifierManifest

    @classmethod
    def recognise(cls, network: Signature) -> Draft | None:
        if len(network.squeezed) == 1 and len(network.outputs) <= 2:
            by_ultralytics = network.notes.task == "classify"
            prepared = (
                {**ZERO_TO_ONE, "fit": "crop", "crop": "1"}
                if by_ultralytics
                else {**IMAGENET, "fit": "crop"}
            )
            return Draft(prepared, network.squeezed[0], stated=by_ultralytics)
        return None

    def decode(self, outputs: Sequence[Tensor], count: int) -> tuple[tuple[str, float], ...]:
        """The likeliest labels, with their probabilities."""
        scores = outputs[0].ravel().astype(np.float64)
        if scores.min() < 0 or abs(scores.sum() - 1) > 0.03:  # logits
            scores = np.exp(scores - scores.max())
            scores /= scores.sum()
        best = np.argsort(-scores, kind="stable")[:count]
        return tuple((self.manifest.labels[index], float(scores[index])) for index in best)

    def outputs(self) -> tuple[Output, ...]:
        shape = 1, len(self.manifest.labels)
        return (Output(key=self.manifest.output(0), shape=shape, ones_vary=True),)
