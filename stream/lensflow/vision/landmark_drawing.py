"""Drawing the landmarks of a face, a hand or a body."""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Pixels
from lensflow.core.landmarks import VISIBLE, Layout
from lensflow.core.result import Result
from lensflow.vision.mesh_points import MESH_POINTS, OUTLINES
from lensflow.vision.outlines import SHIFT
from lensflow.vision.skeletons import BODY

_LINE, _POINT, _IRIS = (120, 230, 80), (235, 235, 235), (255, 200, 60)
_BODY, _SHADE = (0, 220, 255), (40, 40, 40)
_PARTS = "face", "right_brow", "left_brow", "right_eye", "left_eye", "lips", "mouth"
_PARTS_OF_A_BODY = {None: [*range(11)], "left": [17, 19, 21], "right": [18, 20, 22]}  # None: a face
_LEAST_SIDE_FOR_POINTS = 150  # pixels. On a smaller face they would hide it


def draw_landmarks(picture: Pixels, found: Detection, result: Result, *, mirror: bool) -> None:
    """Draw a skeleton or a mesh, in place.

    A body leaves out the parts that the result's other objects show. No hidden face is drawn.
    """
    landmarks = found.landmarks
    assert landmarks is not None
    points = landmarks.points[:, :2]
    if mirror:
        points = points * (-1, 1) + (picture.shape[1], 0)
    placed = ((points - 0.5) * 2**SHIFT).round().astype(np.int32)
    side = float(np.ptp(points, axis=0).max())
    if landmarks.layout.bones:
        shown = landmarks.visibility >= VISIBLE
        if result.faces_hidden and landmarks.layout == BODY:
            shown[_PARTS_OF_A_BODY[None]] = False
        for part in result.objects:
            if part.shows_mesh and part.person and part.person.box == found.box:
                shown[_PARTS_OF_A_BODY[part.handedness]] = False
        _draw_skeleton(picture, placed, landmarks.layout, shown, side)
    elif not result.faces_hidden:
        _draw_mesh(picture, placed, side)


def _draw_skeleton(
    picture: Pixels, placed: Pixels, layout: Layout, shown: Pixels, side: float
) -> None:
    width = max(round(min(side / 60, len(picture) / 300)), 1)
    chains = layout.bones
    bones = [placed[[a, b]] for chain in chains for a, b in pairwise(chain) if shown[a] & shown[b]]
    colour = _BODY if layout == BODY else _LINE
    cv2.polylines(picture, bones, False, colour, width, cv2.LINE_AA, SHIFT)
    for centre in placed[shown].tolist():
        for radius, fill in ((width + 1, _SHADE), (width, _POINT)):
            cv2.circle(picture, centre, radius << SHIFT, fill, cv2.FILLED, cv2.LINE_AA, SHIFT)


def _draw_mesh(picture: Pixels, placed: Pixels, side: float) -> None:
    width = max(round(side / 300), 1)
    if side > _LEAST_SIDE_FOR_POINTS:
        dots = placed[:MESH_POINTS, None] + np.array([[-8, 0], [8, 0]], np.int32)
        cv2.polylines(picture, list(dots), False, _POINT, width, cv2.LINE_AA, SHIFT)
    rings = [placed[list(OUTLINES[part])] for part in _PARTS]
    cv2.polylines(picture, rings, True, _LINE, width, cv2.LINE_AA, SHIFT)
    for centre, *rim in placed[MESH_POINTS:].reshape(-1, 5, 2):
        radius = round(np.linalg.norm(rim - centre, axis=1).mean())
        cv2.circle(picture, centre.tolist(), radius, _IRIS, width, cv2.LINE_AA, SHIFT)
