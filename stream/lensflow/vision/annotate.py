"""Drawing a Result over its picture."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, ImageMetadata, Pixels
from lensflow.core.masks import Patch
from lensflow.core.result import Annotation, Display, Result
from lensflow.core.transform import Floats
from lensflow.vision.patches import (
    smooth_labels,
    weight_at,
)
from lensflow.vision.preprocess import paste_back

_OPACITY = 0.55
_OVERLAY_SIDE = 448
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_BOX, _TEXT, _TEXT_BACKGROUND = (120, 230, 80), (255, 255, 255), (30, 30, 30)
_ZONE, _OCCUPIED_ZONE = (0, 220, 255), (60, 60, 255)
# RGB. Parts that touch on a face get colours that are far apart.
_FACE_COLOURS = {
    "skin": 0xFFB347, "l_brow": 0x7B2FF7, "r_brow": 0xC04CFD, "l_eye": 0x00E5FF,
    "r_eye": 0x00FF9C, "eye_g": 0xF5F5F5, "l_ear": 0xFF6F91, "r_ear": 0xFF3CAC,
    "ear_r": 0xFFF200, "nose": 0x4CD137, "mouth": 0x1B1464, "u_lip": 0xFF1744,
    "l_lip": 0xB0004E, "neck": 0xE8590C, "neck_l": 0xCCFF00, "cloth": 0x12A594,
    "hair": 0x2E6BFF, "hat": 0x9C27B0,
}  # fmt: skip


@cache
def palette(classes: tuple[str, ...]) -> Pixels:
    """(1, 256, 3) BGR: a colour for each class number."""
    colours = np.zeros((1, 256, 3), np.uint8)
    for number, name in enumerate(classes[1:], 1):
        if name in _FACE_COLOURS:
            colours[0, number] = tuple(_FACE_COLOURS[name].to_bytes(3, "little"))
        else:
            colours[0, number] = np.array(colorsys.hsv_to_rgb(number * 0.618034 % 1, 0.85, 255))
    return colours


def paint(result: Result, *, readout: bool = False, mirror: bool = False) -> Pixels:
    """A new BGR picture with the coloured mask on it, or else the objects' boxes."""
    picture = result.frame.bgr.copy()
    if result.masks:
        mask = result.masks[-1]
        for patch in mask._patches:
            _overlay_mask(picture, patch, mask.classes)
    if mirror:  # before any lettering, which has to stay readable
        picture = cv2.flip(picture, 1)
    for annotation in result._annotations:
        _draw_annotation(picture, annotation, mirror)
    for found in result.objects:
        if found.segments is None:  # a parsed face needs no box
            outline(picture, found, mirror=mirror)
    if result.top_labels:
        named = ", ".join(f"{label} {score:.2f}" for label, score in result.top_labels)
        _caption(picture, named, 0, len(picture), above=True)
    if readout:
        fps = result._display.fps if result._display else None
        rate = f"{fps:.1f} fps  " if fps else ""
        _caption(picture, f"{rate}{result.latency_ms:.0f} ms", 0, 0)
    return picture


def side_by_side(left: Pixels, right: Pixels, captions: tuple[str, str]) -> Pixels:
    both = np.hstack([left, right])
    for half, text in zip(np.hsplit(both, 2), captions, strict=True):
        _caption(half, text, 0, 0)
    return both


def render(result: Result, *, readout: bool = False, mirror: bool = False) -> Frame:
    """The result's frame as outputs show it. Outputs that want the same picture share one."""
    display, frame = result._display or Display(), result.frame
    if not display.paints:
        return frame._showing(cv2.flip(frame.bgr, 1), ImageMetadata()) if mirror else frame
    with display.lock:
        if (readout, mirror) not in display.renderings:
            picture = paint(result, readout=readout, mirror=mirror)
            display.renderings[readout, mirror] = frame._showing(picture, ImageMetadata())
        return display.renderings[readout, mirror]


def legend(
    classes: tuple[str, ...], labels: Sequence[str], *, marked: bool
) -> list[tuple[str, str]]:
    """What each colour of the overlay means, with the colour as CSS writes it."""
    entries = list(zip(classes[1:], palette(classes)[0, 1:].tolist(), strict=False))
    if boxed := [label for label in labels if not (classes and label == "face")]:
        entries.append((", ".join(boxed), _BOX))
    if marked:
        entries += [("zone or line", _ZONE), ("occupied zone", _OCCUPIED_ZONE)]
    return [(name, f"#{bytes(colour[::-1]).hex()}") for name, colour in entries]


