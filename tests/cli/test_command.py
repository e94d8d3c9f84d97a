import json
import os
import pty
import re
import resource
import select
import signal
import socket
import subprocess
from contextlib import suppress

import numpy as np
import pytest
import yaml

from lensflow.config.settings import CameraSettings
from support.media import read_lines, read_picture, read_video, write_video
from support.networks import strongest_colour
from support.tunables import PATIENT

NONE = ("--pipeline", "none")


def test_the_demo_writes_four_panels_where_there_is_no_screen(command, face_clip, tmp_path):
    run = command("demo", "--duration", 60, tunables=PATIENT | {"progress_log": 0.1})
    run.until(lambda: re.search(r": [1-9]\d* frames", run.log))
    run.stop()
    assert str(tmp_path / "lensflow-demo.mp4") in run.log and "latency" not in run.log
    picture = read_video(tmp_path / "lensflow-demo.mp4")[0][1].astype(int)
    original, *others = (picture[y : y + 360, x : x + 640] for y in (0, 360) for x in (0, 640))
    changed = [np.abs(each - original).max(2) > 15 for each in others]
    assert [each[60:, :150].mean().round() for each in changed] == [0, 1, 0]  # the wall
    assert [each[180:260, 400:480].mean().round() for each in changed] == [1, 0, 0]  # the face
    assert changed[2].mean() > 0.05


