"""Drawing a Result over its picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, ImageMetadata, Pixels
from lensflow.core.info import OverlayStyle
from lensflow.core.result import Annotation, Display, Result
from lensflow.core.transform import Floats
from lensflow.vision import overlay
from lensflow.vision.body_points import FACE_POINTS, LIMBS
from lensflow.vision.captions import caption
from lensflow.vision.landmark_drawing import draw_landmarks

_BOX = 120, 230, 80
_ZONE, _OCCUPIED_ZONE = (0, 220, 255), (60, 60, 255)


def paint(
    result: Result, *, readout: bool = False, legend: bool = False, mirror: bool = False
) -> Pixels:
    """A new BGR picture with the coloured mask on it, or else the objects' boxes."""
    picture = result.frame.picture.new_bgr()
    if result.masks:
        overlay.draw_mask(picture, result.masks[-1], result.overlay)
    if mirror:  # before any caption, which has to stay readable
        picture = cv2.flip(picture, 1)
    if legend and result.masks:
        overlay.draw_legend(picture, result.masks[-1], result.overlay)
    for annotation in result.annotations:
        _draw_annotation(picture, annotation, mirror)
    for found in result.objects:
        if found.segments is not None:  # a parsed face needs no box
            continue
        if found.shows_mesh and found.landmarks:
            draw_landmarks(picture, found, result, mirror=mirror)
            _name_gesture(picture, found, mirror)
        else:
            _draw_shape(picture, found, mirror, FACE_POINTS if result.faces_hidden else ())
            outline(picture, found, mirror=mirror)
    if result.top_labels:
        words = [word for label, score in result.top_labels for word in (label, f"{score:.2f}")]
        caption(picture, words, 0, len(picture), above=True)
    if readout:
        fps = result.display.fps if result.display else None
        caption(picture, [f"{fps:.1f} fps," if fps else "", f"{result.latency_ms:.0f} ms"], 0, 0)
    return picture


def side_by_side(left: Pixels, right: Pixels, captions: tuple[str, str]) -> Pixels:
    both = np.hstack([left, right])
    for half, text in zip(np.hsplit(both, 2), captions, strict=True):
        caption(half, [text], 0, 0)
    return both


def render(result: Result, *, readout: bool = False, mirror: bool = False) -> Frame:
    """The result's frame as outputs show it. Outputs that want the same picture share one."""
    display, frame = result.display or Display(), result.frame
    if not display.paints:
        return frame.showing(cv2.flip(frame.bgr, 1), ImageMetadata()) if mirror else frame
    with display.lock:
        if (readout, mirror) not in display.renderings:
            result = _to_be_painted(result)
            legend = readout if result.overlay.legend is None else result.overlay.legend
            timed = readout and display.live and not frame.is_still
            found = result.masks or result.objects or result.top_labels or result.annotations
            if found or timed or mirror:
                frame = frame.showing(paint(result, readout=timed, legend=legend, mirror=mirror))
            display.renderings[readout, mirror] = replace(frame, metadata=ImageMetadata())
        return display.renderings[readout, mirror]


def _to_be_painted(result: Result) -> Result:
    style = result.overlay
    objects = [each for each in result.objects if each.label not in style.unpainted]
    if style.mesh_over_mask or not style.paints_mask:  # a parsed face is then drawn as any other
        objects = [
            each if each.segments is None else replace(each, segments=None, segmentation=None)
            for each in objects
        ]
    return replace(result, objects=tuple(objects), masks=result.masks if style.paints_mask else ())


def legend(
    classes: tuple[str, ...], style: OverlayStyle, labels: Sequence[str], *, marked: bool
) -> list[tuple[str, str]]:
    """What each colour of the overlay means, with the colour as CSS writes it."""
    classes = classes if style.paints_mask else ()
    labels = [label for label in labels if label not in style.unpainted]
    entries = overlay.legend_entries(classes, overlay.shown_classes(classes, style))
    if boxed := [label for label in labels if not (classes and label == "face")]:
        entries.append((", ".join(boxed), _BOX))
    if marked:
        entries += [("zone or line", _ZONE), ("occupied zone", _OCCUPIED_ZONE)]
    return [(name, f"#{bytes(colour[::-1]).hex()}") for name, colour in entries]


