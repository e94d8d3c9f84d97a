"""Which step gets which option, and that every fault of a file is found in one go."""

import pytest

import lensflow
from lensflow.cli.commands.check import check
from lensflow.config.resolve import resolve
from lensflow.config.spec import Request
from lensflow.site.host import Changes, diff
from support.media import read_lines

LOOK = """\
steps:
  - detect: {model: blazeface}
  - parse-faces: {model: face-parser}
  - recolour: {classes: lips, colour: crimson}
  - recolour: {classes: hair, colour: teal}
  - blur-background: {classes: head}
"""


@pytest.fixture
def load(tmp_path):
    def load(content, **flags):
        (tmp_path / "site.yaml").write_text(content)
        return resolve(Request(config=tmp_path / "site.yaml", flags=flags))

    (tmp_path / "look.yaml").write_text(LOOK)
    return load


def options(spec, name, camera="a"):
    steps = spec.cameras[camera].pipeline.steps
    return [step.options[name] for step in steps if name in step.options]


def test_classes_go_to_the_last_effect_only_and_that_is_said(load):
    spec = load("cameras: {a: {source: 0, pipeline: look.yaml}}", classes="person")
    assert options(spec, "classes") == [("lips",), ("hair",), ("person",)]
    [warning] = spec.cameras["a"].pipeline.warnings
    assert "'blur-background' only" in warning and "--step-option recolour.classes=" in warning


def test_a_filter_goes_to_every_step_that_has_it(load):
    spec = load("cameras: {a: {source: 0, pipeline: hide-faces, min_score: 0.9}}")
    assert options(spec, "min_score") == [0.9, 0.9]


def test_one_step_is_addressed_and_each_layer_overrides_those_below(load):
    text = (
        "defaults: {source: 0, steps: {recolour: {strength: 0.1, colour: red}}}\n"
        "cameras:\n  b: {pipeline: motion}\n  a:\n    pipeline: look.yaml\n    strength: 0.9\n"
        "    steps: {recolour-2: {colour: blue}, blur-background: {strength: 0.2}}\n"
    )
    assert options(load(text), "colour") == [(0, 0, 255), (255, 0, 0)]
    assert options(load(text), "strength") == [0.1, 0.75, 0.2]
    flagged = load(text, strength=1, step_options={"recolour": {"strength": "0.3"}})
    assert options(flagged, "strength") == [0.3, 0.75, 1]


def test_one_step_takes_another_model_unless_a_flag_says_otherwise(load):
    def models(spec):
        steps = (step for step in spec.cameras["a"].pipeline.steps if not step.optional)
        return [step.model.manifest.name for step in steps if step.model]

    text = "cameras: {a: {source: 0, steps: {detect: {model: yunet}}}}"
    assert models(load(text)) == ["yunet", "face-parser"]
    assert models(load(text, detector="blazeface")) == ["blazeface", "face-parser"]


def test_the_flags_reach_a_step(command, face_clip, tmp_path):
    def faces(*flags):
        command("run", face_clip, "--max-frames", 1, "--results", "r.jsonl", *flags).finish()
        return len(read_lines(tmp_path / "r.jsonl")[0]["objects"])

    assert faces("--min-area", 0.9) == 0
    assert faces("--min-area", 0.9, "--step-option", "detect.min_area=0") == 1
    assert "STEP.OPTION=VALUE" in command("run", face_clip, "--step-option", "x").finish(2).log


FAULTY = """\
mqtt: {url: broker}
readuot: false
sinks: {nothing: }
cameras:
  good: {source: clip.mp4, pipeline: none}
  a: {source: 0, fsp: 5, timeout: never}
  b: {source: 0, pipeline: wrong.yaml}
  c: {source: 0, steps: {detcet: {}, track: {patience: -1}}}
  d: {pipeline: motion, model: bisenet}
  e: {source: 0, outputs: [a.doc]}
"""


def test_check_reports_every_fault_and_still_tries_what_is_sound(tmp_path, clip, caplog, capsys):
    (tmp_path / "wrong.yaml").write_text("steps:\n- trak\n- motion: {patience: x}\n")
    (tmp_path / "site.yaml").write_text(FAULTY)
    assert check(tmp_path / "site.yaml") == 2
    wanted = [
        "line 1: mqtt.url",
        "line 2: unknown key 'readuot'",
        "line 3: unknown sink 'nothing'",
        "line 6: unknown key 'fsp'",
        "line 6: cameras.a.timeout",
        "wrong.yaml, line 2: unknown step 'trak'",
        "wrong.yaml, line 3: steps.1.motion.patience",
        "line 8: the pipeline has no step 'detcet'",
        "line 8: cameras.c.steps.track.patience",
        "line 9: the camera 'd' needs a 'source'",
        "line 9: The pipeline 'motion' has no model",
        "line 10: cameras.e.outputs.0: cannot write a '.doc' file",
    ]
    assert [each for each in wanted if each not in caplog.text] == []
    assert len(caplog.messages) == len(wanted)
    assert "ok    camera good" in capsys.readouterr().out


def test_every_unset_variable_is_named(load):
    with pytest.raises(lensflow.ConfigError, match=r"ONE is not set.*\n.*TWO is not set"):
        load("cameras: {a: {source: '${ONE}', password: '${TWO}'}}")


def test_no_part_of_a_password_that_commas_have_cut_is_shown(load):
    with pytest.raises(lensflow.ConfigError, match="single quotes") as caught:
        load("cameras: {a: {source: 0, password: a,secret,more secret,last secret: 1}}")
    assert "secret" not in str(caught.value)


def test_a_reload_restarts_only_what_has_changed(load, tmp_path):
    text = "cameras: {a: {source: 0, pipeline: look.yaml}, b: {source: 1}, %s: {source: 2}}"
    before = load(text % "c").cameras
    (tmp_path / "look.yaml").write_text(f"description: Reworded.\n{LOOK}")
    assert diff(before, load(text % "d").cameras) == Changes(start=["d"], remove=["c"])
    (tmp_path / "look.yaml").write_text(LOOK.replace("teal", "pink"))
    assert diff(before, load(text % "c").cameras, ["b"]) == Changes(start=["a", "b"], remove=[])
