import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.vision.boxes import clusters, overlaps
from lensflow.vision.fitting import align_face, cut, letterbox
from lensflow.vision.masks import Patch, compose, shares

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
    found = align_face(moved, (256, 256), 1).to_model(moved)
    assert found[:2] == pytest.approx(np.array([[96, 121.6], [160, 121.6]]))


def test_a_large_face_is_averaged_down_and_not_sampled():
    stripes = np.zeros((1600, 1600, 3), np.uint8)
    stripes[:, ::8] = 240
    crop = cut(stripes, align_face(UPRIGHT * 8, (40, 40), 1), (40, 40), pad=0)
    assert abs(crop.astype(int) - 30).max() <= 12


def test_overlapping_faces_each_keep_their_own_middle():
    def patch(label, shift):
        transform = align_face(UPRIGHT + np.array([shift, 0]), (64, 64), 1)
        return Patch(np.full((64, 64), label, np.uint8), transform)

    for patches in ([patch(1, 0), patch(2, 30)], [patch(2, 30), patch(1, 0)]):
        assert compose(patches, (200, 200))[102, [50, 100, 112, 118, 130]].tolist() == [
            0,
            1,
            1,
            2,
            2,
        ]


def test_shares_leave_out_the_background_and_whatever_is_outside_the_frame():
    patch = Patch(np.ones((64, 64), np.uint8), align_face(UPRIGHT, (64, 64), 1))
    found = shares([patch], (100, 200), ("background", "skin", "hair"))
    assert found == {"skin": pytest.approx(40 * 80 / (100 * 200), rel=0.02)}
    assert shares([patch], (20, 20), ("background", "skin")) == {}


def test_suppression_groups_each_box_with_the_best_that_it_overlaps():
    boxes = np.array([[0.0, 0, 10, 10], [50, 50, 60, 60], [0, 0, 10, 20]])
    assert overlaps(boxes[:1], boxes).tolist() == [[1, 0, 0.5]]
    groups = clusters(boxes, np.array([0.6, 0.7, 0.9]), 0.3)
    assert [group.tolist() for group in groups] == [[2, 0], [1]]


def test_a_refined_patch_is_the_argmax_of_its_enlarged_scores():
    scores = cv2.resize(np.random.default_rng(0).random((6, 6, 4), np.float32), (32, 32))
    _, transform = letterbox(np.zeros((128, 128, 3), np.uint8), (32, 32))
    refined = Patch.of_scores(scores.transpose(2, 0, 1).copy(), transform).refined()
    wanted = cv2.resize(scores, (128, 128)).argmax(2)
    assert (compose([refined], (128, 128)) == wanted).mean() > 0.999
