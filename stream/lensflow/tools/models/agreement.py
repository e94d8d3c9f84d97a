"""How alike two models' results are, in the terms of their job."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from lensflow.core.result import Result
from lensflow.models.kinds.classifier import Classifier
from lensflow.models.kinds.segmentation import Segmenter
from lensflow.models.kinds.upscaler import Upscaler
from lensflow.models.model import Model
from lensflow.vision.boxes import same_objects

Pairs = Sequence[tuple[Result, Result]]


def agreement(model: Model, pairs: Pairs) -> str:
    if isinstance(model, Upscaler):
        return f"{np.mean([cv2.PSNR(a.frame.bgr, b.frame.bgr) for a, b in pairs]):.1f} dB"
    if isinstance(model, Segmenter):
        return _share([_pixels(*pair) for pair in pairs], "pixels that are not background")
    if isinstance(model, Classifier):
        subjects: list[tuple[Any, Any]] = [
            two for a, b in pairs for two in [(a, b), *zip(a.objects, b.objects, strict=False)]
        ]
        tops = [(a.top_labels[0][0], b.top_labels[0][0]) for a, b in subjects if a.top_labels]
        return _share([(a == b, 1) for a, b in tops], "top labels")
    return _share([_boxes(*pair) for pair in pairs], "boxes")


def _share(counts: Sequence[tuple[int, int]], what: str) -> str:
    same, total = (sum(column) for column in zip((0, 0), *counts, strict=True))
    return f"{same / total:.1%} of {what}" if total else f"unknown, since there were no {what}"


def _pixels(first: Result, second: Result) -> tuple[int, int]:
    """Count the foreground pixels on which two masks agree, and all foreground pixels."""
    assert first.mask is not None and second.mask is not None
    claimed = (first.mask > 0) | (second.mask > 0)
    return int((first.mask == second.mask)[claimed].sum()), int(claimed.sum())


def _boxes(first: Result, second: Result) -> tuple[int, int]:
    """Count the boxes of either result that the other has too, and all boxes."""
    same = same_objects(first.objects, second.objects, 0.5)
    return int(same.any(0).sum() + same.any(1).sum()), sum(same.shape)
