from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import lensflow
from support.media import read_lines, read_sound, read_video, write_video
from support.needs import wait_for
from support.networks import fixed_detector
from support.scenes import YARD, showing, thing


def visits(quiet, size=(160, 90), rate=10):
    """Seconds of quiet, with a visit of two seconds after each but the last."""
    visit = [showing(thing(600 * step // (2 * rate))) for step in range(1, 2 * rate + 1)]
    pictures = [p for seconds in quiet for p in [*[YARD] * (rate * seconds), *visit]]
    return [cv2.resize(picture, size) for picture in pictures[: -len(visit)]]


def clips_of(source, tmp_path, **settings):
    events = []
    settings = {"clip_before": 2, "clip_after": 1, "patience": 1, "state_dir": tmp_path, **settings}
    lensflow.run(source, pipeline="motion", clips=True, on_event=events.append, **settings)
    return events, list(dict.fromkeys(event["clip"] for event in events))


def packets_in(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        return stream.codec_context.name, [bytes(p) for p in container.demux() if p.size]


def has_visitor(picture):
    return (picture[..., 2].astype(int) - picture[..., 1] > 150).any()


def with_b_frames(stream):
    stream.codec_context.options["bf"] = "3"


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_each_visit_gets_the_cameras_own_packets_from_before_to_after(tmp_path, name):
    source = write_video(tmp_path / name, visits([1, 12, 6]), rate=10, set_up=with_b_frames)
    events, clips = clips_of(source, tmp_path)
    assert [event["clip"] for event in events if event["type"] != "update"] == [
        *np.repeat(clips, 2)
    ]
    for clip in clips:
        assert set(packets_in(clip)[1]) <= set(packets_in(source)[1])
        times, pictures = zip(*read_video(clip), strict=True)
        assert np.diff(times[:-3]) == pytest.approx(0.1, abs=0.001)
        seen = [time for time, p in zip(times, pictures, strict=True) if has_visitor(p)]
        assert len(seen) == 20 and 0.9 < seen[0] - times[0] < 3 and 1.5 < times[-1] - seen[-1] < 4


@pytest.mark.parametrize(
    ("name", "codec", "settings", "wanted"),
    [
        ("v.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}, {}, "h264"),
        ("v.nut", {"codec": "rawvideo", "pix_fmt": "yuyv422"}, {}, "h264"),
        ("v.mp4", {"pix_fmt": "yuv444p"}, {}, "h264"),
        ("v.h264", {}, {"fps": 0}, "h264"),
        ("v.avi", {"set_up": with_b_frames}, {}, "h264"),
        ("v.ts", {"codec": "libx265"}, {}, "h264"),
        ("v.ts", {"codec": "libx265"}, {"clip_hevc": True}, "hevc"),
    ],
)
def test_what_a_browser_cannot_play_is_encoded_again(tmp_path, name, codec, settings, wanted):
    source = write_video(tmp_path / name, visits([1, 3]), rate=10, **codec)
    _, [clip] = clips_of(source, tmp_path, **settings)
    with av.open(clip) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt) == (wanted, "yuv420p")
    times, pictures = zip(*read_video(clip), strict=True)
    assert sum(map(has_visitor, pictures)) >= 19 and min(np.diff(times)) > 0


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv444p"], ids=["copied", "encoded again"])
@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_a_clip_of_wide_pixels_is_shown_as_its_source_is(tmp_path, name, pix_fmt):
    def wide(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    pictures = visits([1, 1], size=(80, 90))
    source = write_video(tmp_path / name, pictures, rate=10, pix_fmt=pix_fmt, set_up=wide)
    _, [clip] = clips_of(source, tmp_path)
    with av.open(clip) as container:
        stream = container.streams.video[0]
        assert (stream.width * (stream.sample_aspect_ratio or 1), stream.height) == (160, 90)


def test_a_visit_of_three_minutes_is_one_clip_and_old_ones_make_room(tmp_path):
    pacing = [cv2.resize(showing(thing(40 * (n % 15) + 20)), (96, 54)) for n in range(15)]
    source = write_video(tmp_path / "v.mp4", pacing * 36, rate=3)
    _, [clip] = clips_of(source, tmp_path)
    assert len(read_video(clip)) == 540
    _, [later] = clips_of(source, tmp_path, clip_megabytes=0.001, max_frames=9)
    wait_for(lambda: [*map(str, tmp_path.glob("clips/v/*.mp4"))] == [later])


def test_visits_that_overlap_get_a_clip_each_with_sound(tmp_path):
    pacing = [cv2.resize(showing(thing(40 * (n % 15) + 20)), (160, 90)) for n in range(50)]
    pictures = [*pacing, *pacing[-1:] * 25, *pacing]
    source = write_video(tmp_path / "v.mkv", pictures, rate=5, sound="pcm_s16le")
    events, clips = clips_of(source, tmp_path, clip_after=10)
    assert len({(event["object_id"], event["clip"]) for event in events}) == len(clips) == 2
    lengths = [read_video(clip)[-1][0] for clip in clips]
    assert lengths == pytest.approx([21, 12], abs=1)
    for clip, length in zip(clips, lengths, strict=True):
        assert read_sound(clip) == (pytest.approx(length, abs=0.5), pytest.approx(440, abs=2))


def test_a_parked_car_is_filmed_as_it_comes_and_as_it_goes(tmp_path):
    source = write_video(tmp_path / "v.mp4", [YARD[:60, :80].copy()] * 150, rate=5)
    events, model = [], fixed_detector(tmp_path, "car")
    settings = {"model": model, "min_area": 0.1, "clips": True, "state_dir": tmp_path}
    lensflow.run(source, pipeline="objects", on_event=events.append, **settings)
    came, parked, went = (event["clip"] for event in events)
    assert came == parked != went and read_video(came)[-1][0] < 13


def test_clips_come_from_the_sharper_stream_or_else_the_cameras_own(command, cameras, tmp_path):
    moving = [cv2.resize(showing(thing(28 * n % 600 + 20)), (160, 90)) for n in range(150)]
    scene = moving.copy()
    cameras.start().publish("small", pictures=scene)
    (tmp_path / "site.yaml").write_text(
        f"state_dir: state\ncameras:\n  yard:\n    source: {cameras.url('small')}\n"
        f"    clip_source: {cameras.url('large')}\n    timeout: 60\n"
        "    pipeline: motion\n    patience: 1\n    clip_before: 1\n    clip_after: 0\n"
    )
    patient = {"stream_silence": 6}
    run = command("run", "--config", "site.yaml", "--events", "e.jsonl", tunables=patient)

    def events():
        return read_lines(tmp_path / "e.jsonl")

    def come():
        """Returns the visit's clip, as `go` does."""
        scene[:] = moving
        return run.until(lambda: [e["clip"] for e in events()[-1:] if e["type"] != "end"])[0]

    def go():
        scene[:] = [cv2.resize(YARD, (160, 90))] * len(scene)
        return run.until(lambda: [e["clip"] for e in events()[-1:] if e["type"] == "end"])[0]

    clips = [come(), go()]
    large = cameras.publish("large", size=(320, 240))
    run.until(lambda: "clip_source is online" in run.log)
    clips += [come(), go(), come()]
    known = {event["clip"] for event in events()}
    large.close()
    run.until(lambda: set(map(str, tmp_path.glob("state/clips/yard/*.mp4"))) - known)
    clips.append(go())
    run.stop()
    assert [read_video(clip)[0][1].shape[1] for clip in clips] == [160, 160, 320, 320, 320, 160]
    times = [time for time, _ in read_video(clips[4])][8:]  # RTSP may begin with no time stamps
    assert np.diff(times) == pytest.approx(1 / 15, abs=0.01)
