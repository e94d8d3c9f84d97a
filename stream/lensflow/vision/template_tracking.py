"""Follows detected objects by template matching, which costs much less than a detector."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from lensflow.core.detection import Detection
from lensflow.core.frame import Frame, Pixels
from lensflow.core.picture import Picture
from lensflow.core.transform import Transform
from lensflow.vision.boxes import new_among, same_objects
from lensflow.vision.preprocess import part_for, warp_crop

_BRIDGE_SECONDS = 1.0
_SIDE = 32  # samples across the box
_SEARCH_RADIUS = 12  # samples that it may have moved
_MIN_CORRELATION = 0.85  # a turn of the head or a cut falls below it


class TemplateTracker:
    """Follows a detector's objects by their appearance, for up to `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._templates: list[Template] = []
        self._began_at, self._size = 0.0, (0, 0)

    def covers(self, frame: Frame) -> bool:
        """Whether this frame can be tracked in place of running the detector."""
        soon = frame.media_time - self._began_at + frame.timing.duration / 2 < self._seconds
        return bool(self._templates) and soon and frame.size == self._size

    def find_again(self, frame: Frame) -> list[Detection] | None:
        """Find every object in this frame. None if any is lost."""
        found = [each for template in self._templates if (each := template.find(frame.picture))]
        return found if len(found) == len(self._templates) else None

    def begin(self, frame: Frame, found: Sequence[Detection]) -> list[Detection]:
        """Start from fresh detections, and return the missed objects that still match."""
        if self._seconds <= 1.5 * frame.timing.duration or frame.is_still:
            return []
        earlier = self._templates if frame.size == self._size else []
        known = same_objects([template.found for template in earlier], found)
        self._began_at, self._size = frame.media_time, frame.size
        self._templates, missed = [], []
        for each, matches in zip(found, known.T, strict=True):
            # What was seen only once may be a mistake, and is not carried over a miss.
            trusted = frame.media_time + (_BRIDGE_SECONDS if matches.any() else 0)
            self._templates.append(Template(frame.picture, each, trusted_until=trusted))
        for template, matches in zip(earlier, known, strict=True):
            if not matches.any() and frame.media_time < template.trusted_until:
                again = template.find(frame.picture)
                if again and new_among([again], found):
                    self._templates.append(template)
                    missed.append(again)
        return missed


class Template:
    """The grey image patch of one detection, to be matched in later frames."""

    def __init__(self, picture: Picture, found: Detection, *, trusted_until: float = 0) -> None:
        self.trusted_until = trusted_until  # media time
        self.found = found
        left, top, right, bottom = found.box
        self._step = max(right - left, 1) / _SIDE, max(bottom - top, 1) / _SIDE
        self._pattern = self._sample(picture, 0)

    def find(self, picture: Picture) -> Detection | None:
        """The detection, moved to where it is now; None if that is in any doubt."""
        fit = cv2.matchTemplate(
            self._sample(picture, _SEARCH_RADIUS), self._pattern, cv2.TM_CCOEFF_NORMED
        )
        _, best, _, (x, y) = cv2.minMaxLoc(fit)
        if best < _MIN_CORRELATION or not (
            0 < x < 2 * _SEARCH_RADIUS and 0 < y < 2 * _SEARCH_RADIUS
        ):
            return None
        across = (x + _subpixel_peak(fit[y, x - 1 : x + 2]) - _SEARCH_RADIUS) * self._step[0]
        down = (y + _subpixel_peak(fit[y - 1 : y + 2, x]) - _SEARCH_RADIUS) * self._step[1]
        moves = zip(self.found.box, (across, down) * 2, picture.size * 2, strict=True)
        left, top, right, bottom = (min(max(edge + by, 0.0), most) for edge, by, most in moves)
        keypoints = self.found.keypoints.mapped(shift=(across, down))
        return replace(self.found, box=(left, top, right, bottom), keypoints=keypoints)

    def _sample(self, picture: Picture, margin: int) -> Pixels:
        """Grey, taken at twice the size and halved, which evens out noise."""
        (x, y), (left, top, _, _) = (2 / step for step in self._step), self.found.box
        side, edge = _SIDE + 2 * margin, 2 * margin
        onto = Transform(np.array([[x, 0, edge - x * left], [0, y, edge - y * top]]))
        size = 2 * side, 2 * side
        fine = warp_crop(*part_for(picture, onto, size), size, pad=None, max_step=math.inf)
        return cv2.resize(cv2.cvtColor(fine, cv2.COLOR_BGR2GRAY), (side, side))


def _subpixel_peak(three: Pixels) -> float:
    """The sub-pixel offset of a peak from the middle of three values, by a parabola."""
    before, middle, after = three.tolist()
    return float((after - before) / max(2 * (2 * middle - before - after), 1e-9))
