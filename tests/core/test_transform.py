import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.transform import Transform

transforms = st.builds(
    lambda x, y, angle, scale: Transform(cv2.getRotationMatrix2D((x, y), angle, scale)),
    st.floats(-999, 999),
    st.floats(-999, 999),
    st.floats(-180, 180),
    st.floats(0.02, 20),
)
points = st.lists(st.tuples(st.floats(0, 8000), st.floats(0, 8000)), min_size=1).map(np.array)


@given(transforms, points)
def test_the_way_back_undoes_the_way_there(transform, there):
    assert transform.to_frame(transform.to_model(there)) == pytest.approx(there, abs=1e-6)


@given(transforms, points)
def test_a_region_lands_where_the_whole_frame_does(transform, there):
    in_region = (there - (30, 40)) / (2, 3)
    found = transform.from_region(30, 40, 2, 3).to_model(in_region)
    assert found == pytest.approx(transform.to_model(there), abs=1e-6)


def test_opencv_gets_a_matrix_between_pixel_centres():
    half = Transform(np.array([[0.5, 0, 0], [0, 0.5, 0]]))
    assert half.scale == 0.5
    assert half.between_indices().tolist() == [[0.5, 0, -0.25], [0, 0.5, -0.25]]
