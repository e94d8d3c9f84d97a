"""FFmpeg's real Video4Linux code, on the camera in `standins/v4l2_camera.c`."""

import json
import os
import signal
import subprocess
import sys

import cv2
import pytest

from lensflow.sources.webcam import devices as webcam_devices
from support.media import quadrants, read_lines, read_picture, write_picture
from support.needs import ROOT, program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has Video4Linux")

PICTURE = quadrants((160, 120))
NONE = "--pipeline", "none"


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "camera.so"
    source = ROOT / "tests/standins/v4l2_camera.c"
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


class Camera:
    def __init__(self, folder, driver):
        self._folder = folder
        self.env = {"LD_PRELOAD": str(driver), "WEBCAM": str(folder)}
        write_picture(folder / "picture.jpg", PICTURE)
        (folder / "picture.yuyv").write_bytes(cv2.cvtColor(PICTURE, cv2.COLOR_BGR2YUV_YUYV))
        (folder / "dev").mkdir()
        for node in ("video70", "video71"):
            (folder / "dev" / node).touch()

    def turn(self, state, on=True):
        (self._folder / state).touch() if on else (self._folder / state).unlink()


@pytest.fixture
def camera(tmp_path, driver):
    return Camera(tmp_path / "camera", driver)


@pytest.mark.parametrize("source", ["70", "/dev/video70", "webcam:desk"])
def test_it_is_found_by_number_path_or_name(command, camera, tmp_path, source):
    command("run", source, *NONE, "--max-frames", 3, "--output", "p.png", env=camera.env).finish()
    assert cv2.absdiff(read_picture(tmp_path / "p.png"), PICTURE).mean() < 4


def test_it_is_listed_once_and_its_metadata_node_is_refused(command, camera):
    listed = command("devices", env=camera.env).finish().out
    assert [line.split()[0] for line in listed.splitlines() if "Desk Camera" in line] == ["70"]
    assert "gives no pictures" in command("run", 71, *NONE, env=camera.env).finish(1).log


def test_one_that_is_denied_or_busy_is_not_called_absent(command, camera):
    camera.turn("busy")
    assert "is busy" in command("run", 70, *NONE, env=camera.env).finish(1).log
    camera.turn("denied")
    listed = command("devices", env=camera.env).finish().out
    assert "group 'video'" in listed and "No cameras" not in listed
    assert "group 'video'" in command("run", 70, *NONE, env=camera.env).finish(1).log


def test_without_permission_names_come_from_sysfs(tmp_path, monkeypatch):
    def denied(path):
        raise PermissionError

    for index in range(2):
        (tmp_path / f"video{index}").mkdir()
        (tmp_path / f"video{index}/index").write_text(f"{index}\n")
        (tmp_path / f"video{index}/name").write_text("Desk Camera\n")
    monkeypatch.setattr(webcam_devices, "_query", denied)
    for folder in ("_DEV", "_SYSFS"):
        monkeypatch.setattr(webcam_devices, folder, tmp_path)
    [only] = webcam_devices.list_webcams()
    assert (only.source, only.description, only.permitted) == ("0", "Desk Camera", False)


def test_raw_frames_outlive_the_camera(camera):
    camera.turn("raw")
    script = (
        "import lensflow\n"
        "results = list(lensflow.stream(70, pipeline='none', max_frames=3))\n"
        "print([result.frame.bgr[-1, -1].tolist() for result in results])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | camera.env, capture_output=True, check=True
    )
    assert min(map(min, json.loads(done.stdout))) > 250


@pytest.mark.parametrize("raw", [False, True])
def test_it_comes_back_after_silence_unplugging_and_a_reload(command, camera, tmp_path, raw):
    def configure(timeout):
        own = {"source": 70, "pipeline": "motion", "timeout": timeout, "fps": 0}
        (tmp_path / "site.yaml").write_text(json.dumps({"cameras": {"desk": own}}))

    def more_frames():
        had = len(read_lines(tmp_path / "r.jsonl"))
        run.until(lambda: len(read_lines(tmp_path / "r.jsonl")) > had + 5)

    if raw:
        camera.turn("raw")
    configure(60)  # a lone webcam whose first frame is late ends the run
    run = command("run", "--config", "site.yaml", "--results", "r.jsonl", env=camera.env)
    more_frames()
    configure(1)
    run.process.send_signal(signal.SIGHUP)
    run.until(lambda: "Reloaded" in run.log)
    for state, said in (("silent", "offline: no video for 1 s"), ("unplugged", "no webcam 70")):
        more_frames()
        camera.turn(state)
        run.until(lambda said=said: said in run.log)
        camera.turn(state, on=False)
    more_frames()
    run.stop()
