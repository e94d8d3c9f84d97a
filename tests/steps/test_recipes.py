import sys

import numpy as np
import pytest

import lensflow
from lensflow.core.bundled import bundled_names
from lensflow.steps.recipe import load_recipe
from support.media import quadrants
from support.needs import shared
from support.networks import colour_namer, strongest_colour

PLUGIN = """\
from dataclasses import replace
from pathlib import Path

def stamp(*, share: float = 0.1):
    return lambda result: replace(result, segments={"stamp": share})

def tally(*, path: Path):
    return lambda result: path.write_text(str(result.frame.index))
"""


@pytest.mark.parametrize("name", bundled_names("pipelines"))
def test_every_built_in_recipe_runs(name, face_clip, monkeypatch, tmp_path):
    if name in ("objects", "classify-objects", "hide-faces"):
        monkeypatch.setenv("LENSFLOW_MODELS", str(shared("models")))
    model = colour_namer(tmp_path) if name.startswith("classify") else None
    *_, result = lensflow.stream(face_clip, pipeline=name, model=model, max_frames=3)
    assert bool(result.objects or result.segments or result.top_labels) == (
        name not in ("none", "upscale")
    )
    assert (result.frame.height == 288) == load_recipe(name).upscales


def test_a_recipe_finds_its_manifest_beside_itself(tmp_path):
    strongest_colour(tmp_path)
    (tmp_path / "mine.yaml").write_text("steps:\n  - segment: {model: colours.yaml}\n")
    picture = quadrants((128, 64))
    picture[32:, 64:] = (0, 0, 255)
    with lensflow.Pipeline(tmp_path / "mine.yaml") as pipeline:
        result = pipeline(picture)
    assert (result.mask == np.array([[0, 1], [2, 0]]).repeat(32, 0).repeat(64, 1)).all()
    assert result.segments == {"green": 0.25, "blue": 0.25}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("detct: {model: blazeface}", r"line 2: unknown step 'detct'\. Did you mean 'detect'"),
        ("detect", r"line 2: 'steps\.0\.detect\.model' is missing"),
        ("detect: {model: blazeface, min_scor: 1}", "line 2.*Did you mean 'min_score'"),
        ("detect: {model: blazeface, min_score: 50}", "line 2.*less than or equal to 1"),
        ("detect: blazeface", "line 2: write a step as"),
        ("detect: {model: face-parser}", "needs a model for detection"),
    ],
)
def test_a_wrong_recipe_is_explained(tmp_path, step, message):
    (tmp_path / "mine.yaml").write_text(f"steps:\n  - {step}\n")
    with pytest.raises(lensflow.ConfigError, match=message):
        lensflow.Pipeline(tmp_path / "mine.yaml")


def test_another_package_adds_a_step_and_a_sink(tmp_path, monkeypatch, clip):
    (tmp_path / "addon.py").write_text(PLUGIN)
    info = tmp_path / "addon-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: addon\nVersion: 1\n")
    points = "[lensflow.steps]\nstamp = addon:stamp\n[lensflow.sinks]\ntally = addon:tally\n"
    (info / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "addon", raising=False)
    (tmp_path / "mine.yaml").write_text("steps: [{stamp: {share: 0.5}}]")
    site = tmp_path / "site.yaml"
    site.write_text(f"sinks: {{tally: {{path: {tmp_path / 'last'}}}}}")
    results = list(lensflow.stream(clip, config=site, pipeline=tmp_path / "mine.yaml"))
    assert results[0].segments == {"stamp": 0.5}
    assert (tmp_path / "last").read_text() == "19"
