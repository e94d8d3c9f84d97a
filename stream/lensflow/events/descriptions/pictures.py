"""A snapshot as a model is shown it."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.events import Snapshot
from lensflow.core.frame import as_jpeg
from lensflow.vision.captions import BACKGROUND, lettered, text_size
from lensflow.vision.snapshots import small_jpeg

_MARGIN = 2  # pixels around a caption, into which JPEG has spread it
_SAME_COLOUR = 20  # levels


def picture_to_describe(snapshot: Snapshot) -> bytes:
    """A JPEG without the object's caption, which a model would read out. It blocks."""
    jpeg = small_jpeg(snapshot)
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if snapshot.box else None
    if bgr is None or snapshot.box is None:
        return jpeg
    rows = len(lettered("", text_size(bgr)))
    top = max(round(snapshot.box[1] * len(bgr)) - rows, 0)
    edge = bgr[min(top + 1, len(bgr) - 1)].astype(int)  # which is above the letters
    mask = np.zeros(bgr.shape[:2], np.uint8)
    mask[top : top + rows, np.abs(edge - BACKGROUND).max(axis=1) < _SAME_COLOUR] = 1
    mask = cv2.dilate(mask, np.ones((2 * _MARGIN + 1,) * 2, np.uint8))
    return as_jpeg(cv2.inpaint(bgr, mask, _MARGIN, cv2.INPAINT_TELEA))
