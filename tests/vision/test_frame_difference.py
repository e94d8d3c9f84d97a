import numpy as np

from lensflow.vision.frame_difference import thumbnail
from support.media import result_of


def test_a_thumbnail_does_not_turn_fine_stripes_into_coarse_ones():
    picture = np.zeros((712, 1272, 3), np.uint8)
    picture[:, np.arange(1272) % 8 < 4] = 255
    assert np.ptp(thumbnail(result_of(picture).frame)) < 10
