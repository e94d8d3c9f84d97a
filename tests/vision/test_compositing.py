import av
import numpy as np
import pytest

from lensflow.core.picture import Picture
from lensflow.core.transform import Transform
from lensflow.media.planes import Colours, Planes
from lensflow.vision.compositing import enlarged_like, plain, whole_alpha
from lensflow.vision.matting import cutout_of, fine_cutout


def held_as(form, bgr):
    if form == "bgr24":
        return Picture.of(bgr)
    frame = av.VideoFrame.from_ndarray(bgr, "bgr24").reformat(format=form)
    return Planes((frame.width, frame.height), Colours(), lambda: frame)


RIGHT_HALF = np.tile(np.linspace(-80, 80, 80, dtype=np.float32), (80, 1))  # from pixel 160
QUARTER = Transform(np.array([[0.25, 0, 0], [0, 0.25, 0]]))


@pytest.mark.parametrize("cut", [cutout_of, fine_cutout])
@pytest.mark.parametrize("edge", [157, 163])
def test_the_edge_is_the_pictures_own(cut, edge):
    picture = np.full((320, 320, 3), 30, np.uint8)
    picture[:, edge:] = 220
    row = whole_alpha([cut(Picture.of(picture), RIGHT_HALF, QUARTER)], (320, 320))[160]
    assert (row < 128).sum() == edge


@pytest.mark.parametrize("form", ["bgr24", "yuv420p", "yuv422p"])
def test_a_strand_is_kept_and_the_old_background_is_not(form):
    wall, hair, behind = (200, 230, 240), (20, 30, 50), (90, 0, 0)
    opacity = np.interp(np.arange(320), (157, 163), (0, 1))[None, :, None].repeat(320, 0)
    opacity[100:102, 150:160] = 1
    picture = held_as(form, (opacity * hair + (1 - opacity) * wall).astype(np.uint8))
    arrays = enlarged_like(picture.arrays(), picture.levels_of(plain((1, 1), behind)))
    cutout = fine_cutout(picture, RIGHT_HALF, QUARTER)
    cutout.paste(picture, arrays)
    alpha, shown = whole_alpha([cutout], (320, 320)), picture.of_arrays(arrays).bgr()
    assert alpha[100, 153] > 160 and alpha[110, 153] == 0
    assert shown[200:, :, 1].max() < 65  # blending alone leaves a rim of over 80
