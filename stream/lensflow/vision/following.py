"""Finds a detected object again in a later frame, by its looks, for much less than a detector."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.result import Detection
from lensflow.core.transform import Transform

_SIDE = 32  # samples across the box
_REACH = 12  # samples that it may have moved
_ALIKE = 0.85  # the least correlation; a turn of the head or a cut falls below it


class Follower:
    def __init__(self, picture: Pixels, found: Detection, *, trusted_until: float = 0) -> None:
        self.trusted_until = trusted_until  # media time
        self.found = found
        left, top, right, bottom = found.box
        self._step = np.maximum([right - left, bottom - top], 1) / _SIDE
        self._pattern = self._sample(picture, 0)

    def find(self, picture: Pixels) -> Detection | None:
        """The detection, moved to where it is now; None if that is in any doubt."""
        fit = cv2.matchTemplate(self._sample(picture, _REACH), self._pattern, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(fit)
        if best < _ALIKE or not (0 < x < 2 * _REACH and 0 < y < 2 * _REACH):
            return None
        peak = np.array([x + _summit(fit[y, x - 1 : x + 2]), y + _summit(fit[y - 1 : y + 2, x])])
        shift = (peak - _REACH) * self._step
        corners = np.clip(np.reshape(self.found.box, (2, 2)) + shift, 0, picture.shape[1::-1])
        keypoints = tuple(
            (x + shift[0].item(), y + shift[1].item()) for x, y in self.found.keypoints
        )
        return replace(self.found, box=tuple(corners.ravel().tolist()), keypoints=keypoints)

    def _sample(self, picture: Pixels, margin: int) -> Pixels:
        """Grey, taken at twice the size and halved, which evens out noise."""
        scale, side = 2 / self._step, _SIDE + 2 * margin
        offset = 2 * margin - scale * self.found.box[:2]
        matrix = Transform(np.column_stack([np.diag(scale), offset])).between_indices()
        fine = cv2.warpAffine(picture, matrix, (2 * side,) * 2, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(cv2.cvtColor(fine, cv2.COLOR_BGR2GRAY), (side, side))


def _summit(three: Pixels) -> float:
    """Where a parabola through three values peaks, from the middle one."""
    before, middle, after = three.tolist()
    return float((after - before) / max(2 * (2 * middle - before - after), 1e-9))
