"""`package/` is installed outside the tree, and used as its users would."""

import ast
import json
import os
import re
import shutil
import signal
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import lensflow
from lensflow import plugins
from support.media import read_lines, read_picture, result_of, write_video
from support.needs import ROOT, wait_for
from support.tunables import PATIENT

PACKAGE = Path(__file__).with_name("package")
MANIFEST = """\
kind: peak
radius: 4
input: {size: 32x24, std: 255}
labels: [spot]
files: [name: red.npy]
"""
RECIPE = """\
paint: false
steps:
  - detect: {model: peak.yaml, device: numpy}
  - track
  - events
  - brightness: {model: peak.yaml, device: NUMPY}
  - find-red
  - show-only: {classes: red, colour: blue}
"""


def scene(red):
    picture = np.full((96, 128, 3), 90, np.uint8)
    if red:
        picture[32:64, 64:96] = 0, 0, 255
    return picture


def install(project_file, folder, monkeypatch):
    """Leave what pip would, for modules that are in the folder already."""
    project = tomllib.loads(project_file.read_text())["project"]
    (info := folder / f"{project['name']}-1.dist-info").mkdir()
    with (info / "entry_points.txt").open("w") as file:
        for group, entries in project["entry-points"].items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in entries.items()), sep="\n", file=file)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, project["name"], raising=False)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    shutil.copy(PACKAGE / "redspot.py", folder)
    install(PACKAGE / "pyproject.toml", folder, monkeypatch)
    np.save(tmp_path / "red.npy", np.float32([1, -0.5, -0.5]))
    (tmp_path / "peak.yaml").write_text(MANIFEST)
    (tmp_path / "mine.yaml").write_text(RECIPE)
    write_video(tmp_path / "v.mp4", [scene(index >= 5) for index in range(25)])


