"""The room behind the people, as a still webcam sees it."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats
from lensflow.vision.flow import MOST_NOISE, difference, noise_in

_LEARNING_SECONDS = 0.6  # for which a cell has to be background, and the same, to be known
_SURELY_BACKGROUND = -3.0  # logits
_BLANK, _TEXTURED = 2.0, 6.0  # logits against a known cell: a shirt may match a wall, not a shelf
_TEXTURE = 8.0  # grey levels
_SURE, _DOUBT = 8.5, 3.0  # logits that the plate does not overrule, and its fade below them
_AROUND = np.ones((3, 3), np.uint8)


class CleanPlate:
    """Learns the background wherever nobody is, and remembers it while it is hidden.

    It only ever speaks for the background, and only of cells that look as they did. So when the
    camera moves or the light changes it falls silent, and learns again.
    """

    def __init__(self, thumbnail: Pixels) -> None:
        self._plate = thumbnail.copy()
        self._known = np.zeros(thumbnail.shape[:2], np.float32)  # from 0 to 1

    def correct(self, logits: Floats, thumbnail: Pixels, seconds: float) -> None:
        """Lower, in place, the logits of what is known to be the room; and learn from them."""
        change = difference(thumbnail, self._plate)
        noise = noise_in(change)
        # If even the stiller part differs by more than noise can, any match is by chance.
        same = (2 - change / np.float32(1.5 * noise + 3)).clip(0, int(noise < MOST_NOISE))
        grey = cv2.cvtColor(self._plate, cv2.COLOR_BGR2GRAY)
        texture = cv2.blur(cv2.absdiff(grey, cv2.blur(grey, (5, 5))), (3, 3))
        weight = (_BLANK + texture * np.float32(_TEXTURED / _TEXTURE)).clip(None, _TEXTURED)
        against = cv2.resize(weight * cv2.erode(same, _AROUND) * self._known, logits.shape[::-1])
        logits -= against * ((_SURE - logits) / _DOUBT).clip(0, 1)

        bare = cv2.dilate(cv2.resize(logits, change.shape[::-1]), _AROUND) < _SURELY_BACKGROUND
        known = np.minimum(self._known + seconds / _LEARNING_SECONDS, 1) * same
        np.copyto(self._known, known, where=bare)
        # A known cell follows slowly, as daylight changes. Any other starts afresh.
        share = bare * (1 - 0.75 * known)
        self._plate = cv2.blendLinear(thumbnail, self._plate, share, 1 - share)
