"""Several pipelines on one camera."""

from contextlib import suppress
from itertools import combinations

import cv2
import numpy as np
import pytest
import typer

import lensflow
from lensflow.cli.flags import settings_in
from lensflow.cli.root import cli
from lensflow.config.cameras import lone_camera
from lensflow.config.recipe import load_recipe
from lensflow.config.resolve import flags_layer, resolve
from lensflow.config.spec import Request
from lensflow.config.stacking import stacked
from lensflow.core.frame import still_frame
from lensflow.plugins import with_event
from lensflow.runtime.step_chain import StepChain
from lensflow.site.assembly import Assembler, discard
from lensflow.system.bundled import bundled_names
from lensflow.vision.annotate import render

BLUE, RED = (255, 0, 0), (0, 0, 255)


def pipeline_of(*names, **flags):
    return lone_camera(flags_layer({"pipeline": names, **flags}), ()).pipeline


def names_in(pipeline):
    return [step.name for step in pipeline.steps]


def options_in(pipeline, option):
    return [step.options[option] for step in pipeline.steps if option in step.options]


@pytest.mark.parametrize("way", [1, -1])
def test_models_run_once_and_effects_in_their_natural_order(way):
    names = ["upscale", "auto-frame", "blur-background", "smooth-skin"][::way]
    assert names_in(pipeline_of(*names)) == [
        *("detect", "track", "parse-faces", "segment-person"),
        *("smooth-skin", "blur-background", "auto-frame", "upscale"),
    ]


def test_in_any_pair_nothing_is_lost_or_doubled_and_nothing_reports_before_it_is_hidden():
    for pair in combinations(map(load_recipe, bundled_names("pipelines")), 2):
        with suppress(lensflow.ConfigError):
            steps = stacked(pair).steps
            assert {s.name for r in pair for s in r.steps} - {"gate"} <= {s.name for s in steps}
            models = [(step.name, step.choice.model) for step in steps if step.choice]
            assert len({*models}) == len(models) and len({s.key for s in steps}) == len(steps)
            features = [feature for step in steps for feature in step.declaration.provides]
            if "events" in features:
                later = features[features.index("events") + 1 :]
                assert not {"backdrop", "redaction", "events"} & {*later}


def test_what_one_member_leaves_out_is_not_run_for_it():
    pipeline = pipeline_of("motion", "blur-background")
    assert "detect" not in names_in(pipeline)


def test_a_shared_step_is_as_attentive_as_any_member_wants():
    assert options_in(pipeline_of("recolour-hair", "recolour-lips"), "tolerance") == options_in(
        pipeline_of("recolour-lips"), "tolerance"
    )


def test_an_option_does_not_go_to_its_namesake():
    pipeline = pipeline_of("replace-background", "smooth-skin", background="red")
    assert options_in(pipeline, "background") == [False, RED] and not pipeline.warnings


def test_an_effect_gets_every_frame_beside_a_detector_that_rests():
    camera = lone_camera(flags_layer({"pipeline": "objects,hide-faces", "labels": "car"}), ())
    assert camera.fps == 0 and "gate" not in names_in(camera.pipeline)
    alone = pipeline_of("hide-faces").steps
    assert camera.pipeline.steps[:4] == alone[:4]
    assert options_in(camera.pipeline, "labels")[-1] == ("car",)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["video-call", "replace-background"], "each decide what is behind the person. Keep one"),
        (["hide-faces", "face-parsing"], "'face-parsing' would draw the features"),
        (["face-mesh", "hide-faces"], "'face-mesh' would draw the features"),
        (["blur-background", "smoth-skin"], "Did you mean 'smooth-skin'"),
        ([], "it is empty"),
    ],
)
def test_what_cannot_work_is_refused(names, message):
    with pytest.raises(lensflow.ConfigError, match=message):
        pipeline_of(*names)


def test_recipes_in_opposite_orders_are_refused(tmp_path):
    steps = ["segment-person: {model: selfie}", "detect: {model: blazeface}"]
    for name, way in (("a", 1), ("b", -1)):
        (tmp_path / f"{name}.yaml").write_text(f"steps: [{', '.join(steps[::way])}]")
    with pytest.raises(lensflow.ConfigError, match="in opposite orders"):
        pipeline_of(tmp_path / "a.yaml", tmp_path / "b.yaml")


