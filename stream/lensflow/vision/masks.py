"""Putting the masks that models made back onto the frame."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels, Size
from lensflow.core.lazy import Lazy
from lensflow.core.masks import Mask, Matte, Patch
from lensflow.core.picture import Picture
from lensflow.core.transform import Floats, Transform
from lensflow.vision import fovea
from lensflow.vision.compositing import parts_of, whole_alpha
from lensflow.vision.matting import fine_cutout
from lensflow.vision.outlines import SHIFT, layers
from lensflow.vision.patches import lead_of, nearest_labels, weight_at
from lensflow.vision.preprocess import footprint, paste_back, reach
from lensflow.vision.silhouette import push_from_outline

_MAX_PATCH_SIDE = 2048  # pixels across a patch, for the mask
_MOST_CELLS = 512  # across a patch's logits
_RIM_SLOPE = 16.0  # logits for each unit of a patch's weight
_WORTH_A_COPY = 0.75  # of a frame. A larger crop would free too little
_COUNTING_SIZE = 128, 128
_WEIGHT_SIZE = 64, 64
_INVERSE_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_BORDER = 0.04  # the width of the fade between two faces, as a share of a crop


def resolve_overlaps(faces: Sequence[Patch]) -> list[Patch]:
    """Give each face's patch a blending weight.

    Each crop fades out towards a rounded rim, so that none ends in a straight cut.

    A place that two crops claim goes to the one whose centre is nearer: a parser is reliable on the
    face in the middle of its crop, and not on a neighbour at the edge.
    """
    weights = [_rim() for _ in faces]
    if len(faces) > 1:
        claims = [_centrality() * (nearest_labels(face, _WEIGHT_SIZE) > 0) for face in faces]
        maps = [face.transform_to(_WEIGHT_SIZE) for face in faces]
        centres = [each.to_frame(np.divide(_WEIGHT_SIZE, 2)) for each in maps]
        for pair in combinations(range(len(faces)), 2):
            reach = sum(0.6 * _WEIGHT_SIZE[0] / maps[i].scale for i in pair)
            if math.dist(*(centres[i] for i in pair)) < reach:
                for own, other in (pair, pair[::-1]):
                    matrix = maps[own].then_back(maps[other]).between_indices()
                    rival = cv2.warpAffine(claims[other], matrix, _WEIGHT_SIZE, flags=_INVERSE_WARP)
                    fade = (0.5 + (_centrality() - rival) / _BORDER).clip(0, 1)
                    weights[own] = weights[own] * fade
    return [replace(face, weight=weight) for face, weight in zip(faces, weights, strict=True)]


def mask_from_patches(
    patches: Sequence[Patch],
    classes: Sequence[str],
    frame: Frame,
    counted: Sequence[Mapping[str, float]] | None = None,
) -> Mask:
    """Make a Mask whose full-frame labels are composed on first use.

    `counted` are shares of the frame that add up to the mask's, where those are known already.
    """
    total = Counter[str]()
    for each in [shares(p, frame.size, classes) for p in patches] if counted is None else counted:
        total.update(each)
    return Mask(
        classes=tuple(classes),
        segments={name: total[name] for name in classes if name in total},
        patches=tuple(patches),
        compose=Lazy(partial(compose, patches, frame.size)),
        refine=partial(_alpha_in_frame, tuple(patches), frame),
    )


def face_mask(
    patch: Patch, classes: Sequence[str], frame: Frame, segments: Mapping[str, float]
) -> Mask:
    """Make one face's Mask. It holds the face's own crop, so that it can outlive its frame."""
    boxes = [footprint(each.transform, each.size, frame.size) for each in patch.parts]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    left, top, right, bottom = min(lefts) & ~1, min(tops) & ~1, max(rights), max(bottoms)
    crop = frame.picture
    if 0 < (right - left) * (bottom - top) < _WORTH_A_COPY * frame.width * frame.height:
        region = np.s_[top : bottom + bottom % 2, left : right + right % 2]
        crop = crop.of_arrays([each.copy() for each in parts_of(crop.arrays(), region)])
    else:
        left = top = 0
    return Mask(
        classes=tuple(classes),
        segments=segments,
        patches=(patch,),
        compose=Lazy(partial(compose, [patch], frame.size)),
        refine=partial(_alpha_in_crop, patch, crop, (left, top), frame.size),
    )


def class_logits(patch: Patch, numbers: Sequence[int]) -> tuple[Floats, Transform]:
    """The logits of these classes together on an even grid, and the map from the frame to that."""
    holders = [each for each in patch.parts if not each.numbers or {*numbers} & {*each.numbers}]
    widest, *others = holders or [patch]
    size = widest.size if widest is not patch and not others else _grid_for(widest)
    logits, transform = _own_logits(widest, numbers, size), widest.transform_to(size)
    if not others:
        return logits, transform
    share = _sigmoid(logits)  # the shares add up to 1 along a seam, where each has half
    for each in others:
        back = each.transform_to(grid := _grid_for(each)).then_back(transform).between_indices()
        share += cv2.warpAffine(_sigmoid(_own_logits(each, numbers, grid)), back, size)
    share = share.clip(1e-4, 1 - 1e-4)
    push_from_outline(logits := np.log(share / (1 - share)))
    return logits, transform


def _grid_for(patch: Patch) -> Size:
    return patch.size_in_frame(min(2 * max(patch.size), _MOST_CELLS))


def _own_logits(patch: Patch, numbers: Sequence[int], size: Size) -> Floats:
    def logits() -> Floats:
        lead = lead_of(patch, numbers, size)
        if (weight := weight_at(patch, size)) is not None:
            lead = lead.clip(None, (weight - 0.5) * _RIM_SLOPE)
        push_from_outline(lead)
        return lead

    return patch.derived(("logits", size, *numbers), logits)


def _sigmoid(logits: Floats) -> Floats:
    share: Floats = 1 / (1 + np.exp(-logits))
    return share


def _alpha_in_frame(patches: Sequence[Patch], frame: Frame, numbers: Sequence[int]) -> Pixels:
    """The opacity of these classes together, with edges that are the picture's own."""
    cutouts = (fine_cutout(frame.picture, *class_logits(patch, numbers)) for patch in patches)
    return whole_alpha(filter(None, cutouts), frame.size)


