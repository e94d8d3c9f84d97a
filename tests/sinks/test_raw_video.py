"""Video for other programs: on standard output, and as a webcam through the real pyvirtualcam."""

import signal
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest

import lensflow
from support.media import (
    COLOURS,
    quadrants,
    read_planes,
    read_video,
    write_picture,
    write_tagged,
    write_video,
)
from support.needs import ROOT, program

NONE = "--pipeline", "none"
linux = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for v4l2loopback")


def corners(picture):
    return picture[np.ix_([8, -8], [8, -8])].astype(int)


def piped(command, tmp_path, *arguments):
    with (tmp_path / "out.y4m").open("wb") as file:
        command("run", *arguments, *NONE, "--output", "-", stdout=file).finish()
    with av.open(str(tmp_path / "out.y4m")) as container:
        rate = container.streams.video[0].average_rate
    return rate, [picture for _, picture in read_video(tmp_path / "out.y4m")]


@pytest.mark.parametrize(("fps", "rate", "count"), [(0, 25, 20), (5, 5, 4)])
def test_ffmpeg_reads_standard_output_at_the_right_rate(command, tmp_path, fps, rate, count):
    write_video(tmp_path / "v.mp4", [quadrants()] * 20)
    found, pictures = piped(command, tmp_path, "v.mp4", "--fps", fps)
    assert (found, len(pictures)) == (rate, count)
    assert corners(pictures[-1]) == pytest.approx(corners(quadrants()), abs=4)


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
def test_with_no_steps_the_decoders_bytes_go_out_and_are_labelled(
    command, tmp_path, matrix, full_range
):
    source = write_tagged(tmp_path / "v.mp4", [quadrants()] * 2, matrix, full_range)
    piped(command, tmp_path, "v.mp4")
    header, frames = (tmp_path / "out.y4m").read_bytes().split(b"\n", 1)
    assert frames == b"".join(b"FRAME\n" + each.tobytes() for each, _, _ in read_planes(source))
    assert read_planes(tmp_path / "out.y4m")[0][2] == read_planes(source)[0][2]
    assert (b"XCOLORMATRIX=BT709" in header) == (matrix == 709)


@pytest.mark.parametrize(("matrix", "full_range"), COLOURS)
def test_with_steps_standard_output_is_always_bt601_of_limited_range(
    command, tmp_path, matrix, full_range
):
    write_tagged(tmp_path / "v.mp4", [quadrants()] * 2, matrix, full_range)
    with (tmp_path / "out.y4m").open("wb") as file:
        command("run", "v.mp4", "--pipeline", "motion", "--output", "-", stdout=file).finish()
    assert b" XCOLORRANGE=LIMITED\n" in (tmp_path / "out.y4m").read_bytes()[:80]
    _, picture = read_video(tmp_path / "out.y4m")[-1]
    assert corners(picture) == pytest.approx(corners(quadrants()), abs=4)


def test_odd_and_changing_sizes_make_one_stream(command, tmp_path):
    for name, size in (("a", (63, 47)), ("b", (200, 50))):
        write_picture(tmp_path / f"in/{name}.png", quadrants(size))
    _, (first, second) = piped(command, tmp_path, "in")
    assert first.shape == second.shape == (48, 64, 3) and not second[:8].any()
    assert corners(first) == pytest.approx(corners(quadrants()), abs=4)


def test_the_run_ends_when_the_reader_leaves(command, clip):
    run = command("run", clip, *NONE, "--loop", "--output", "-", stdout=subprocess.PIPE)
    with run.process.stdout as pipe:
        assert pipe.readline().startswith(b"YUV4MPEG2 W64 H48 F25:1")
    assert "error" not in run.finish().log


@pytest.mark.parametrize(
    ("sources", "settings", "message"),
    [
        (1, {"output": "-", "results": "-"}, "both video and records"),
        (1, {"output": ["-", "-"]}, "only once"),
        (2, {"output": "-"}, "one camera only"),
        (2, {"output": "virtual-camera"}, "one camera only"),
        (1, {"output": "/dev/video3", "cluster": "auto"}, "A cluster has no"),
    ],
)
def test_what_cannot_share_such_an_output_is_refused(clip, sources, settings, message):
    with pytest.raises(lensflow.ConfigError, match=message):
        lensflow.stream(*[clip] * sources, **settings)


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "loopback.so"
    source = ROOT / "tests/standins/v4l2_loopback.c"
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return {"LD_PRELOAD": str(library)}


@linux
@pytest.mark.parametrize("name", ["virtual-camera", "/dev/video71"])
def test_a_virtual_camera_gets_the_picture_and_stays_open_across_a_reload(
    command, driver, tmp_path, name
):
    def frames():
        planes = (
            np.fromfile(tmp_path / "frames", np.uint8) if "virtual camera is" in run.log else []
        )
        return np.reshape(planes[: len(planes) // 4608 * 4608], (-1, 72, 64))

    write_tagged(tmp_path / "v.mp4", [quadrants()] * 5, 709, full_range=True)
    site = "cameras: {a: {source: v.mp4, pipeline: none, loop: true, outputs: %s, rotate: %d}}"
    (tmp_path / "site.yaml").write_text(site % (name, 0))
    run = command("run", "--config", "site.yaml", env=driver | {"LOOPBACK": str(tmp_path)})
    run.until(lambda: len(frames()))
    (tmp_path / "site.yaml").write_text(site % (name, 180))
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: frames()[-1, 8, 8] != frames()[0, 8, 8])
    assert "/dev/video71" in run.stop().log
    first, last = (cv2.cvtColor(each, cv2.COLOR_YUV2BGR_I420) for each in frames()[[0, -1]])
    assert corners(first) == pytest.approx(corners(quadrants()), abs=4)
    assert corners(last) == pytest.approx(corners(quadrants()[::-1, ::-1]), abs=4)
    assert (tmp_path / "formats").read_text() == "64x48 YU12\n"


@linux
def test_without_its_driver_the_error_gives_the_command(command, driver, clip, tmp_path):
    run = command("run", clip, *NONE, "--loop", "--output", "virtual-camera", env=driver)
    assert "sudo modprobe v4l2loopback" in run.finish(1).log
    (tmp_path / "site.yaml").write_text(
        "cameras: {a: {source: clip.mp4, pipeline: none, outputs: /dev/video3}}"
    )
    out = command("check", "--config", "site.yaml", env=driver).finish(1).out
    assert "/dev/video3 does not exist" in out and "sudo modprobe" in out
