"""When a camera's second stream may have the mask that was drawn for its source."""

import cv2
import numpy as np
import pytest

from lensflow.core.picture import Picture
from lensflow.sources.privacy import BorrowedMask, PrivacyMask
from lensflow.sources.reader import Decoded

LEFT = (((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)


def scenery(seed):
    coarse = np.random.default_rng(seed).integers(40, 220, (36, 64, 3), np.uint8)
    return cv2.resize(coarse, (1280, 720), interpolation=cv2.INTER_CUBIC)


def streamed(picture, size):
    """With the camera's caption, and an encoder's losses."""
    picture = cv2.resize(picture, (1280, 720))
    cv2.putText(picture, "2030-01-01 12:00", (20, 60), 0, 2, (255, 255, 255), 5)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 50])[1]
    picture = Picture.of(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return Decoded(picture=picture, stamp=None, duration=0.1)


def last_of_second_stream(source, second):
    mask = PrivacyMask(LEFT)
    borrowed = BorrowedMask(mask, "yard")
    frames = streamed(source, (320, 180)), streamed(second, (1280, 720))
    return [mask.applied_to(frames[0]) and borrowed.applied_to(frames[1]) for _ in range(60)][-1]


def test_the_same_view_is_masked_though_someone_passes(caplog):
    later = cv2.rectangle(scenery(1), (700, 400), (800, 700), (20, 20, 20), -1)
    picture = last_of_second_stream(scenery(1), later).picture.bgr()
    assert not picture[:, :640].any() and picture[:, 660:].mean() > 100 and not caplog.text


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda _: scenery(2), id="another lens"),
        pytest.param(lambda view: view[9:-9, 16:-16], id="cropped a little"),
        pytest.param(lambda view: np.roll(view, 13, 1), id="shifted by a hundredth"),
        pytest.param(lambda view: view[:, ::-1], id="mirrored"),
    ],
)
def test_another_view_of_the_same_shape_is_left_out(change, caplog):
    assert last_of_second_stream(scenery(1), change(scenery(1))) is None
    assert caplog.text.count("'clip_privacy'") == 1


def test_a_caption_in_the_dark_proves_nothing():
    dark = np.full((720, 1280, 3), 10, np.uint8)
    assert last_of_second_stream(dark, dark) is None
