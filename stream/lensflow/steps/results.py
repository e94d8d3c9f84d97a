"""Adding a mask or a matte to a Result, and moving what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensflow.core.detection import Detection, Point
from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame, Pixels
from lensflow.core.masks import Mask, Matte, Patch
from lensflow.core.result import Result
from lensflow.core.transform import Transform
from lensflow.vision.instances import instance_mask
from lensflow.vision.masks import (
    face_mask,
    mask_from_patches,
    matte_from_layer,
    matte_from_logits,
    resolve_overlaps,
    shares,
)


def add_mask(result: Result, mask: Mask) -> Result:
    masks = (*result.masks, mask)
    return replace(result, masks=masks, classes=mask.classes, segments=mask.segments)


def add_face_masks(
    result: Result, faces: Sequence[Detection], patches: Sequence[Patch], classes: Sequence[str]
) -> Result:
    """Add a mask of these patches, and give each face its own."""
    frame, patches = result.frame, resolve_overlaps(patches)
    parts = [face_mask(p, classes, frame, shares(p, frame.size, classes)) for p in patches]
    mask = mask_from_patches(patches, classes, frame, [part.segments for part in parts])
    own = {
        id(face): replace(face, segments=part.segments, segmentation=part)
        for face, part in zip(faces, parts, strict=True)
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

    def moved_patch(patch: Patch) -> Patch:
        outer = tuple(map(moved_patch, patch.outer))
        return replace(patch, transform=moved(patch.transform), outer=outer)

    def moved_mask(mask: Mask) -> Mask:
        patches = list(map(moved_patch, mask.patches))
        return mask_from_patches(patches, mask.classes, frame, [mask.segments])

    def moved_matte(matte: Matte) -> Matte:
        if matte.is_coarse:
            return matte_from_logits(matte.layer, moved(matte.transform), frame, matte.hair)
        return matte_from_layer(matte.layer, moved(matte.transform), frame.size)

    def moved_object(found: Detection) -> Detection:
        if own := found.segmentation:
            patch = moved_patch(own.patches[0])
            if found.segments is None:
                own = instance_mask(patch, found.label, frame.size)
            else:
                own = face_mask(patch, own.classes, frame, own.segments)
        return replace(found.scaled(scale, shift), segmentation=own)

    def moved_all(objects: Sequence[Detection]) -> tuple[Detection, ...]:
        return tuple(map(moved_object, objects))

    tracks = (replace(t, detection=t.detection.scaled(scale, shift)) for t in result.tracks)
    return replace(
        result,
        frame=frame,
        objects=moved_all(result.objects),
        tracks=tuple(tracks),
        masks=tuple(map(moved_mask, result.masks)),
        mattes={name: moved_matte(matte) for name, matte in result.mattes.items()},
        weak=moved_all(result.weak),
        ignored=moved_all(result.ignored),
    )


def _over_the_frame(array: Pixels, frame: Frame, what: str) -> Transform:
    shape: tuple[int, ...] = getattr(array, "shape", ())
    if len(shape) != 2 or 0 in shape:
        raise ConfigError(f"A {what} is a NumPy array of (height, width), and this has {shape}.")
    return Transform(np.array([[shape[1] / frame.width, 0, 0], [0, shape[0] / frame.height, 0]]))