def _placed(picture: Pixels, mirror: bool, points: Floats) -> Pixels:
    flipped = points * (-1, 1) + (picture.shape[1], 0) if mirror else points
    return flipped.round().astype(np.int32)


def _line_width(picture: Pixels) -> int:
    return max(round(len(picture) / 360), 1)


def _draw_annotation(picture: Pixels, annotation: Annotation, mirror: bool) -> None:
    """Draw a zone or a line, with its caption."""
    place = partial(_placed, picture, mirror)
    points = np.multiply(annotation.points, picture.shape[1::-1])
    colour, weight = _OCCUPIED_ZONE if annotation.lit else _ZONE, _line_width(picture)
    thickness = weight + 1 if annotation.lit else weight
    cv2.polylines(picture, [place(points)], True, colour, thickness, cv2.LINE_AA)
    if len(points) == 2:  # the arrow shows which way is "in"
        (dx, dy), middle = points[1] - points[0], points.mean(0)
        tip = middle + np.array([-dy, dx]) / np.hypot(dx, dy) * len(picture) / 20
        start, end = place(np.array([middle, tip])).tolist()
        cv2.arrowedLine(picture, start, end, colour, weight, cv2.LINE_AA, tipLength=0.4)
    caption(picture, [annotation.caption], *place(points)[0].tolist(), above=True)


def _draw_shape(picture: Pixels, found: Detection, mirror: bool, hidden: Sequence[str]) -> None:
    """Draw an object's instance mask, and the key points that a pose model is sure of."""
    place = partial(_placed, picture, mirror)
    weight = _line_width(picture)
    if found.segmentation and (rings := [place(ring) for ring in found.polygons(found.label)]):
        left, top, width, height = cv2.boundingRect(np.concatenate(rings))
        part = picture[top : top + height, left : left + width]
        filled = cv2.fillPoly(part.copy(), rings, _BOX, offset=(-left, -top))
        part[:] = cv2.addWeighted(part, 0.65, filled, 0.35, 0)
        cv2.polylines(picture, rings, True, _BOX, weight, cv2.LINE_AA)
    points = found.keypoints
    scored = zip(points.names, points, points.scores, strict=False)
    sure = {
        name: place(np.array(point)).tolist()
        for name, point, score in scored
        if score >= 0.5 and name not in hidden
    }
    for start, end in LIMBS:
        if start in sure and end in sure:
            cv2.line(picture, sure[start], sure[end], _ZONE, weight, cv2.LINE_AA)
    for point in sure.values():
        cv2.circle(picture, point, weight + 1, _OCCUPIED_ZONE, cv2.FILLED, cv2.LINE_AA)


def _name_gesture(picture: Pixels, found: Detection, mirror: bool) -> None:
    if found.gesture:
        left = picture.shape[1] - found.box[2] if mirror else found.box[0]
        words = [found.gesture.replace("_", " ")]
        caption(picture, words, round(left), round(found.box[1]) - 4, above=True)


def outline(picture: Pixels, found: Detection, *, mirror: bool = False) -> None:
    """Draw a detection's box and caption, in place."""
    left, top, right, bottom = (round(edge) for edge in found.box)
    if mirror:
        left, right = picture.shape[1] - right, picture.shape[1] - left
    cv2.rectangle(picture, (left, top), (right, bottom), _BOX, _line_width(picture))
    number = "" if found.track is None else f"#{found.track}"
    kind = found.top_labels[0][0] if found.top_labels else ""
    words = [found.name or found.label, number, f"({found.score:.0%})", kind, found.plate or ""]
    caption(picture, words, left, top, above=True)
