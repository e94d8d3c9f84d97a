import itertools
import os
import signal
from contextlib import suppress

import av
import numpy as np

from support.media import quadrants, read_lines, write_video
from support.servers import free_port
from support.tunables import PATIENT


def read_back(url):
    with (
        suppress(av.FFmpegError),
        av.open(url, options={"rtsp_transport": "tcp"}, timeout=10) as rtsp,
    ):
        return [f.to_ndarray(format="bgr24") for f in itertools.islice(rtsp.decode(video=0), 5)]


def test_upscaled_video_is_published_and_outlasts_a_frozen_server(command, cameras, tmp_path):
    write_video(tmp_path / "v.mp4", [quadrants()] * 10)
    flags = "--pipeline", "upscale", "--loop", "--results", "r.jsonl"
    run = command("run", "v.mp4", *flags, "--output", cameras.url("big"))
    run.until(lambda: "Trying again" in run.log)
    cameras.start()
    frames = run.until(lambda: read_back(cameras.url("big")))
    assert np.abs(frames[-1].astype(int) - quadrants((128, 96))).mean() < 8
    cameras.stop()
    os.kill(cameras.start().process.pid, signal.SIGSTOP)
    seen = len(read_lines(tmp_path / "r.jsonl"))
    run.until(lambda: len(read_lines(tmp_path / "r.jsonl")) > seen + 40)
    os.kill(cameras.process.pid, signal.SIGCONT)
    run.until(lambda: len(read_back(cameras.url("big")) or ()) == 5)
    run.stop()


def test_each_camera_gets_a_path_of_its_own(command, cameras, tmp_path):
    for name, size in (("a", (64, 48)), ("b", (33, 33))):
        write_video(tmp_path / f"{name}.mp4", [quadrants(size)] * 10, pix_fmt="yuv444p")
    run = command(
        "run",
        "a.mp4",
        "b.mp4",
        "--pipeline",
        "none",
        "--loop",
        "--output",
        cameras.start().url("out"),
    )
    heights = [len(run.until(lambda n=n: read_back(cameras.url(f"out-{n}")))[0]) for n in "ab"]
    assert heights == [48, 34]


def test_a_refused_login_is_named_and_never_shown(command, cameras, clip):
    cameras.start(publishers="someone")
    url = cameras.url().replace("//", "//me:hunter2@")
    flags = "--pipeline", "none", "--loop", "--output", url, "--verbose"
    run = command("run", clip, *flags, tunables=PATIENT)
    run.until(lambda: "wrong username" in run.log)
    log = run.stop(status=1).log
    assert "wrong username or password" in log and "hunter2" not in log


def test_a_server_that_never_answers_fails_the_run(command, clip):
    url = f"rtsp://127.0.0.1:{free_port()}/x"
    assert (
        "Nothing reached"
        in command("run", clip, "--pipeline", "none", "--output", url).finish(1).log
    )


def test_a_refusal_that_comes_after_the_last_frame_still_fails_the_run(command, cameras, clip):
    url = cameras.start(publishers="someone").url()
    run = command("run", clip, "--pipeline", "none", "--max-frames", 1, "--output", url)
    assert "Nothing reached" in run.finish(1).log


def test_a_server_that_stops_reading_is_given_up_on(command, cameras, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (8, 360, 640, 3), np.uint8)
    write_video(tmp_path / "v.mp4", list(noise))
    flags = "--pipeline", "none", "--loop", "--output", cameras.start().url()
    run = command("run", "v.mp4", *flags, tunables={"rtsp_stall": 3})
    run.until(lambda: "Publishing" in run.log)
    os.kill(cameras.process.pid, signal.SIGSTOP)
    run.until(lambda: "stalled" in run.log)