def test_the_package_imports_only_public_names():
    public = {"lensflow": lensflow.__all__, "lensflow.plugins": plugins.__all__}
    for node in ast.walk(ast.parse((PACKAGE / "redspot.py").read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("lensflow"):
            assert {each.name for each in node.names} <= set(public[node.module])
        assert not (isinstance(node, ast.Attribute) and node.attr.startswith("_"))


def recipe_of(folder, *steps):
    (folder / "own.yaml").write_text(f"steps: [{', '.join(steps)}]")
    return folder / "own.yaml"


DETECT = "detect: {model: peak.yaml, device: numpy}"


def test_its_step_gates_a_detector(installed, tmp_path):
    recipe = recipe_of(tmp_path, "rest-while-alike", DETECT, "track")
    results = list(lensflow.stream([scene(index >= 2) for index in range(6)], pipeline=recipe))
    assert [result.gated for result in results] == [False, True, False, True, True, True]
    assert [len(result.tracks) for result in results[:4]] == [0, 0, 1, 1]


@pytest.mark.parametrize(("first", "seen"), [(0, False), (15, True)])
def test_its_weak_detections_keep_a_track_but_start_none(installed, tmp_path, first, seen):
    recipe = recipe_of(tmp_path, DETECT, f"doubt: {{first: {first}}}", "track")
    results, events = [], []
    lensflow.run(
        [scene(True)] * 20, pipeline=recipe, sinks=[results.append], on_event=events.append
    )
    assert [track.seen for track in results[-1].tracks] == [True] * seen
    assert [(event["type"], event.get("box")) for event in events] == [("doubt", None)]


@pytest.mark.parametrize(("last", "own"), [("doubt", True), ("find-red", False)])
def test_steps_that_leave_the_picture_alone_keep_the_cameras_own_video(
    installed, watch, tmp_path, last, own
):
    recipe = recipe_of(tmp_path, "rest-while-alike", DETECT, "track", last)
    camera = watch(tmp_path / "v.mp4", pipeline=recipe, live=True, loop=True)
    assert camera.job.monitor.camera("v").info.shows_own_video == own


def test_its_step_sink_kind_and_engine_reach_every_output(installed, command, broker, tmp_path):
    seen = broker.start().subscribe()
    (tmp_path / "site.yaml").write_text(
        f"mqtt: {{url: '{broker.url}'}}\nresults: r.jsonl\nmasks: masks\nsummary: s.json\n"
        "cameras:\n  hall:\n    source: v.mp4\n    pipeline: mine.yaml\n    clips: true\n"
        "    steps: {find-red: {least: 120}}\n"
        "    outputs: [last.png, counts: {path: counts.txt}]\n"
    )
    assert "mine runs on NUMPY" in command("check", "--config", "site.yaml").finish().out
    command("run", "--config", "site.yaml", tunables=PATIENT).finish()
    record = read_lines(tmp_path / "r.jsonl")[-1]
    assert record["segments"] == {"red": pytest.approx(1 / 12, rel=0.05)}
    assert record["data"] == pytest.approx({"reddest": 255, "heat": 1}, rel=0.05)
    [spot] = record["objects"]
    assert (spot["label"], spot["track"], spot["box"][2] - spot["box"][0]) == ("spot", 1, 32)
    assert read_picture(tmp_path / record["mask_file"])[48, [10, 80]].tolist() == [0, 1]
    shown = read_picture(tmp_path / "last.png")[48, [10, 80]]
    assert shown == pytest.approx(np.array([[255, 0, 0], [0, 0, 255]]), abs=6)
    assert (tmp_path / "counts.txt").read_text().splitlines() == ["hall 0"] * 5 + ["hall 1"] * 20
    models = json.loads((tmp_path / "s.json").read_text())["cameras"]["hall"]["models"]
    assert models["peak"]["device"] == "NUMPY"
    wait_for(lambda: seen.last("lensflow/available") == b"offline")
    events = seen.json("lensflow/events")
    assert [event["type"] for event in events] == ["red_seen", "new", "end"]
    assert events[0]["data"] == {"pixels": pytest.approx(1024, rel=0.05)}
    assert read_picture(tmp_path / events[0]["snapshot"]).shape == (96, 128, 3)
    assert Path(events[0]["clip"]).is_file()
    assert any(b'"red_seen"' in m.payload for m in seen.messages if m.topic.endswith("/config"))
    assert seen.last("lensflow/hall/count/spot") == b"0"
    assert "NUMPY" in command("devices").finish().out


def test_an_effect_takes_a_matte_and_both_keep_their_place_when_upscaled(installed, tmp_path):
    (tmp_path / "glow.yaml").write_text(
        "steps: [find-red, upscale: {model: upscaler}, show-only: {classes: glow}]"
    )
    with lensflow.Pipeline(tmp_path / "glow.yaml") as pipeline:
        result = pipeline(scene(red=True))
    assert result.mattes["glow"].alpha[96, [20, 160]].tolist() == [0, 128]
    assert result.mask[96, [20, 160]].tolist() == [0, 1]
    assert result.frame.bgr[96, [20, 160], 2] == pytest.approx([0, 128], abs=3)


def test_a_refused_reload_closes_what_it_had_made(installed, command, tmp_path):
    (tmp_path / "site-packages/redspot.py").write_text(
        (PACKAGE / "redspot.py").read_text()
        + "FindRed.finish = lambda step: print('closed', step.least, flush=True)\n"
    )
    (tmp_path / "good.yaml").write_text("steps: [find-red: {least: 1}]")
    (tmp_path / "bad.yaml").write_text("steps: [find-red: {least: 2}, show-only: {classes: hair}]")
    site = "defaults: {source: v.mp4, live: true, loop: true, pipeline: none}\ncameras: {a: {}%s}"
    (tmp_path / "site.yaml").write_text(site % "")
    run = command("run", "--config", "site.yaml", "--results", "r.jsonl")
    run.until(lambda: read_lines(tmp_path / "r.jsonl"))
    (tmp_path / "site.yaml").write_text(
        site % ", b: {pipeline: good.yaml}, c: {pipeline: bad.yaml}"
    )
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: "Not reloaded" in run.log)
    assert sorted(run.out.splitlines()) == ["closed 1", "closed 2"]


def test_an_event_about_a_tracked_object_has_its_id(installed, tmp_path):
    def greet(result):
        if result.frame.index == 20:
            return plugins.with_event(result, "greeted", result.objects[0])
        return result

    events = []
    lensflow.run(
        tmp_path / "v.mp4", pipeline=tmp_path / "mine.yaml", steps=[greet], on_event=events.append
    )
    own = [event["type"] for event in events if event["object_id"] == events[-1]["object_id"]]
    assert own == ["new", "greeted", "end"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: plugins.with_mask(r, np.zeros((4, 4, 3), np.uint8), "ab"), "height, width"),
        (lambda r: plugins.with_mask(r, np.full((4, 4), 2), "ab"), "from 0 to 1"),
        (lambda r: plugins.with_mask(r, np.zeros((4, 4)), "ab"), "whole numbers"),
        (lambda r: plugins.with_matte(r, "a", [[1]]), "NumPy array"),
        (
            lambda r: plugins.with_event(
                r, "rang", lensflow.Detection(label="a", score=1, box=(0, 0, 1, 1)), box=False
            ),
            "Leave out the subject",
        ),
        (lambda r: plugins.with_event(r, "end"), "cannot be an event's type"),
        (lambda r: plugins.with_event(r, "Door bell"), "cannot be an event's type"),
    ],
)
def test_a_wrong_mask_matte_or_event_is_explained(call, message):
    with pytest.raises(lensflow.ConfigError, match=message):
        call(result_of())


def test_the_example_in_the_docs_works(tmp_path, monkeypatch):
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.S)
    for name, content in blocks:
        (tmp_path / name).write_text(content)
    install(tmp_path / "pyproject.toml", tmp_path, monkeypatch)
    clip = write_video(tmp_path / "v.mp4", [scene(False), np.full_like(scene(False), 255)] * 2)
    events = []
    lensflow.run(clip, pipeline=tmp_path / "glare.yaml", on_event=events.append)
    assert [(event["type"], event["data"]) for event in events] == [("glare", {"share": 1})] * 2