def test_a_file_stacks_a_list_and_gives_each_member_its_options(tmp_path):
    (tmp_path / "my,blur.yaml").write_text(
        "paint: false\nsteps: [segment-person: {model: selfie}, blur-background]"
    )
    (tmp_path / "site.yaml").write_text("""\
cameras:
  me:
    source: 0
    pipeline: ["my,blur.yaml", recolour-hair, recolour-lips]
    strength: 0.5
    colour: red
    steps: {recolour-hair: {colour: blue}}
""")
    pipeline = resolve(Request(config=tmp_path / "site.yaml")).cameras["me"].pipeline
    assert options_in(pipeline, "colour") == [BLUE, RED]
    assert options_in(pipeline, "strength") == [0.5] * 3


def flags_of(line):
    *words, line = line.split(":")
    command = typer.main.get_command(cli)
    for word in words or ["run"]:
        command = command.commands[word]
    context = command.make_context("lensflow", line.split())
    return {key: value for key, value in settings_in(context).items() if value is not None}


def test_a_flag_after_each_pipeline_is_for_that_one():
    flags = flags_of("--pipeline recolour-hair --colour blue --pipeline recolour-lips --color red")
    flags.pop("json_logs")
    pipeline = pipeline_of(*flags.pop("pipeline"), **flags)
    assert options_in(pipeline, "colour") == [BLUE, RED] and not pipeline.warnings


def test_no_flag_drops_a_value():
    flags = flags_of("--hide face --hide person --labels car --labels bus,dog --fps 2 --fps 2")
    assert (flags["hide"], flags["labels"], flags["fps"]) == ("face,person", "car,bus,dog", 2)
    for line in (
        "--config a --config b",
        "--colour red --color blue",
        "history:events:--zone a --zone b",
    ):
        with pytest.raises(typer.TyperException, match="takes one value"):
            flags_of(line)
    with pytest.raises(lensflow.ConfigError, match="two values"):
        flags_of("--step-option detect.follow=0 --step-option detect.follow=1")


def pictures_of(frames, names, **settings):
    with lensflow.Pipeline(names, video=True, **settings) as run:
        return [render(run(frame)).bgr for frame in frames]


def test_a_stack_keeps_the_room_hidden_and_changes_the_person(frames):
    alone, stack = (
        pictures_of(frames[:3], names, background="red")[-1]
        for names in ("replace-background", ["replace-background", "recolour-hair"])
    )
    room = cv2.erode((alone == RED).all(2).view(np.uint8), np.ones((15, 15))) > 0
    assert room.mean() > 0.3 and (stack[room] == RED).all()
    assert (cv2.absdiff(alone, stack).max(2) > 15).sum() > 1500


@pytest.mark.parametrize("other", ["video-call", "objects"])
def test_a_stack_covers_all_that_hide_faces_covers(frames, reference_models, other):
    def covered(*names):
        settings = {"step_options": {"hide-faces": {"colour": "blue"}}, "max_zoom": 1}
        with lensflow.Pipeline(names, video=True, **settings) as run:
            return np.array([(run(frame).frame.bgr == BLUE).all(2) for frame in frames[:3]])

    alone = covered("hide-faces")
    assert alone.any((1, 2)).all() and covered(other, "hide-faces")[alone].all()


def test_what_only_serves_an_effect_is_not_drawn(frames):
    [skin], [with_motion], [with_boxes] = (
        pictures_of(frames[:1], ["smooth-skin", other]) for other in ("none", "motion", "faces")
    )
    assert np.array_equal(skin, with_motion)
    assert 0 < (skin != with_boxes).any(2).mean() < 0.05


def test_a_mesh_is_drawn_over_the_mask(frames, mesh_models):
    [mask], [both] = (pictures_of(frames[:1], ["face-parsing", n]) for n in ("none", "face-mesh"))
    assert (cv2.absdiff(mask, both).max(2) > 30).sum() > 500


def test_no_snapshot_is_taken_before_the_room_is_hidden(frames):
    camera = lone_camera(flags_layer({"pipeline": "motion,blur-background"}), ())
    steps = Assembler().assemble(camera).steps
    raised = with_event(lensflow.Result(frame=still_frame(frames[0])), "wave")
    taken = {s.name for s in steps if StepChain(steps).events_of(s, raised)[0].snapshot}
    discard(steps)
    assert "events" in taken and "motion" not in taken


def test_hidden_faces_are_not_drawn_by_a_recipe_that_finds_more_than_faces(tmp_path):
    steps = "detect: {model: blazeface}, detect: {model: yolox-nano}, face-mesh: {model: face-mesh}"
    (tmp_path / "all.yaml").write_text(f"steps: [{steps}]")
    with pytest.raises(lensflow.ConfigError, match="'all' would draw the features"):
        pipeline_of("hide-faces", tmp_path / "all.yaml")
