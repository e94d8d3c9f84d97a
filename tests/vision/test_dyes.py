"""A dye gives the colour that was named. Hues are judged as HSV has them, and not as dyes do."""

import colorsys

import cv2
import numpy as np
import pytest
from PIL import ImageColor
from pydantic import TypeAdapter

from lensflow.core.picture import Picture
from lensflow.steps.options import DYES, Colour
from lensflow.vision import oklab
from lensflow.vision.retouching import Lighting, dye, dye_for

parse = TypeAdapter(Colour).validate_python
DAYLIGHT = Lighting(black=0.12, white=0.92)
# Their colours in BGR, with the strength that their pipelines have.
SUBJECTS = {
    "black hair": ((24, 26, 30), 0.75),
    "red hair": ((50, 80, 150), 0.75),
    "blonde hair": ((130, 175, 210), 0.75),
    "white hair": ((205, 205, 205), 0.75),
    "lips": ((110, 105, 185), 0.6),
}
SHADING = np.random.default_rng(0).normal(1, 0.2, (1, 48, 1)).clip(0.5, 1.2).repeat(48, 0)


def dyed(subject, name, lighting=DAYLIGHT, exposure=1, strength=None):
    own, usual = SUBJECTS[subject]
    part = (SHADING * own * exposure).clip(0, 255).astype(np.uint8)
    alpha = np.full((48, 48), 255, np.uint8)
    tones = dye_for(part, alpha, parse(name), strength or usual, lighting)
    dye(Picture.of(part), [part], alpha, tones)
    return part


def hue_of(bgr):
    return 360 * colorsys.rgb_to_hsv(*np.divide(bgr[::-1], 255))[0]


def lightness_of(bgr):
    """As CIELAB has it, from 0 to 100."""
    return cv2.cvtColor(np.float32(bgr).reshape(-1, 1, 3) / 255, cv2.COLOR_BGR2Lab)[:, 0, 0]


@pytest.mark.parametrize("subject", SUBJECTS)
def test_every_named_colour_gives_its_hue_and_lightness_and_keeps_the_shading(subject):
    depth = 0.7 * min(lightness_of(SHADING * SUBJECTS[subject][0]).std(), 5)
    for name in (*ImageColor.colormap, *DYES):
        named, part = parse(name), dyed(subject, name)
        mean, levels = part.mean((0, 1)), lightness_of(part)
        if np.ptp(named) > 50:
            assert abs((hue_of(mean) - hue_of(named) + 180) % 360 - 180) < 23, name
            assert np.ptp(mean) > 0.2 * np.ptp(named), name  # a pure colour is toned down
        elif np.ptp(named) == 0:
            assert np.ptp(mean) < 16, name
        leeway = 25 if np.ptp(named) > 100 else 18  # a vivid dye is darker
        assert abs(levels.mean() - lightness_of(named).clip(22, 78)[0]) < leeway, name
        assert np.corrcoef(levels, SHADING.ravel())[0, 1] > 0.9 and levels.std() > depth, name


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize(("name", "least", "most"), [("blue", 215, 242), ("blonde", 22, 42)])
def test_blue_is_never_purple_and_blonde_never_olive_in_light_or_shade(subject, name, least, most):
    assert all(least < hue_of(strand) < most for strand in dyed(subject, name)[0])


def test_hair_does_not_glow_in_a_dim_room():
    dim = dyed("black hair", "platinum", Lighting(black=0.03, white=0.4), exposure=0.3)
    assert 15 < lightness_of(dim).mean() < 32


def test_a_weak_dye_is_a_tint():
    levels = [lightness_of(dyed("black hair", "blonde", strength=s)).mean() for s in (0.02, 0.3, 1)]
    assert levels == pytest.approx([11, 40, 66], abs=7)


def test_oklab_has_its_published_values_and_comes_back():
    assert oklab.from_bgr(np.array([255, 0, 0])) == pytest.approx([0.452, -0.032, -0.312], abs=1e-3)
    colours = np.random.default_rng(0).integers(0, 256, (200, 3))
    assert oklab.to_bgr(oklab.from_bgr(colours)) == pytest.approx(colours, abs=0.01)
