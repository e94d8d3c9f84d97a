"""Adding a mask or a matte to a Result, and moving what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensflow.core.detection import Detection, Point
from lensflow.core.errors import ConfigError
from lensflow.core.expiring import Expiring
from lensflow.core.frame import Frame, Pixels
from lensflow.core.lazy import constant
from lensflow.core.masks import Mask, Matte, Patch
from lensflow.core.result import Result
from lensflow.core.transform import Transform
from lensflow.vision.instances import instance_mask
from lensflow.vision.masks import (
    mask_from_patches,
    matte_from_layer,
    matte_from_logits,
    resolve_overlaps,
)


def add_mask(result: Result, mask: Mask) -> Result:
    masks = (*result.masks, mask)
    return replace(result, masks=masks, classes=mask.classes, segments=mask.segments)


def add_face_masks(
    result: Result, faces: Sequence[Detection], patches: Sequence[Patch], classes: Sequence[str]
) -> Result:
    """Add a mask of these patches, and give each face its own."""
    mask = mask_from_patches(resolve_overlaps(patches), classes, result.frame)
    own = {
        id(face): replace(face, segments=part.segments, _mask=Expiring(part, result.frame))
        for face, part in zip(faces, mask.for_each_patch(), strict=True)
    }
    objects = tuple(own.get(id(found), found) for found in result.objects)
    return add_mask(replace(result, objects=objects), mask)


def with_mask(result: Result, labels: Pixels, classes: Sequence[str]) -> Result:
    """A copy of the result with one more mask.

    `labels` is a (height, width) array of class numbers or booleans, of any size, which is
    stretched over the frame. `classes` names the numbers, with the background first.
    """
    transform = _over_the_frame(labels, result.frame, "mask")
    if labels.dtype.kind not in "bui" or labels.min() < 0 or labels.max() >= min(len(classes), 256):
        raise ConfigError(
            f"A mask holds whole numbers from 0 to {len(classes) - 1}, one for each of at most 256 "
            f"classes. This one has {labels.dtype} values from {labels.min()} to {labels.max()}."
        )
    patch = Patch(labels.astype(np.uint8, order="C"), transform)
    return add_mask(result, mask_from_patches([patch], classes, result.frame))


def with_matte(result: Result, name: str, alpha: Pixels) -> Result:
    """A copy of the result with a matte of that name, which effects can take as a class.

    `alpha` is a (height, width) array of any size, which is stretched over the frame: uint8 from
    0 to 255, or floats from 0 to 1.
    """
    transform = _over_the_frame(alpha, result.frame, "matte")
    if alpha.dtype.kind in "bf":
        alpha = (255 * np.nan_to_num(alpha).clip(0, 1)).round()
    layer = alpha.clip(0, 255).astype(np.uint8, order="C")
    matte = matte_from_layer(layer, transform, result.frame.size)
    return replace(result, mattes={**result.mattes, name: matte})


def moved_to(frame: Frame, result: Result, scale: float, shift: Point = (0, 0)) -> Result:
    """The result on another frame, which shows the old one scaled and then shifted."""

    def moved(transform: Transform) -> Transform:
        return transform.from_region(-shift[0] / scale, -shift[1] / scale, 1 / scale, 1 / scale)

    def moved_mask(mask: Mask) -> Mask:
        patches = [replace(patch, transform=moved(patch.transform)) for patch in mask.patches]
        counted = [part.segments for part in mask.for_each_patch()]
        return mask_from_patches(patches, mask.classes, frame, counted)

    def moved_matte(matte: Matte) -> Matte:
        if matte.is_coarse:
            return matte_from_logits(matte.layer, moved(matte.transform), frame)
        return matte_from_layer(matte.layer, moved(matte.transform), frame.size)

    masks = tuple(map(moved_mask, result.masks))
    parts = {
        old: new
        for before, after in zip(result.masks, masks, strict=True)
        for old, new in zip(before.for_each_patch(), after.for_each_patch(), strict=True)
    }

    def moved_object(found: Detection) -> Detection:
        scaled, own = found.scaled(scale, shift), found._mask() if found._mask else None
        if own is None:
            return scaled
        if own in parts:
            return replace(scaled, _mask=Expiring(parts[own], frame))
        patch = replace(own.patches[0], transform=moved(own.patches[0].transform))
        return replace(scaled, _mask=constant(instance_mask(patch, found.label, frame.size)))

    def moved_all(objects: Sequence[Detection]) -> tuple[Detection, ...]:
        return tuple(map(moved_object, objects))

    tracks = (replace(t, detection=t.detection.scaled(scale, shift)) for t in result.tracks)
    return replace(
        result,
        frame=frame,
        objects=moved_all(result.objects),
        tracks=tuple(tracks),
        masks=masks,
        mattes={name: moved_matte(matte) for name, matte in result.mattes.items()},
        weak=moved_all(result.weak),
        ignored=moved_all(result.ignored),
    )


def _over_the_frame(array: Pixels, frame: Frame, what: str) -> Transform:
    shape: tuple[int, ...] = getattr(array, "shape", ())
    if len(shape) != 2 or 0 in shape:
        raise ConfigError(f"A {what} is a NumPy array of (height, width), and this has {shape}.")
    return Transform(np.array([[shape[1] / frame.width, 0, 0], [0, shape[0] / frame.height, 0]]))
