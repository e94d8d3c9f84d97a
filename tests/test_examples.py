import json
import subprocess
import sys

import cv2
import nbclient
import nbformat
import numpy as np
import pytest

import lensflow
from support.media import frames_of
from support.needs import ROOT, shared

EXAMPLES = ROOT / "examples"


@pytest.fixture
def short_clip(mesh_models, frames, tmp_path):
    """Two seconds with the eyes shut."""
    lensflow.run([frames[42]] * 60, pipeline="none", output=tmp_path / "short.mp4")
    return tmp_path / "short.mp4"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_each_is_short():
    cells = json.loads((EXAMPLES / "faces.ipynb").read_text())["cells"]
    notebook = "\n".join("".join(cell["source"]) for cell in cells)
    for text in (notebook, *(path.read_text() for path in EXAMPLES.glob("*.py"))):
        assert len(text.splitlines()) < 60


def test_the_try_on_reddens_the_lips(short_clip, tmp_path):
    run("try_on.py", short_clip, tmp_path / "out.mp4")
    [before] = lensflow.stream(short_clip, max_frames=1)
    [after] = lensflow.stream(tmp_path / "out.mp4", pipeline="none", max_frames=1)
    lips = before.alpha("lips") > 200
    redness = [np.mean(each.frame.bgr[lips] @ [0, -1, 1]) for each in (before, after)]
    assert redness[1] > redness[0] + 30


def test_the_attention_monitor_tells_of_shut_eyes(short_clip, broker):
    seen = broker.start().subscribe()
    assert "has had their eyes shut" in run("attention_monitor.py", short_clip, broker.url)
    assert "eyes_closed" in [event["type"] for event in seen.json("lensflow/events")]


def test_the_coach_tells_of_a_slouch_and_of_a_stare(mesh_models, body_models, tmp_path):
    """She sits well for 3 s and blinks once; then her head sinks towards her shoulders."""
    frames = [cv2.resize(f, (640, 360)) for f in frames_of(shared("data/webcam/curtain.mp4"), 31)]
    upright, shut = frames[30], frames[8]
    sunk = np.vstack([upright[:1].repeat(45, axis=0), upright[:185], upright[230:]])
    story = [upright] * 5 + [shut] + [upright] * 9 + [sunk] * 45
    timed = [(frame, index / 5) for index, frame in enumerate(story)]
    lensflow.run(timed, pipeline="none", output=tmp_path / "desk.mp4")
    *advice, total = run("coach.py", tmp_path / "desk.mp4").splitlines()
    assert [line.partition(" s: ")[2] for line in advice] == ["Sit up.", "Blink."]
    assert [float(line.split()[0]) for line in advice] == pytest.approx([6, 11.2], abs=0.7)
    assert total == "Blinks: 1"


def test_the_notebook_shows_its_pictures(mesh_models, face, tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "portrait.jpg"), face)
    monkeypatch.chdir(tmp_path)
    notebook = nbclient.execute(nbformat.read(EXAMPLES / "faces.ipynb", 4))
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("image/jpeg" in each for each in shown) == 3
    assert any("HeadPose(yaw=" in each.get("text/plain", "") for each in shown)