def _alpha_in_crop(
    patch: Patch, crop: Picture, corner: tuple[int, int], frame: Size, numbers: Sequence[int]
) -> Pixels:
    logits, transform = class_logits(patch, numbers)
    alpha, (left, top), (width, height) = np.zeros(frame[::-1], np.uint8), corner, crop.size
    if cutout := fine_cutout(crop, logits, transform.from_region(left, top, 1, 1)):
        alpha[top : top + height, left : left + width] = whole_alpha([cutout], (width, height))
    return alpha


def matte_from_layer(layer: Pixels, transform: Transform, frame: Size) -> Matte:
    """Make a Matte of uint8 opacity at any resolution. The transform leads to it from the frame."""

    def enlarged() -> Pixels:
        alpha = np.zeros(frame[::-1], np.uint8)
        for region, part in paste_back(layer, transform, frame, blend=True):
            alpha[region] = part
        return alpha

    return Matte(layer=layer, transform=transform, enlarge=Lazy(enlarged))


def matte_from_logits(
    logits: Floats, transform: Transform, frame: Frame, hair: Floats | None = None
) -> Matte:
    """Make a Matte of a model's logits, whose edges are refined against the frame on first use."""

    def refined() -> Pixels:
        cutout = fine_cutout(frame.picture, logits, transform, hair)
        return whole_alpha([cutout] if cutout else [], frame.size)

    return Matte(layer=logits, transform=transform, enlarge=Lazy(refined), hair=hair)


def in_painting_order(patches: Sequence[Patch]) -> list[Patch]:
    """All their parts, so that nobody's hair or clothes come to lie over another's face."""
    return [*(each for patch in patches for each in patch.outer), *patches]


def compose(patches: Sequence[Patch], frame: Size) -> Pixels:
    """Paste the patches into one label mask, at the frame's resolution."""
    mask = np.zeros(frame[::-1], np.uint8)
    for patch in in_painting_order(patches):
        if patch.scores is not None:
            for outline in layers(patch):
                cv2.fillPoly(mask, outline.rings, outline.number, shift=SHIFT)
            continue
        size = patch.size_in_frame(_MAX_PATCH_SIDE)
        kept = _kept(patch, nearest_labels(patch, size))
        for region, labels in paste_back(kept, patch.transform_to(size), frame, blend=False):
            cv2.copyTo(labels, labels, mask[region])
    return mask


def shares(patch: Patch, frame: Size, classes: Sequence[str]) -> dict[str, float]:
    """Each class's share of the frame, counted on an even grid near the model's own."""
    areas = Counter[int]()  # in pixels
    for each in patch.parts:
        areas.update(_areas(each, frame, len(classes)))
    whole = max(frame[0] * frame[1], sum(areas.values()) if not patch.outer else 0)
    return {classes[number]: area / whole for number, area in sorted(areas.items()) if number}


def _areas(patch: Patch, frame: Size, classes: int) -> dict[int, float]:
    size = _COUNTING_SIZE if patch.fovea else patch.size
    labels = patch.derived("counted", lambda: _kept(patch, nearest_labels(patch, size)))
    transform = patch.transform_to(size)

    def count(inside: Pixels | None = None) -> list[float]:
        counts = cv2.calcHist([labels], [0], inside, [classes], [0, classes])
        return list(counts.ravel().tolist())

    left, top, right, bottom = reach(transform, size)
    slack = 0.5 / transform.scale  # a cell counts if its centre is in the frame
    if max(-left, -top, right - frame[0], bottom - frame[1]) < slack:
        counts = patch.derived("counts", count)
    else:
        places = cv2.transform(fovea.grid(*size, 0), cv2.invertAffineTransform(transform.matrix))
        counts = count(cv2.inRange(places, (0, 0), frame))
    cell = transform.scale**-2
    return {patch.number_of(label): n * cell for label, n in enumerate(counts) if n}


def _kept(patch: Patch, labels: Pixels) -> Pixels:
    weight = weight_at(patch, (labels.shape[1], labels.shape[0]))
    return labels if weight is None else labels * (weight >= 0.5)


def _offsets() -> tuple[Floats, Floats]:
    """Each cell's x and y distance from the middle, where the crop's edges are 1."""
    along = np.abs((np.arange(_WEIGHT_SIZE[0], dtype=np.float32) + 0.5) / _WEIGHT_SIZE[0] * 2 - 1)
    return along[None], along[:, None]


@cache
def _rim() -> Floats:
    x, y = _offsets()
    fading: Floats = ((0.99 - (x**3.5 + y**3.5) ** (1 / 3.5)) / 0.16).clip(0, 1)
    fading *= fading * (3 - 2 * fading)
    return fading


@cache
def _centrality() -> Floats:
    centrality: Floats = 1 - np.hypot(*_offsets()) / 2
    return centrality
