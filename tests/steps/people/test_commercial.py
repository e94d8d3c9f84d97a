import cv2
import numpy as np
import pytest

import lensflow
from lensflow.config.effects import EFFECTS, EffectChoice, with_effect
from lensflow.inference.openvino.devices import core
from support.needs import ROOT, shared
from support.specs import camera_spec

RECIPES = sorted({path.stem for path in (ROOT / "pipelines").glob("*.yaml")} - {"segment"})


def licences(pipeline):
    models = (m for step in pipeline.steps for m in (step.model, *step.more_models) if m)
    return {model.manifest.licence for model in models}


@pytest.mark.parametrize("name", RECIPES)
def test_no_recipe_keeps_a_non_commercial_model(name):
    background = {"background": "navy"} if name == "replace-background" else {}
    camera = camera_spec(pipeline=name, commercial=True, faces=True, **background)
    assert licences(camera.pipeline) <= {"Apache-2.0", "MIT"}


@pytest.mark.parametrize("name", sorted(EFFECTS))
def test_nor_does_an_effect_that_is_chosen_later(name):
    camera = camera_spec(commercial=True, background="navy")
    assert licences(with_effect(camera, EffectChoice(names=(name,))).pipeline) <= {
        "Apache-2.0",
        "MIT",
    }


@pytest.mark.parametrize("flags", [{"model": "bisenet"}, {"pipeline": "segment"}])
def test_a_non_commercial_model_is_refused(flags):
    with pytest.raises(lensflow.ConfigError, match="non-commercial use only"):
        camera_spec(commercial=True, **flags)


def test_another_selfie_model_is_no_parser():
    manifest = ROOT / "models" / "selfie-landscape.yaml"
    camera = camera_spec(pipeline="blur-background", commercial=True, model=manifest)
    assert licences(camera.pipeline) == {"Apache-2.0"}


def test_it_gives_the_parsers_classes_in_the_same_places(mesh_models, reference_models, frames):
    with lensflow.Pipeline() as parse, lensflow.Pipeline(commercial=True) as free:
        wanted, found = parse(frames[62]), free(frames[62])
    assert found.classes == wanted.classes
    least = {"skin": 0.8, "hair": 0.7, "nose": 0.7, "mouth": 0.6, "l_lip": 0.3, "l_eye": 0.5}
    for name, floor in (least | {"r_eye": 0.5, "l_brow": 0.3, "u_lip": 0.3}).items():
        one, other = (each.mask == wanted.classes.index(name) for each in (wanted, found))
        assert (one & other).sum() / (one | other).sum() > floor, name


def test_the_hair_models_own_operators_find_labelled_hair():
    hair = core().compile_model(shared("models/hair_segmentation.tflite"), "CPU")
    both = either = 0
    for path in sorted(shared("data/faces/val/images").iterdir())[:12]:
        truth = cv2.imread(str(path.parents[1] / "masks" / f"{path.stem}.png"), 0) == 17
        rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) / 255
        found = hair(np.dstack([rgb, 0 * truth])[None].astype("f"))[0][0].argmax(2) == 1
        both, either = both + (found & truth).sum(), either + (found | truth).sum()
    assert both / either > 0.72


def test_a_chosen_effect_finds_no_faces_where_they_were_declined():
    camera = camera_spec(pipeline="blur-background", faces=False, geometry="polygons")
    assert not with_effect(camera, EffectChoice(names=("replace-background",))).pipeline.provides(
        "objects"
    )


def test_long_hair_is_followed_below_the_shoulders(reference_models):
    results = lensflow.stream(shared("data/clips/long-hair.gif"), commercial=True, max_frames=16)
    *_, result = results
    names = np.array(result.classes)[result.mask]
    assert (names[189:210, 178:194] == "hair").mean() > 0.8
    assert (names[230:, 250:285] == "cloth").mean() > 0.9
