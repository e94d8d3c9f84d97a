"""Changing the effect of a camera that is running."""

import pytest

from lensflow import ConfigError
from lensflow.api.keys import EffectKeys
from support.media import numbered, write_picture, write_video
from support.needs import wait_for

CORNER = 30, 460


@pytest.fixture
def start(watch, face, tmp_path):
    source = write_video(tmp_path / "face.mp4", [face] * 5, rate=10)

    def started(pipeline, **flags):
        camera = watch(source, pipeline=pipeline, live=True, loop=True, **flags)
        camera.more(1)
        return camera, camera.job.site

    return started


def corner_of(frame):
    """Its colour, without the level or two that YUV loses."""
    return tuple(10 * round(n / 10) if n < 250 else 255 for n in frame.bgr[CORNER].tolist())


def shows(camera, colour):
    wait_for(lambda: corner_of(camera.more(1)) == tuple(colour))


def test_an_effect_changes_with_no_gap_and_no_uncovered_frame(start):
    camera, site = start("replace-background", background="red")
    site.set_effect("face", background="blue")
    shows(camera, [255, 0, 0])
    site.set_effect("face", "recolour-hair", colour="teal")
    wait_for(lambda: camera.more(1).bgr[CORNER][1] > 100)
    site.set_effect("face", "replace-background")
    shows(camera, [255, 0, 0])  # each effect has kept its own options
    corners = [corner_of(each.frame) for each in camera.results]
    first_blue = corners.index((255, 0, 0))
    assert {*corners[:first_blue]} == {(0, 0, 255)}
    indices = [each.frame.index for each in camera.results]
    assert indices == sorted({*indices}) and camera.metrics["failed"] == 0
    assert camera.metrics["reconnects"] == 0 and camera.state.status == "online"


REFUSED = [
    ("blur-backgruond", {}, "Did you mean 'blur-background'"),
    (None, {"strength": 0.5}, "has no option 'strength'"),
    (None, {"background": "gone.jpg"}, "there is no file"),
    (None, {"background": "transparent"}, "not opened for transparency"),
    ("blur-background", {"strength": 7}, "strength"),
    ("blur-background", {"strength": None}, "needs a value"),
    (None, {"background": "300,0,0"}, "background"),
    ("recolour-hair", {"classes": "hiar"}, "Did you mean 'hair'"),
]


def test_after_a_refused_change_the_old_effect_goes_on(start):
    camera, site = start("replace-background", background="red")
    for pipeline, options, message in REFUSED:
        with pytest.raises(ConfigError, match=message):
            site.set_effect("face", pipeline, **options)
    assert corner_of(camera.more()) == (0, 0, 255)
    assert site.effects()["face"].pipeline == "replace-background"


def test_options_can_be_given_back_as_they_were_reported(start):
    _, site = start("replace-background", background="red")
    site.set_effect("face", **site.effects()["face"].options)
    assert site.effects()["face"].options["background"] == "#ff0000"


def test_a_reload_keeps_the_chosen_background_even_if_its_file_has_gone(start, tmp_path, caplog):
    camera, site = start("blur-background")
    behind = write_picture(tmp_path / "behind.png", numbered(0))
    site.set_effect("face", "replace-background", background=behind)
    shows(camera, [20, 20, 20])
    behind.unlink()
    site.reload()
    assert corner_of(camera.more()) == (20, 20, 20) and "Not reloaded" not in caplog.text


def test_a_detector_cannot_be_switched_off_this_way(start, tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text("paint: false\nsteps: [detect: {model: blazeface}, track, events]")
    _, site = start(recipe)
    assert not site.effects()
    with pytest.raises(ConfigError, match="is not an effect"):
        site.set_effect("face", "none")


def test_keys_choose_the_effect_and_its_options_and_the_hints_follow(start):
    camera, site = start("none")
    keys = EffectKeys(site)
    for key in ("1", "+", "up", "-"):
        keys.press(key)
    wait_for(lambda: "+/- strength 50%" in [hint.text for hint in keys.hints()])
    assert [hint.text for hint in keys.hints() if hint.lit] == ["1 blur"]
    for key in "2c":
        keys.press(key)
    shows(camera, [255, 255, 255])
    keys.close()


def test_effects_are_switched_one_by_one_and_the_room_never_shows(start):
    camera, site = start("replace-background", background="red")
    keys, stack = EffectKeys(site), lambda: site.effects()["face"].stack
    for key in "56+\t\t-":  # skin, hair and its strength, and on to the skin's
        keys.press(key)
    wait_for(lambda: stack().get("smooth-skin", {}).get("strength") == 0.6)
    assert [hint.text for hint in keys.hints() if hint.lit] == ["2 replace", "5 skin", "6 hair"]
    assert stack()["recolour-hair"]["strength"] > 0.8
    keys.press("5")
    wait_for(lambda: [*stack()] == ["replace-background", "recolour-hair"])
    camera.more(2)
    assert {corner_of(each.frame) for each in camera.results} == {(0, 0, 255)}
    keys.press("1")  # one background takes another's place
    wait_for(lambda: [*stack()] == ["recolour-hair", "blur-background"])
    keys.press("0")
    wait_for(lambda: [*stack()] == ["none"])
    keys.close()


def test_what_is_not_an_effect_stays_while_the_effects_change(start):
    _, site = start(["motion", "blur-background"])
    site.set_effect("face", "auto-frame")
    assert site.effects()["face"].pipeline == "motion,auto-frame"
    with pytest.raises(ConfigError, match="no effect 'motion'"):
        site.set_effect("face", remove="motion")


def test_a_stack_that_hides_faces_cannot_be_changed(reference_models, start):
    _, site = start(["blur-background", "hide-faces"])
    with pytest.raises(ConfigError, match="is not an effect"):
        site.set_effect("face", "none")
