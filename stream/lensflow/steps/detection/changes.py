"""What has changed in a camera's picture, for the motion gate and the step `motion`."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lensflow.core.frame import Frame, Pixels
from lensflow.steps.options import Areas
from lensflow.system.compute import ComputePool
from lensflow.vision.frame_difference import SIDE, blank_out, changed, distance, square, thumbnail
from lensflow.vision.scenery import Scenery

LEAST_PIXELS = 4  # of the thumbnail
_MISFIT = 0.1  # if that share differs, by a jolt or the light, a patch would not fit the reference


class Changes:
    """Compares frames with a reference, which the owner renews. Scenery does not count."""

    def __init__(self, threshold: float, ignore: Areas, *, fine: bool = False) -> None:
        """With `fine`, a large frame is compared in more detail, for the sake of distant things."""
        self.reference: Pixels | None = None
        self.latest: Pixels | None = None
        self.renewed_at = -math.inf
        self._threshold, self._ignore, self._fine = threshold, ignore, fine
        self._scenery: Scenery | None = None
        self._compared: tuple[object, Pixels | None, Pixels | None] = None, None, None
        self._compute = ComputePool()

    async def compare(self, frame: Frame, *, with_scenery: bool = False) -> Pixels | None:
        """A mask of what differs from the reference. None if there is no reference."""
        picture, reference, mask = self._compared
        if frame.picture is not picture or self.reference is not reference:  # see idle_decoding.py
            mask = await self._compute.run(self._compare, frame, with_scenery)
            self._compared = frame.picture, self.reference, mask
        return mask

    def since(self, earlier: Pixels) -> Pixels:
        """A mask of what differs from an earlier thumbnail, scenery included."""
        assert self.latest is not None
        mask = changed(earlier, self.latest, self._threshold)
        blank_out(mask, self._ignore)
        return mask

    def renew(self, now: float) -> None:
        self.reference, self.renewed_at = self.latest, now

    def _compare(self, frame: Frame, with_scenery: bool) -> Pixels | None:
        side = min(max(max(frame.size) // 8, SIDE), 2 * SIDE) if self._fine else SIDE
        latest = self.latest = thumbnail(frame, side)
        if self._scenery is None or self._scenery.frame_size != frame.size:
            self._scenery, self.reference = Scenery(frame.size, frame.media_time), None
        if self.reference is None:
            self._scenery.usual_part(np.zeros(latest.shape[:2], np.uint8), latest, frame.media_time)
            return None
        mask = self.since(self.reference)
        if with_scenery:
            return mask
        usual = self._scenery.usual_part(mask, latest, frame.media_time)
        if usual.any():
            self.reference = self._patched(self.reference, latest, usual)
        return mask ^ usual

    def _patched(self, reference: Pixels, latest: Pixels, where: Pixels) -> Pixels:
        """The reference, renewed in places only, so that slow movement elsewhere still adds up."""
        around = cv2.dilate(where, square(3))
        if ((distance(reference, latest) > self._threshold) > around).mean() > _MISFIT:
            return reference
        return cv2.copyTo(latest, around, reference.copy())