def _overlay_mask(picture: Pixels, patch: Patch, classes: tuple[str, ...]) -> None:
    """Overlay a patch's class colours on the picture, in place.

    The colours are laid out on the patch's grid, and blended on their way to the frame.
    """
    size = patch.size_in_frame(_OVERLAY_SIDE)
    layer: Pixels = (
        _overlay_colours(classes)
        .take(smooth_labels(patch, size))
        .view(np.uint8)
        .reshape(*size[::-1], 4)
    )
    if (weight := weight_at(patch, size)) is not None:
        fading = cv2.convertScaleAbs(weight, alpha=255)
        layer = cv2.multiply(layer, cv2.merge([fading] * 4), scale=1 / 255)
    frame = picture.shape[1], len(picture)
    layer = cv2.GaussianBlur(layer, (3, 3), 0)
    for region, tint in paste_back(layer, patch.transform_to(size), frame, blend=True):
        clear = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(tint, 3)), cv2.COLOR_GRAY2BGR)
        dimmed = cv2.multiply(picture[region], clear, clear, scale=1 / 255)
        cv2.add(dimmed, cv2.cvtColor(tint, cv2.COLOR_BGRA2BGR), picture[region])


@cache
def _overlay_colours(classes: tuple[str, ...]) -> Pixels:
    """Each class's premultiplied BGRA, as one number."""
    solid = np.column_stack([palette(classes)[0], np.arange(256).clip(0, 1) * 255])
    tints: Pixels = (solid * _OPACITY).round().astype(np.uint8)
    return tints.view(np.uint32).ravel()


def _line_width(picture: Pixels) -> int:
    return max(round(len(picture) / 360), 1)


def _draw_annotation(picture: Pixels, annotation: Annotation, mirror: bool) -> None:
    """Draw a zone or a line, with its caption."""

    def place(points: Floats) -> Pixels:
        flipped = points * (-1, 1) + (picture.shape[1], 0) if mirror else points
        return flipped.round().astype(np.int32)

    points = np.multiply(annotation.points, picture.shape[1::-1])
    colour, weight = _OCCUPIED_ZONE if annotation.lit else _ZONE, _line_width(picture)
    thickness = weight + 1 if annotation.lit else weight
    cv2.polylines(picture, [place(points)], True, colour, thickness, cv2.LINE_AA)
    if len(points) == 2:  # the arrow shows which way is "in"
        (dx, dy), middle = points[1] - points[0], points.mean(0)
        tip = middle + np.array([-dy, dx]) / np.hypot(dx, dy) * len(picture) / 20
        start, end = place(np.array([middle, tip])).tolist()
        cv2.arrowedLine(picture, start, end, colour, weight, cv2.LINE_AA, tipLength=0.4)
    _caption(picture, annotation.caption, *place(points)[0].tolist(), above=True)


def outline(picture: Pixels, found: Detection, *, mirror: bool = False) -> None:
    """Draw a detection's box and caption, in place."""
    left, top, right, bottom = (round(edge) for edge in found.box)
    if mirror:
        left, right = picture.shape[1] - right, picture.shape[1] - left
    cv2.rectangle(picture, (left, top), (right, bottom), _BOX, _line_width(picture))
    number = "" if found.track is None else f" #{found.track}"
    kind = f": {found.top_labels[0][0]}" if found.top_labels else ""
    _caption(picture, f"{found.label}{number} {found.score:.2f}{kind}", left, top, above=True)


def _caption(picture: Pixels, text: str, left: int, top: int, *, above: bool = False) -> None:
    scale = max(min(picture.shape[:2]) / 1100, 0.35)
    weight, gap = max(round(scale * 1.4), 1), round(7 * scale)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = width + 2 * gap, height + 2 * gap
    if above:
        top -= height
    left, top = max(min(left, picture.shape[1] - width), 0), max(top, 0)
    cv2.rectangle(picture, (left, top), (left + width, top + height), _TEXT_BACKGROUND, cv2.FILLED)
    origin = left + gap, top + height - round(1.4 * gap)
    cv2.putText(picture, text, origin, _FONT, scale, _TEXT, weight, cv2.LINE_AA)
