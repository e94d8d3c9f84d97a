"""Tells whether two streams show the same view, by where their detail lies."""

from __future__ import annotations

import cv2
import numpy as np

from lensflow.core.frame import Pixels
from lensflow.core.transform import Floats

VIEW_SIZE = 192, 108  # of the grey images to compare, whatever the streams' shape

_TILES = 4  # each way
_FINE, _COARSE = 0.7, 1.6  # pixels: the detail between these blurs is compared
_LEAST_DETAIL = 0.6  # its deviation in a tile, in grey levels. Less may be the encoder's noise
_ALIKE = 0.8  # correlation, which a shift by more than about a pixel falls short of
_LEAST_TILES, _LEAST_SHARE = 6, 0.75  # that are alike: in all, and of those with any detail


def show_same_view(one: Pixels, other: Pixels) -> bool:
    """For grey images of VIEW_SIZE. False if they have too little detail to tell.

    Tiles vote, so that neither a caption that both have nor a passer-by decides.
    """
    first, second = _detail(one), _detail(other)
    strengths = first.std(1), second.std(1)
    detailed = np.maximum(*strengths) >= _LEAST_DETAIL
    alike = detailed & ((first * second).mean(1) > _ALIKE * strengths[0] * strengths[1])
    return bool(alike.sum() >= max(_LEAST_TILES, _LEAST_SHARE * detailed.sum()))


def _detail(image: Pixels) -> Floats:
    """A row for each tile, with a mean of zero."""
    fine, coarse = (cv2.GaussianBlur(image.astype("f"), (0, 0), each) for each in (_FINE, _COARSE))
    rows = (fine - coarse).reshape(_TILES, len(image) // _TILES, _TILES, -1).swapaxes(1, 2)
    tiles = rows.reshape(_TILES**2, -1)
    centred: Floats = tiles - tiles.mean(1, keepdims=True)
    return centred
