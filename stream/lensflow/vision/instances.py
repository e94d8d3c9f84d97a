"""The mask of one detected object."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lensflow.core.detection import Box
from lensflow.core.frame import Pixels, Size
from lensflow.core.lazy import Lazy
from lensflow.core.masks import Mask, Patch
from lensflow.core.transform import Floats, Transform
from lensflow.vision.masks import compose, matte_from_layer, shares
from lensflow.vision.patches import patch_from_scores

_SURE = 8.0  # logits


def instance_in_box(
    logits: Floats, transform: Transform, box: Box, label: str, frame: Size
) -> Mask:
    """The mask of what is above 0 inside the box. The transform leads to the logits' grid."""
    corners = transform.to_model(np.reshape(box, (2, 2)))
    left, top = np.floor(corners[0] - 1).clip(0, np.subtract(logits.shape[::-1], 1)).astype(int)
    right, bottom = np.ceil(corners[1] + 1).astype(int)
    part = logits[top:bottom, left:right].astype(np.float32)
    x, y = np.arange(part.shape[1]) + left + 0.5, np.arange(len(part)) + top + 0.5
    across = np.minimum(x - corners[0, 0], corners[1, 0] - x)
    down = np.minimum(y - corners[0, 1], corners[1, 1] - y)
    inside = np.minimum(part, _SURE * np.minimum(across[None], down[:, None]), dtype=np.float32)
    onto = Transform(transform.matrix - [[0, 0, left], [0, 0, top]])
    return instance_mask(patch_from_scores(np.stack([0 * inside, inside]), onto), label, frame)


def instance_mask(patch: Patch, label: str, frame: Size) -> Mask:
    """Make one object's Mask, which is small and holds no frame."""
    classes = "background", label
    return Mask(
        classes=classes,
        segments=shares(patch, frame, classes),
        patches=(patch,),
        compose=Lazy(partial(compose, [patch], frame)),
        refine=partial(_alpha, patch, frame),
    )


def _alpha(patch: Patch, frame: Size, _numbers: Sequence[int]) -> Pixels:
    assert patch.scores is not None
    layer = 255 / (1 + np.exp(-patch.scores[1].clip(-_SURE, _SURE)))
    return matte_from_layer(layer.round().astype(np.uint8), patch.transform, frame).alpha
