"""Classification: a score for each label, for a whole picture."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lensflow.inference.engine import Output, Tensor
from lensflow.models.model import Model


class Classifier(Model):
    job = "classification"

    def decode(self, outputs: Sequence[Tensor], count: int) -> tuple[tuple[str, float], ...]:
        """The likeliest labels, with their probabilities."""
        scores = outputs[0].ravel().astype(np.float64)
        if scores.min() < 0 or abs(scores.sum() - 1) > 0.03:  # logits
            scores = np.exp(scores - scores.max())
            scores /= scores.sum()
        best = np.argsort(-scores, kind="stable")[:count]
        return tuple((self.manifest.labels[index], float(scores[index])) for index in best)

    def _outputs(self) -> tuple[Output, ...]:
        shape = 1, len(self.manifest.labels)
        return (Output(key=self.manifest.output(0), shape=shape, ones_vary=True),)
