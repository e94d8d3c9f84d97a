import asyncio
import concurrent.futures
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

import lensflow
from lensflow.system.extras import optional
from support.media import numbered, read_video, write_video
from support.needs import wait_for
from support.networks import strongest_colour
from support.tunables import PATIENT, tune


def test_the_public_names_are_few_and_all_there():
    assert [getattr(lensflow, name).__name__ for name in lensflow.__all__] == lensflow.__all__
    assert len(lensflow.__all__) == 18


async def test_async_for_gives_every_frame_of_a_file_to_a_slow_reader(clip):
    seen = []
    async for result in lensflow.stream(clip, pipeline="none"):
        seen.append(result.frame.index)
        await asyncio.sleep(0.005)
    assert seen == list(range(20))


def test_leaving_the_loop_stops_everything_and_finishes_the_files(clip, tmp_path, monkeypatch):
    tune(monkeypatch, **PATIENT)
    before = set(threading.enumerate())
    for result in lensflow.stream(clip, pipeline="none", loop=True, output=tmp_path / "o.mp4"):
        if result.frame.index == 30:
            break
    assert len(read_video(tmp_path / "o.mp4")) > 30
    wait_for(lambda: set(threading.enumerate()) <= before)


def test_steps_and_sinks_may_be_plain_or_async_functions(clip):
    def label(result):
        found = lensflow.Detection(label="a", score=np.float32(0.5), box=(0, 0, 9.6, 9))
        return replace(result, objects=(found,))

    async def measure(result):
        return replace(result, segments={"n": result.frame.index})

    async def collect(result):
        later.append(result.segments["n"])

    first, later = [], []
    summary = lensflow.run(
        clip, pipeline="none", steps=[label, measure], sinks=[first.append, collect]
    )
    assert later == list(range(20))
    assert first[0].to_dict()["objects"] == [
        {"label": "a", "score": 0.5, "box": [0, 0, 10, 9], "track": None}
    ]
    assert {"decode", "label", "measure"} <= summary["cameras"]["clip"]["stage_ms"].keys()


def test_a_step_that_forgets_to_return_is_told_so(clip, caplog):
    with pytest.raises(lensflow.LensflowError, match="20 of 20 frames"):
        lensflow.run(clip, pipeline="none", steps=[lambda result: None])
    assert "Return a Result" in caplog.text


def test_a_failed_inference_costs_its_own_frame_only(tmp_path, caplog):
    pictures = [numbered(n, (32, 32)) for n in range(8)]
    pictures[3] = np.full((32, 32, 3), 255, np.uint8)
    settings = {"pipeline": "segment", "model": strongest_colour(tmp_path, fails_on_white=True)}
    seen = []
    with pytest.raises(lensflow.LensflowError, match="1 of 8 frames"):
        lensflow.run(write_video(tmp_path / "v.mp4", pictures), sinks=[seen.append], **settings)
    assert [result.frame.index for result in seen] == [0, 1, 2, 4, 5, 6, 7]
    assert "frame 3 failed in 'segment'" in caplog.text


def test_results_cannot_be_drawn_on_by_accident(tmp_path):
    picture = numbered(0)
    with lensflow.Pipeline("segment", model=strongest_colour(tmp_path)) as pipeline:
        result = pipeline(picture)
    picture[:] = 0
    assert result.frame.bgr.min() == 20
    assert not result.frame.bgr.flags.writeable
    assert not result.mask.flags.writeable
    assert lensflow.paint(result).flags.writeable


@pytest.mark.parametrize(
    "picture", [None, "a.png", np.zeros((4, 4, 3)), np.zeros((3, 8, 8), np.uint8)]
)
def test_a_wrong_array_is_explained(picture):
    with lensflow.Pipeline("none") as pipeline, pytest.raises(lensflow.ConfigError, match="uint8"):
        pipeline(picture)


def test_a_wrong_setting_is_raised_at_once(clip):
    with pytest.raises(lensflow.ConfigError, match="Did you mean 'pipeline'"):
        lensflow.stream(clip, pipline="none")


@pytest.mark.parametrize("key", ["source", "password", "fps", "loop", "clips", "cost", "zones"])
def test_a_pipeline_for_arrays_refuses_what_only_a_camera_uses(key):
    with pytest.raises(lensflow.ConfigError, match=f"'{key}' has no effect on single arrays"):
        lensflow.Pipeline("none", **{key: 1})


def test_the_other_spelling_of_a_setting_is_offered():
    with pytest.raises(lensflow.ConfigError, match="Did you mean 'colour'"):
        lensflow.Pipeline("none", color="red")


def test_an_optional_import_sets_only_its_own_variable(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setitem(sys.modules, "ray", object())
    optional("json", "", "")
    assert os.environ == {}
    optional("ray", "", "")
    assert os.environ == {"RAY_USAGE_STATS_ENABLED": "0"}


def test_help_needs_no_heavy_import():
    code = "import sys, lensflow.cli.root, lensflow.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "av", "cv2", "openvino", "pydantic"} & set(loaded.stdout.split())


def test_a_program_that_closes_nothing_still_exits_cleanly():
    program = (
        "import lensflow, numpy\n"
        "kept = [lensflow.Pipeline('upscale') for _ in range(3)]\n"
        "for pipeline in kept: pipeline(numpy.zeros((40, 40, 3), 'u1'))\n"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_result_can_be_pickled_with_all_that_it_holds(face_clip):
    *_, result = lensflow.stream(face_clip, max_frames=15, zones={"all": [[0, 0], [1, 0], [1, 1]]})
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict() and copy.tracks == result.tracks
    assert (copy.mask == result.mask).all() and (
        lensflow.paint(copy) == lensflow.paint(result)
    ).all()
    [face] = copy.objects
    assert face.keypoints.named("nose") == result.objects[0].keypoints[2]
    assert copy.tracks[0].object_id and not copy.frame.bgr.flags.writeable


@pytest.mark.parametrize("kind", [StopIteration, SystemExit, asyncio.CancelledError])
def test_a_pipeline_outlives_whatever_a_step_raises(kind):
    def once(result):
        if result.frame.index == 0:
            raise kind
        return result

    picture = np.zeros((8, 8, 3), np.uint8)
    with lensflow.Pipeline("none", video=True, steps=[once, lambda result: result]) as pipeline:
        with pytest.raises((RuntimeError, concurrent.futures.CancelledError)):
            pipeline(picture)
        assert pipeline(picture).frame.index == 1
