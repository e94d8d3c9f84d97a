import sys

import numpy as np
import pytest

import lensflow
from lensflow.cli.commands.listings import list_pipelines
from lensflow.config.recipe import load_recipe
from lensflow.core.errors import ConfigError
from lensflow.system.bundled import bundled_names
from support.media import quadrants, write_video
from support.needs import shared
from support.networks import colour_namer, fixed_detector, strongest_colour
from support.scenes import passer_by

PLUGIN = """\
from dataclasses import replace
from pathlib import Path

def stamp(*, share: float = 0.1):
    return lambda result: replace(result, segments={"stamp": share})

def tally(*, path: Path):
    return lambda result: path.write_text(str(result.frame.index))

def only_near(*, width: int = 100):
    return lambda result: replace(
        result, objects=tuple(o for o in result.objects if o.box[2] - o.box[0] > width)
    )

class Buffered:
    def __init__(self, *, path: Path):
        self.path, self.seen = path, 0

    def __call__(self, result):
        self.seen += 1
        return result

    def close(self):
        with self.path.open("a") as file:
            file.write(f"{self.seen} ")

class Awaited(Buffered):
    async def close(self):
        super().close()
"""
POINTS = """\
[lensflow.steps]
stamp = addon:stamp
only-near = addon:only_near
buffered = addon:Buffered
awaited = addon:Awaited
[lensflow.sinks]
tally = addon:tally
buffered = addon:Buffered
awaited = addon:Awaited
"""


@pytest.mark.parametrize("name", bundled_names("pipelines"))
def test_every_built_in_recipe_runs(name, mesh_models, face_clip, monkeypatch, tmp_path):
    if name in ("objects", "classify-objects", "hide-faces"):
        monkeypatch.setenv("LENSFLOW_MODELS", str(shared("models")))
    model = colour_namer(tmp_path) if name.startswith("classify") else None
    *_, result = lensflow.stream(face_clip, pipeline=name, model=model, max_frames=4)
    assert bool(result.objects or result.segments or result.mattes or result.top_labels) == (
        name not in ("none", "upscale", "hands", "low-light")
    )
    assert (result.frame.height == 288) == name.startswith("upscale")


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


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("detect events", "line 3: 'events' has no tracks.*Put 'track' or 'motion'"),
        ("detect events track", "line 3: 'events' has no tracks.*Put 'track' or 'motion'"),
        ("track detect", "line 2: 'track' has no objects"),
        ("hide-faces detect", "line 2: 'hide-faces' has no objects"),
        ("parse-faces", "line 2: 'parse-faces' has no objects"),
        ("gate detect", "line 3: .*Put 'track' after it"),
        ("gate detect parse-faces track", "line 3: .*Put 'track' after it"),
        ("gate detect track hide-faces", "line 3: .*would uncover hidden faces"),
    ],
)
def test_steps_in_an_order_that_cannot_work_are_refused(tmp_path, steps, message):
    models = {"detect": "{model: blazeface}", "parse-faces": "{model: face-parser}"}
    lines = "".join(f"- {name}: {models.get(name, '')}\n" for name in steps.split())
    (tmp_path / "mine.yaml").write_text(f"steps:\n{lines}")
    with pytest.raises(lensflow.ConfigError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"))


def test_a_removed_name_is_answered_with_the_new_one():
    with pytest.raises(ConfigError, match="now called 'upscale-and-parse'"):
        load_recipe("upscale-faces")


def test_the_pipelines_are_listed_with_what_they_do(capsys):
    list_pipelines()
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]]
    assert [row.split()[0] for row in rows] == bundled_names("pipelines")
    assert "faces blazeface Find and track faces." in rows


@pytest.fixture
def addon(tmp_path, monkeypatch):
    (tmp_path / "addon.py").write_text(PLUGIN)
    info = tmp_path / "addon-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: addon\nVersion: 1\n")
    (info / "entry_points.txt").write_text(POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "addon", raising=False)


def test_another_package_adds_a_step_and_a_sink(addon, tmp_path, clip):
    (tmp_path / "mine.yaml").write_text("steps: [{stamp: {share: 0.5}}]")
    site = tmp_path / "site.yaml"
    site.write_text(f"sinks: {{tally: {{path: {tmp_path / 'last'}}}}}")
    results = list(lensflow.stream(clip, config=site, pipeline=tmp_path / "mine.yaml"))
    assert results[0].segments == {"stamp": 0.5}
    assert (tmp_path / "last").read_text() == "19"


