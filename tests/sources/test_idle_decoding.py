import threading

import av
import cv2
import numpy as np
import pytest

from lensflow.sources.decoding import Decoder, Opener
from lensflow.sources.idle_decoding import IdleDecoder
from lensflow.system.metrics import CameraMetrics

RATE, FRAMES = 20, 160
QUIET = {"x265-params": "log-level=none:scenecut=0:open-gop=0"}


def write_scene(path, visit, codec="libx264", *, noise=2, size=(40, 90), clock=False, **options):
    """A room, which a bright thing crosses in the frames of the `visit`."""
    random = np.random.default_rng(0)
    room = cv2.resize(random.integers(30, 130, (30, 40, 3), np.uint8), (320, 240))
    with av.open(path, "w") as container:
        options = {"g": "20", "bf": "0", "sc_threshold": "0", "preset": "veryfast", **options}
        stream = container.add_stream(codec, RATE, options, width=320, height=240)
        for index in range(FRAMES):
            picture = room + random.integers(0, noise, room.shape, np.uint8)
            if clock:
                cv2.putText(picture, f"12:00:{(index + 7) // RATE:02}", (5, 20), 0, 0.5, (200,) * 3)
            if index in visit:
                left = 12 * (index - visit[0])
                picture[80 : 80 + size[1], left : left + size[0]] = 250
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode(None))
    return path


def frames_of(path, still_until=FRAMES):
    still = threading.Event()
    still.set()
    with av.open(path) as container:
        decoder = Decoder(container.streams.video[0], Opener(), CameraMetrics(), live=True)
        idle, frames = IdleDecoder(decoder, still), []
        for index, packet in enumerate(p for p in container.demux() if p.size):
            if index == still_until:
                still.clear()
            frames += idle.decode(packet)
        frames += idle.decode(None)
    assert np.diff([frame.stamp for frame in frames]).min() > 0.9 / RATE
    return {round(RATE * (frame.stamp - frames[0].stamp)): frame.picture for frame in frames}


def repeats(frames):
    return [index for index, pixels in frames.items() if pixels is frames.get(index - 1)]


@pytest.mark.parametrize(
    "options",
    [{}, {"bf": "2", "b_strategy": "0"}, {"codec": "libx265", **QUIET}],
    ids=["plain", "b-frames", "h265"],
)
def test_a_still_scene_is_decoded_only_for_a_visit_between_its_keyframes(tmp_path, options):
    visit = range(105, 115)
    frames = frames_of(write_scene(tmp_path / "v.mp4", visit, **options))
    seen = [index for index, picture in frames.items() if picture.bgr().max() > 220]
    assert set(visit[2:]) <= set(seen) <= set(visit)
    assert len(repeats(frames)) > 60 and len(frames) > 0.9 * FRAMES


def test_decoding_goes_on_at_once_when_the_pipeline_sees_something(tmp_path):
    frames = frames_of(write_scene(tmp_path / "v.mp4", ()), still_until=90)
    assert max(repeats(frames)) == 89 and len(frames) == FRAMES


def test_a_long_group_of_frames_is_left_without_a_look_only_near_its_end(tmp_path):
    frames = frames_of(write_scene(tmp_path / "v.mp4", (), g="53"))
    assert len([index for index in repeats(frames) if index < 159]) == pytest.approx(50, abs=1)


@pytest.mark.parametrize(
    "options",
    [{"crf": "12"}, {"b": "300k", "maxrate": "300k", "bufsize": "300k"}],
    ids=["fine", "constant-bit-rate"],
)
def test_nothing_is_skipped_where_a_visitor_could_hide_in_the_packets(tmp_path, options):
    assert not repeats(frames_of(write_scene(tmp_path / "v.mp4", (), noise=8, **options)))


@pytest.mark.parametrize("group", ["20", "30", "40"])
def test_a_printed_clock_wakes_nothing_and_hides_no_small_visitor(tmp_path, group):
    visit = range(143, 151)
    scene = write_scene(tmp_path / "v.mp4", visit, size=(8, 20), clock=True, g=group)
    skipped = set(repeats(frames_of(scene)))
    assert len(skipped & set(range(80, 140))) > 35 and not skipped & set(visit[1:])
