"""FFmpeg's test pattern stands in for the hardware, behind `av.open`."""

import errno
from types import SimpleNamespace

import av
import pytest

import lensflow
from lensflow.sources import webcam

DEVICES = {
    "v4l2": [("/dev/video92", "Desk", [])],
    "dshow": [("@mic", "Microphone", ["audio"]), ("@desk", "Desk", ["video"])],
    "avfoundation": [("0", "Desk", ["video"]), ("1", "Capture screen 0", ["video"])],
}
MODE = {"framerate": "30", "video_size": "1280x720"}


@pytest.fixture
def device(monkeypatch):
    state, real_open = SimpleNamespace(asked=[], refusals=[], platform="linux"), av.open

    def open_device(name, mode, *, format, container_options, **_):
        state.asked.append((format, name, container_options))
        if state.refusals:
            av.error.err_check(-state.refusals.pop(0))
        return real_open("testsrc=size=160x120:rate=30,realtime", format="lavfi")

    def enumerate_devices(kind):
        fields = ("name", "description", "media_types")
        return [SimpleNamespace(**dict(zip(fields, row, strict=True))) for row in DEVICES[kind]]

    monkeypatch.setattr(av, "open", open_device)
    monkeypatch.setattr(av, "enumerate_input_devices", enumerate_devices)
    monkeypatch.setattr(webcam, "sys", state)
    return state


@pytest.mark.parametrize(
    ("platform", "source", "asked"),
    [
        ("linux", 92, ("v4l2", "/dev/video92", {**MODE, "input_format": "mjpeg"})),
        ("win32", 0, ("dshow", "video=@desk", {**MODE, "rtbufsize": "32M"})),
        ("darwin", 0, ("avfoundation", "0:none", MODE)),
    ],
)
def test_each_system_is_asked_for_720p_at_30(device, platform, source, asked):
    device.platform = platform
    results = list(lensflow.stream(source, pipeline="none", max_frames=1))
    assert [(r.frame.camera, r.frame.size) for r in results] == [(f"webcam{source}", (160, 120))]
    assert device.asked == [asked]
    assert [(c.source, c.description) for c in webcam.list_webcams()] == [(str(source), "Desk")]


def test_a_camera_that_refuses_is_asked_for_less(device):
    device.refusals = [errno.EINVAL] * 2
    lensflow.run(92, pipeline="none", max_frames=1, size="640x480", capture_fps=15)
    mode = {"framerate": "15", "video_size": "640x480"}
    assert [request for *_, request in device.asked] == [
        {**mode, "input_format": "mjpeg"},
        mode,
        {},
    ]


@pytest.mark.parametrize(
    ("code", "said"), [(errno.EBUSY, "is busy"), (errno.EACCES, "group 'video'")]
)
def test_a_lone_webcam_that_cannot_be_had_is_an_error(device, code, said):
    device.refusals = [code]
    with pytest.raises(lensflow.LensflowError, match=said):
        lensflow.run(92, pipeline="none")


def test_among_other_cameras_it_is_waited_for(device):
    device.refusals = [errno.EBUSY]
    cameras = lensflow.run(92, 92, pipeline="none", max_frames=1)["cameras"]
    assert [camera["processed"] for camera in cameras.values()] == [1, 1]


def test_a_webcam_with_no_other_output_opens_a_window(device, monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert "window" in lensflow.run(92, pipeline="none", max_frames=2)["outputs"]
    recorded = lensflow.run(92, pipeline="none", max_frames=2, results=tmp_path / "r.jsonl")
    assert "window" not in recorded["outputs"]
