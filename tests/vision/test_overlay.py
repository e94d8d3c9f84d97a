import cv2
import numpy as np
import pytest

import lensflow
from lensflow.plugins import with_mask
from lensflow.vision.annotate import paint
from support.media import read_picture, result_of, write_picture


def painted(face, tmp_path, **settings):
    source, output = write_picture(tmp_path / "face.png", face), tmp_path / "out.png"
    lensflow.run(source, output=output, **settings)
    return np.abs(read_picture(output).astype(int) - face).max(2)


@pytest.fixture(scope="module")
def inside(face):
    with lensflow.Pipeline() as parse:
        result = parse(face)
    return lambda name: (
        cv2.erode((result.mask == result.classes.index(name)).view(np.uint8), np.ones((9, 9))) > 0
    )


def test_clothes_are_painted_unless_the_crop_would_cut_them_off(face, inside, tmp_path):
    usual, asked = painted(face, tmp_path), painted(face, tmp_path, classes="cloth")
    assert usual[inside("hair")].min() > 0 and usual[inside("cloth")].mean() > 10
    cropped = painted(face, tmp_path, readout=False, step_options={"parse-faces": {"body": False}})
    assert (cropped[inside("cloth")] > 0).mean() < 0.2
    assert asked[inside("cloth")].mean() > 10 and not asked[inside("hair")].any()


def test_without_opacity_only_outlines_are_drawn(face, inside, tmp_path):
    change = painted(face, tmp_path, opacity=0)
    assert (change > 20).sum() > 500 and not change[inside("hair") | inside("skin")].any()


def test_a_still_gets_a_legend_and_no_latency(face, tmp_path):
    plain, shown = painted(face, tmp_path, readout=False), painted(face, tmp_path)
    assert (plain[-15:] != shown[-15:]).mean() > 0.3 and (plain[:100] == shown[:100]).all()


def test_a_speck_is_not_drawn():
    mask = np.zeros((100, 100), np.uint8)
    mask[10:40, 10:40] = mask[70:72, 70:72] = 2
    grey = np.full((100, 100, 3), 128, np.uint8)
    picture = paint(with_mask(result_of(grey), mask, ("background", "skin", "hair")))
    assert (picture[25, 25] != 128).any() and (picture[60:, 60:] == 128).all()


def test_a_class_meant_for_another_model_is_only_a_warning(face, inside, tmp_path, caplog):
    assert painted(face, tmp_path, classes="road")[inside("hair")].min() > 0
    assert "The overlay has no class 'road'" in caplog.text
