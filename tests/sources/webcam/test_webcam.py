"""What each system is asked. Raw black frames stand in for the camera, behind `av.open`."""

import errno
import threading
import time
from types import SimpleNamespace

import av
import pytest

import lensflow
from lensflow.sources.decoding import Opener
from lensflow.sources.webcam import capture as webcam
from lensflow.sources.webcam import devices as webcam_devices
from lensflow.system.metrics import CameraMetrics
from support.media import read_video

DEVICES = {
    "dshow": [("@mic", "Microphone", ["audio"]), ("@desk", "Desk", ["video"])],
    "avfoundation": [("0", "Desk", ["video"]), ("1", "Capture screen 0", ["video"])],
}
MODE = {"framerate": "30", "video_size": "1280x720"}
# In the pieces in which libavdevice/dshow.c logs it.
DSHOW_LOG = [
    *('"Desk"', " (video", ")", "\n", '  Alternative name "@desk"\n'),
    *('"OBS Virtual Camera"', " (none)", "\n", '  Alternative name "@obs"\n'),
    "Could not enumerate audio only devices (or none found).\n",
]


@pytest.fixture
def device(monkeypatch):
    state, real_open = SimpleNamespace(asked=[], refusals=[], platform="linux"), av.open
    state.rate, state.microphone, state.before_opening = "30", True, lambda: None

    def open_device(name, mode="r", format=None, container_options=None, **more):
        if format not in ("v4l2", *DEVICES):
            return real_open(name, mode, format, container_options=container_options, **more)
        if container_options.get("list_devices"):
            for piece in DSHOW_LOG:
                av.logging.log(av.logging.INFO, "dshow", piece)
            raise av.ExitError(0, "Immediate exit requested")
        assert container_options["fflags"] == "+4"
        general = {*webcam._NONBLOCKING, *webcam._MINIMAL_PROBING}
        state.asked.append(
            (format, name, {k: v for k, v in container_options.items() if k not in general})
        )
        state.before_opening()
        if state.refusals:
            av.error.err_check(-state.refusals.pop(0))
        sensor = SimpleNamespace(read=lambda size: time.sleep(0.02) or bytes(size))
        return real_open(
            sensor, "r", "rawvideo", {"video_size": "160x120", "framerate": state.rate}
        )

    def enumerate_devices(kind):
        if not state.microphone:
            av.error.err_check(-errno.EIO)
        fields = ("name", "description", "media_types")
        return [SimpleNamespace(**dict(zip(fields, row, strict=True))) for row in DEVICES[kind]]

    monkeypatch.setattr(av, "open", open_device)
    monkeypatch.setattr(av, "enumerate_input_devices", enumerate_devices)
    monkeypatch.setattr(webcam_devices, "_query", lambda path: ("Desk", True))
    monkeypatch.setattr(webcam_devices, "sys", state)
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


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_only_cameras_are_listed(device, platform):
    device.platform = platform
    assert [(c.source, c.description) for c in webcam_devices.list_webcams()] == [("0", "Desk")]


def test_a_pc_with_no_microphone_has_its_cameras_by_number_and_by_name(device):
    device.platform, device.microphone = "win32", False
    for source, name in ((0, "webcam0"), ("webcam:obs virtual camera", "obs virtual camera")):
        assert name in lensflow.run(source, pipeline="none", max_frames=1)["cameras"]
    assert [name for _, name, _ in device.asked] == ["video=@desk", "video=@obs"]
    assert av.logging.get_level() is None
    for name, said in (("Sofa", "no webcam named 'Sofa'"), ("s", r"Several.*0 \(Desk\), 1 \(OBS")):
        with pytest.raises(lensflow.LensflowError, match=said):
            lensflow.run(f"webcam:{name}", pipeline="none")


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
    ("platform", "rates"), [("darwin", ["24", "25", "20"]), ("win32", ["24", None])]
)
def test_the_size_is_kept_when_the_rate_is_refused(device, platform, rates):
    device.platform, device.refusals = platform, [errno.EIO] * (len(rates) - 1)
    lensflow.run(0, pipeline="none", max_frames=1, capture_fps=24)
    asked = [(request["video_size"], request.get("framerate")) for *_, request in device.asked]
    assert asked == [("1280x720", rate) for rate in rates]


def test_a_rate_of_a_million_is_not_believed(device, tmp_path):
    device.platform, device.rate = "darwin", "1000000"
    frames = []
    lensflow.run(0, pipeline="none", max_frames=5, output=tmp_path / "v.mkv", sinks=[frames.append])
    assert [result.frame.timing.duration for result in frames] == pytest.approx(
        [1 / 30] * 5, abs=1e-4
    )
    assert len(read_video(tmp_path / "v.mkv")) == 5


def test_on_macos_a_camera_that_hangs_is_given_up_on(device):
    camera = webcam.Webcam("0", Opener(), size=(1280, 720), fps=30, timeout=0.5, ask=0)
    device.platform, device.before_opening = "darwin", (stuck := threading.Event()).wait
    with pytest.raises(lensflow.LensflowError, match=r"no video for 0\.5 s"):
        next(camera.read(threading.Event(), CameraMetrics()))
    stuck.set()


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
