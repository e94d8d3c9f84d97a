import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.masks import Patch
from lensflow.vision.boxes import iou, nms
from lensflow.vision.masks import compose
from lensflow.vision.preprocess import FaceAlignment, letterbox, warp_crop

sizes = st.tuples(st.integers(1, 300), st.integers(1, 300))
UPRIGHT = np.array([[90.0, 100], [110, 100], [100, 110], [100, 120]])


@given(sizes, sizes, st.booleans())
def test_a_letterbox_comes_back_with_none_of_its_padding(frame, size, centred):
    picture = np.ones((frame[1], frame[0], 3), np.uint8)
    boxed, transform = letterbox(picture, size, pad=2, centred=centred)
    assert boxed.shape == (size[1], size[0], 3)
    mask = compose([Patch(boxed[..., 0].copy(), transform)], frame)
    assert mask.shape == picture.shape[:2]
    assert (mask == 1).all()


def test_a_mask_is_not_shifted_by_half_a_pixel():
    labels = np.random.default_rng(0).integers(0, 19, (16, 16), np.uint8)
    _, transform = letterbox(np.zeros((48, 48, 3), np.uint8), (16, 16))
    assert (compose([Patch(labels, transform)], (48, 48)) == labels.repeat(3, 0).repeat(3, 1)).all()


@given(st.floats(-170, 170), st.floats(0.3, 6))
def test_a_face_gives_the_same_crop_however_it_is_tilted_or_sized(angle, scale):
    move = cv2.getRotationMatrix2D((30, 70), angle, scale)
    moved = UPRIGHT @ move[:, :2].T + move[:, 2]
    found = FaceAlignment.of(moved).crop((256, 256), 1).to_model(moved)
    assert found[:2] == pytest.approx(np.array([[96, 121.6], [160, 121.6]]))


def test_a_large_face_is_averaged_down_and_not_sampled():
    stripes = np.zeros((1600, 1600, 3), np.uint8)
    stripes[:, ::8] = 240
    crop = warp_crop(stripes, FaceAlignment.of(UPRIGHT * 8).crop((40, 40), 1), (40, 40), pad=0)
    assert abs(crop.astype(int) - 30).max() <= 12


def test_suppression_groups_each_box_with_the_best_that_it_overlaps():
    boxes = np.array([[0.0, 0, 10, 10], [50, 50, 60, 60], [0, 0, 10, 20]])
    assert iou(boxes[:1], boxes).tolist() == [[1, 0, 0.5]]
    groups = nms(boxes, np.array([0.6, 0.7, 0.9]), 0.3)
    assert [group.tolist() for group in groups] == [[2, 0], [1]]