def test_an_option_that_a_step_requires_may_come_from_the_camera(addon, tmp_path, clip):
    (tmp_path / "mine.yaml").write_text("steps: [buffered]")
    with pytest.raises(lensflow.ConfigError, match=r"--step-option buffered\.path=VALUE"):
        lensflow.run(clip, pipeline=tmp_path / "mine.yaml")
    given = {"buffered": {"path": tmp_path / "seen"}}
    lensflow.run(clip, pipeline=tmp_path / "mine.yaml", step_options=given)
    assert (tmp_path / "seen").read_text() == "20 "


@pytest.mark.parametrize("name", ["buffered", "awaited"])
def test_what_a_plugin_makes_is_closed_once_after_its_last_frame(addon, tmp_path, clip, name):
    (tmp_path / "mine.yaml").write_text(f"steps: [{name}: {{path: {tmp_path / 'step'}}}]")
    (tmp_path / "site.yaml").write_text(f"sinks: {{{name}: {{path: {tmp_path / 'sink'}}}}}")
    lensflow.run(clip, clip, config=tmp_path / "site.yaml", pipeline=tmp_path / "mine.yaml")
    assert [(tmp_path / kind).read_text() for kind in ("step", "sink")] == ["20 20 ", "40 "]


def test_a_plugin_that_cannot_close_fails_the_run(addon, tmp_path, clip):
    (tmp_path / "mine.yaml").write_text(f"steps: [buffered: {{path: {tmp_path}}}]")
    with pytest.raises(lensflow.LensflowError, match="'buffered' failed to close"):
        lensflow.run(clip, pipeline=tmp_path / "mine.yaml")


def test_a_filter_shapes_events_only_from_before_track(addon, tmp_path):
    from addon import only_near

    def counted(rest, **more):
        (tmp_path / "mine.yaml").write_text(f"steps: [detect: {{model: fixed.yaml}}, {rest}]")
        events, results = [], []
        outputs = {"on_event": events.append, "sinks": [results.append]}
        lensflow.run(video, pipeline=tmp_path / "mine.yaml", **outputs, **more)
        return len(results[-1].objects), sum(event["type"] == "new" for event in events)

    fixed_detector(tmp_path)
    video = write_video(tmp_path / "v.mp4", [quadrants((64, 64))] * 15)
    assert counted("track, events", steps=[only_near(width=16)]) == (1, 2)
    assert counted("only-near: {width: 16}, track, events") == (1, 1)


def test_a_stored_recipe_that_names_a_fallback_still_opens(tmp_path):
    (tmp_path / "mine.yaml").write_text("version: 1\nsteps: [motion]\nfallback: segment")
    assert [step.name for step in load_recipe(str(tmp_path / "mine.yaml")).steps] == ["motion"]


def test_masks_of_a_pipeline_that_makes_none_get_a_warning(clip, tmp_path, caplog):
    lensflow.run(clip, pipeline="motion", masks=tmp_path / "masks", max_frames=1)
    assert "'motion' makes no mask" in caplog.text


@pytest.mark.parametrize("order", ["{}, track, motion", "motion, {}, track"])
def test_objects_and_motion_both_get_their_events_and_their_own_numbers(tmp_path, order):
    steps = order.format("detect: {model: fixed.yaml}")
    (tmp_path / "mine.yaml").write_text(f"steps: [{steps}, events]")
    fixed_detector(tmp_path)
    events = []
    lensflow.run(
        passer_by(tmp_path / "v.mp4"), pipeline=tmp_path / "mine.yaml", on_event=events.append
    )
    new = [event for event in events if event["type"] == "new"]
    assert [event["label"] for event in new].count("motion") == 1 < len(new)
    assert len({event["track"] for event in new}) == len(new)


def test_an_effect_finds_its_class_in_an_earlier_mask(tmp_path):
    strongest_colour(tmp_path)
    steps = (
        "segment: {model: colours.yaml}, segment: {model: face-parser}, show-only: {classes: blue}"
    )
    (tmp_path / "mine.yaml").write_text(f"steps: [{steps}]")
    with lensflow.Pipeline(tmp_path / "mine.yaml") as pipeline:
        result = pipeline(quadrants((128, 128)))
    assert [mask.classes[1] for mask in result.masks] == ["green", "skin"]
    assert result.frame.bgr[[96, 32], [32, 96]].tolist() == [[255, 0, 0], [0, 0, 0]]