def test_records_have_the_documented_shape(command, face_clip):
    out = command("run", face_clip, "--max-frames", 2, "--results", "-").finish().out
    first, second = map(json.loads, out.splitlines())
    assert list(first) == [
        *("schema", "camera", "frame", "time", "media_time", "source_time", "width", "height"),
        *("latency_ms", "file", "objects", "segments"),
    ]
    assert (first["schema"], first["camera"], first["height"]) == (1, "carphone_pristine", 144)
    assert (second["frame"], second["media_time"]) == (1, pytest.approx(1001 / 30000, abs=1e-5))
    assert list(first["objects"][0])[:3] == ["label", "score", "box"]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["absent.mp4"], 1, "no file or folder absent.mp4"),
        (["rtsp:/me:secret@host/a"], 1, "no file or folder"),
        (["host/cam?user=me&password=secret"], 1, "no file or folder"),
        (["97"], 1, "no webcam 97"),
        (["clip.mp4", "--device", "TPU"], 2, "no device 'TPU'"),
        (["clip.mp4", "--pipeline", "facs"], 2, "Did you mean 'faces'"),
        (["clip.mp4", "--model", "x.onnx"], 2, "--weights"),
        (["clip.mp4", "--weights", "colours.xml"], 2, "expected an input of 1x3x256x256"),
        (["clip.mp4", "--weights", "absent.onnx"], 2, "no weights file"),
        (["clip.mp4", "--output", "clip.mp4"], 2, "would overwrite its input"),
        (["clip.mp4", "--output", "o.xyz"], 2, ".mp4"),
        (["clip.mp4", *NONE, "--output", "clip.mp4/o.mp4"], 1, "Cannot write"),
        (["clip.mp4", "--output", "rtsp:/me:secret@host/x"], 2, "write an address as rtsp://"),
        (["clip.mp4", "--show"], 1, "no screen"),
        (["clip.mp4", "--num-requests", "0"], 2, "num_requests"),
        (["clip.mp4", "--outptu", "x"], 2, "--output"),
        (["--config", "absent.yaml"], 2, "Cannot read absent.yaml"),
        ([], 2, "Name a source"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_line_and_harms_nothing(
    command, clip, tmp_path, arguments, status, said
):
    strongest_colour(tmp_path)
    (tmp_path / "earlier.jsonl").write_text("kept")
    [line] = (
        command("run", *arguments, "--results", "earlier.jsonl").finish(status).log.splitlines()
    )
    assert said in line
    assert "secret" not in line
    assert (tmp_path / "earlier.jsonl").read_text() == "kept"


@pytest.mark.parametrize("name", ["o.mp4", "o.mkv"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_files_play_however_the_run_ends(command, tmp_path, name, number):
    clip = write_video(tmp_path / "in.mp4", 25, sound="aac")
    outputs = "--output", name, "--results", "r.jsonl", "--masks", "m"
    run = command("run", clip, *NONE, "--loop", *outputs, tunables=PATIENT)
    run.until(lambda: len(read_lines(tmp_path / "r.jsonl")) > 150)
    run.stop(number, 0 if number == signal.SIGINT else -number)
    rows, frames = read_lines(tmp_path / "r.jsonl"), read_video(tmp_path / name)
    assert abs(len(frames) - len(rows)) <= (0 if number == signal.SIGINT else 50)
    assert read_picture(tmp_path / rows[-1]["mask_file"]).shape == (48, 64)


def test_a_full_disk_is_reported_and_what_was_written_stays_readable(command, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    noise = list(np.random.default_rng(0).integers(0, 255, (20, 32, 32, 3), np.uint8))
    outputs = "--output", "o.mp4", "--results", "r.jsonl", "--summary", "s.json"
    arguments = write_video(tmp_path / "in.mp4", noise), *NONE, "--loop", "--max-frames", 500
    run = command("run", *arguments, *outputs, preexec_fn=limit).finish(1)
    assert run.log.count("Free some space") == 2
    summary, rows = json.loads((tmp_path / "s.json").read_text()), read_lines(tmp_path / "r.jsonl")
    assert (tmp_path / "r.jsonl").read_text().endswith("}\n")
    assert len(rows) + summary["outputs"]["results"]["failed"] == 500
    assert summary["outputs"]["output"]["failed"] > 0
    said = command("run", "o.mp4", *NONE, "--summary", "-").finish().out
    assert json.loads(said)["cameras"]["o"]["processed"] >= 25


def test_a_reader_that_leaves_ends_the_run_quietly(command, clip):
    run = command("run", clip, *NONE, "--loop", "--results", "-", stdout=subprocess.PIPE)
    assert json.loads(run.process.stdout.readline())["frame"] == 0
    run.process.stdout.close()
    assert "error" not in run.finish().log


def test_a_signal_ends_a_run_whose_reader_has_stopped_reading(command, clip, tmp_path):
    ours, theirs = os.pipe()
    run = command("run", clip, *NONE, "--loop", "--results", "-", "--summary", "-", stdout=theirs)
    run.until(lambda: not select.select([], [theirs], [], 0)[1])
    run.stop()
    assert json.loads(os.read(ours, 9999).splitlines()[0])["frame"] == 0


def test_one_bad_source_does_not_stop_the_others(command, clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    run = command("run", "bad.mp4", clip, *NONE, "--results", "r.jsonl", "--json-logs").finish(1)
    assert len(read_lines(tmp_path / "r.jsonl")) == 20
    errors = [e["message"] for e in map(json.loads, run.log.splitlines()) if e["level"] == "error"]
    assert errors[0].startswith("bad: Cannot read bad.mp4")


@pytest.mark.parametrize(("flags", "drawn"), [((), "━"), (("--live",), "p95 ms")])
def test_a_terminal_gets_a_bar_for_a_file_and_a_table_for_a_camera(command, tmp_path, flags, drawn):
    clip = write_video(tmp_path / "[bold]a.mp4")
    ours, theirs = pty.openpty()
    arguments = "run", clip, *NONE, "--loop", "--duration", 40, *flags
    run, shown = command(*arguments, stderr=theirs, env={"TERM": "xterm"}), b""
    os.close(theirs)
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
            if drawn.encode() in shown:
                run.process.terminate()
    run.finish()
    assert drawn in shown.decode()
    assert shown.decode().count("[bold]a") >= 2


def test_listings(command, face_clip):
    assert "CPU" in command("devices").finish().out
    models = command("models", "list").finish().out.splitlines()
    assert any("face-parser" in line and "Non-commercial" in line for line in models)
    assert ".tflite" in command("models", "pull", "blazeface").finish().out
    assert "Usage" in command().finish().out


def test_a_group_without_a_command_prints_its_help(command):
    for group in ("models", "history"):
        run = command(group).finish(2)
        assert f"Usage: lensflow {group} [OPTIONS] COMMAND" in run.out and not run.log


def test_a_wrong_flag_names_the_help_of_its_command(command):
    assert "See 'lensflow models pull --help'." in command("models", "pull", "--x").finish(2).log


def test_a_reader_that_has_left_is_no_failure(command):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert not command("--help", stdout=pipe).finish().log


@pytest.mark.slow
def test_bench_gives_stages_the_rate_and_the_limit(command, face_clip):
    out = (
        command("bench", face_clip, "--seconds", 0.3, "--device", "cpu", "--precision", "f32")
        .finish()
        .out
    )
    assert "streams 2" in out and "THROUGHPUT" in out
    assert CameraSettings(**yaml.safe_load(out[out.index("# The quickest") :])).precision == "f32"
    for row in ("stage decode", "stage parse-faces", "model blazeface", "end to end", "model-only"):
        assert row in out


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_check_that_is_interrupted_does_not_report_success(command, tmp_path, number, status):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        camera = {"source": f"rtsp://127.0.0.1:{mute.getsockname()[1]}/x", "timeout": 600}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump({"cameras": {"door": camera}}))
        run = command("check", "--config", "site.yaml")
        with mute.accept()[0]:
            assert "Stopped before it was done" in run.stop(number, status).log


def test_nor_does_an_interrupted_calibration_or_upscaling(command, tmp_path):
    os.mkfifo(tmp_path / "silent.mp4")
    flags = "--calibration", "silent.mp4", "--npy", "frames.npy", "--pipeline", "segment"
    run = command("models", "quantize", strongest_colour(tmp_path), *flags)
    with (tmp_path / "silent.mp4").open("wb"):
        run.stop(signal.SIGINT, 130)
    run = command("upscale", write_video(tmp_path / "long.mp4", 3000), "--output", "large.mp4")
    run.until(lambda: list(tmp_path.glob(".*.parts")))
    run.stop(signal.SIGINT, 130)


def test_with_no_source_the_folders_configuration_is_run(command, clip, tmp_path):
    camera = f"{{source: {clip.name}, pipeline: none}}"
    (tmp_path / "lensflow.yaml").write_text(f"results: '-'\ncameras: {{yard: {camera}}}")
    assert command("run").finish().out.count('"camera": "yard"') == 20
    assert command("run", clip, "--pipeline", "none").finish().out == ""
