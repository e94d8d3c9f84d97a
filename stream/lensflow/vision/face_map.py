"""A face parser's classes, made from a mesh, a hair mask and a person's outline.

Eyes, brows, nose and lips are the mesh's polygons. Forehead, ears and neck are what has the face's
colour, in the place where the mesh says that they must be.
"""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from lensflow.core.class_groups import FACE_CLASSES
from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats
from lensflow.vision import fovea
from lensflow.vision.mesh_points import NAMES, OUTLINES
from lensflow.vision.outlines import SHIFT
from lensflow.vision.upscale_tiles import Region

CELLS, FOVEA = 128, 0.7

_SURE = 8.0  # logits
_FINER = 4  # samples across a cell, in drawing a polygon
_WHOLE: Region = np.s_[:, :]
_SKIN_SAMPLES = [205, 425, 50, 280, 101, 330, 151, 9, 199, 6]
_SAME_COLOUR = 0.3  # the distance in log chromaticity at which it is no longer skin
_DARKEST = 0.22  # of the face's brightness, for skin in shadow
_HAIR_BIAS, _DOUBT_ABOVE = 0.7, 2.0  # logits
_BROW_DROP = 0.15  # of its thickness. The mesh has a brow a little high

_LIP_LINE = (291, 308, 415, 310, 311, 312, 13, 82, 81, 80, 191, 78)
_FEATURES = {
    "r_eye": OUTLINES["right_eye"],
    "l_eye": OUTLINES["left_eye"],
    "mouth": OUTLINES["mouth"],
    "u_lip": OUTLINES["lips"][:10] + _LIP_LINE,
    "l_lip": OUTLINES["lips"],
    "nose": OUTLINES["nose"],
}
_LEAST_MOUTH = 0.05  # its height over its width. Shut lips have no inside


def on_cells(even: Pixels | Floats) -> Floats:
    """Resample a square crop, or a model's output for it, to the cells."""
    x, y = cv2.split(fovea.grid(CELLS, CELLS, FOVEA) * (len(even) / CELLS) - 0.5)
    return cv2.remap(even, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def head_scores(points: Floats, picture: Pixels, hair: Floats, person: Floats) -> Floats:
    """(classes, cells, cells) scores of all but the features, which change more quickly.

    `points` are the mesh's x and y, as fractions of the crop. The rest are on the cells.
    """
    scores = np.full((len(FACE_CLASSES), CELLS, CELLS), -_SURE, np.float32)
    scores[0] = _SURE
    for name, region, inside in _head_layers(points, picture, hair, person):
        _lay(scores, name, region, inside)
    return scores


def with_features(head: Floats, points: Floats) -> Floats:
    """A copy with the brows, eyes, nose and lips. Hair stays in front of brows."""
    scores = head.copy()
    for name, part in (("r_brow", "right_brow"), ("l_brow", "left_brow")):
        brow = points[list(OUTLINES[part])]
        region, inside = _polygon(brow + _BROW_DROP * (brow[:5].mean(0) - brow[5:].mean(0)))
        _lay(scores, name, region, np.minimum(inside, -head[FACE_CLASSES.index("hair")][region]))
    gap, width = (np.linalg.norm(points[a] - points[b]) for a, b in ((13, 14), (78, 308)))
    for name, ring in reversed(_FEATURES.items()):
        if name != "mouth" or gap > _LEAST_MOUTH * width:
            _lay(scores, name, *_polygon(points[list(ring)]))
    return scores


def _head_layers(
    points: Floats, picture: Pixels, hair: Floats, person: Floats
) -> Iterator[tuple[str, Region, Floats]]:
    """The head's layers from back to front: each one's class, and logits above 0 inside it."""
    right, left, chin, top, nose = (
        points[NAMES[name]] for name in ("right_ear", "left_ear", "chin", "forehead", "nose_base")
    )
    x, y = cv2.split(fovea.grid(CELLS, CELLS, FOVEA) / CELLS)
    width, height = max(left[0] - right[0], 0.01), max(chin[1] - top[1], 0.01)
    skin = np.minimum(person, _skin_likeness(picture, points))

    def within(centre: Floats | tuple[float, float], across: float, down: float) -> Floats:
        distance = np.hypot((x - centre[0]) / (across * width), (y - centre[1]) / (down * height))
        inside: Floats = np.minimum(skin, (1 - distance) * 100 * across)
        return inside

    # Beside and above the head, the outline has to be surer: a wall would become hair or a hat.
    height_above = ((nose[1] - y) / height * 4).clip(0, 1)
    yield "cloth", _WHOLE, person - _DOUBT_ABOVE * height_above
    brim = (top[1] + 0.2 * height - y) * 200
    yield "hat", _WHOLE, np.minimum(person - _DOUBT_ABOVE, brim)
    jaw = (points[172] + points[397]) / 2
    yield "neck", _WHOLE, within((jaw[0], chin[1] + 0.25 * height), 0.62, 0.7)
    for name, ear, outward in (("r_ear", right, -1), ("l_ear", left, 1)):
        yield (
            name,
            _WHOLE,
            within(ear + np.array([outward * 0.03 * width, 0.03 * height]), 0.2, 0.2),
        )
    yield "skin", _WHOLE, within(top + np.array([0, 0.1 * height]), 0.52, 0.36)
    yield "skin", *_polygon(points[list(OUTLINES["face"])])
    yield "hair", _WHOLE, hair + _HAIR_BIAS


def _skin_likeness(picture: Pixels, points: Floats) -> Floats:
    """Logits that each cell has the face's own colour, in light or in shadow."""
    logs = cv2.log(cv2.blur(picture, (3, 3)).astype(np.float32) + 12)
    columns, rows = _among_cells(points[_SKIN_SAMPLES]).astype(int).clip(0, CELLS - 1).T
    blue, green, red = cv2.split(logs - np.median(logs[rows, columns], axis=0))
    hue = 1 - np.hypot(red - green, (green - blue) * 0.7) / _SAME_COLOUR
    likeness: Floats = np.minimum(hue, green - np.float32(np.log(_DARKEST))) * _SURE
    return likeness


def _lay(scores: Floats, name: str, region: Region, inside: Floats) -> None:
    """Put a class in front of all that is there, in place."""
    inside, part = inside.clip(-_SURE, _SURE), scores[:, region[0], region[1]]
    number = FACE_CLASSES.index(name)
    own = np.maximum(part[number], inside)
    np.minimum(part, -inside, out=part)
    part[number] = own


def _polygon(ring: Floats) -> tuple[Region, Floats]:
    """The cells around a polygon, with logits that cross 0 at its sides."""
    cells = _among_cells(ring)
    left, top = np.floor(cells.min(0) - 2).clip(0, CELLS - 1).astype(int).tolist()
    right, bottom = np.ceil(cells.max(0) + 2).clip(1, CELLS).astype(int).tolist()
    fine = np.zeros(((bottom - top) * _FINER, (right - left) * _FINER), np.uint8)
    placed = (((cells - (left, top)) * _FINER - 0.5) * 2**SHIFT).round().astype(np.int32)
    cv2.fillPoly(fine, [placed], 255, shift=SHIFT)
    cover = cv2.resize(fine, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    return np.s_[top:bottom, left:right], (cover.astype(np.float32) / 127.5 - 1) * _SURE


def _among_cells(points: Floats) -> Floats:
    cells: Floats = np.interp(points, fovea.places(CELLS, FOVEA), np.arange(CELLS) + 0.5)
    return cells
