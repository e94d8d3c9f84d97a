import json
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

import lensflow
from support.media import number_of, quadrants, tone, write_video
from support.needs import shared


def frames_of(source, **settings):
    return [result.frame for result in lensflow.stream(source, pipeline="none", **settings)]


def corners(picture):
    return picture[4 :: len(picture) - 9, 4 :: picture.shape[1] - 9].astype(int)


@pytest.mark.parametrize(
    "name", ["a b.mp4", "100%d.mkv", "rtsp:12:30.ts", "видео 映像.avi", "r.h264"]
)
def test_every_frame_comes_in_order_whatever_the_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frames = frames_of(write_video(tmp_path / name).name)
    assert [(f.index, number_of(f.bgr)) for f in frames] == [(n, n) for n in range(20)]
    assert [f.media_time for f in frames] == pytest.approx(np.arange(20) / 25, abs=0.002)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirror_flags_are_applied(tmp_path, degrees, mirrored):
    def flag(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    [frame] = frames_of(write_video(tmp_path / "v.mp4", [quadrants()], set_up=flag))
    wanted = np.rot90(quadrants(), degrees // 90)[:, :: -1 if mirrored else 1]
    assert (frame.height, frame.width, 3) == frame.bgr.shape == wanted.shape
    assert corners(frame.bgr) == pytest.approx(corners(wanted), abs=8)


def test_wide_pixels_are_made_square_before_the_turn(tmp_path):
    def flag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    [frame] = frames_of(write_video(tmp_path / "v.mp4", [quadrants()], set_up=flag))
    assert frame.bgr.shape == (128, 48, 3)


@pytest.mark.parametrize(
    ("aspect", "width"), [("1280/1281", 854), ("144/145", 854), ("136/135", 854), ("16/15", 911)]
)
def test_a_scalers_rounding_does_not_change_the_size(tmp_path, aspect, width):
    def flag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)

    picture = np.zeros((48, 854, 3), np.uint8)
    [frame] = frames_of(write_video(tmp_path / "v.mp4", [picture], set_up=flag))
    assert frame.width == frame.bgr.shape[1] == width


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuv444p"])
@pytest.mark.parametrize("colour_range", [1, 2])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 6), ("ITU709", 1)])
def test_colours_follow_the_streams_matrix_and_range(tmp_path, pix_fmt, colour_range, matrix, tag):
    def flag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, colour_range

    picture = np.full((48, 64, 3), (40, 200, 90), np.uint8)
    conversion = {"dst_colorspace": matrix, "dst_color_range": colour_range}
    path = tmp_path / "v.mkv"
    write_video(path, [picture], set_up=flag, pix_fmt=pix_fmt, conversion=conversion)
    assert frames_of(path)[0].bgr[20, 20].tolist() == pytest.approx([40, 200, 90], abs=4)


def test_uneven_timing_is_kept(tmp_path):
    frames = frames_of(write_video(tmp_path / "v.mkv", 4, times=[500, 520, 9000, 9040]))
    assert [frame.media_time for frame in frames] == pytest.approx([0, 0.02, 8.5, 8.54])


def test_a_loop_never_takes_time_or_the_count_back(clip):
    frames = frames_of(clip, loop=True, max_frames=50)
    assert [(f.index, number_of(f.bgr)) for f in frames] == [(n, n % 20) for n in range(50)]
    assert [b.media_time - a.media_time for a, b in pairwise(frames)] == pytest.approx([0.04] * 49)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi"])
def test_a_truncated_video_gives_what_it_has_and_a_warning(tmp_path, caplog, name):
    noise = list(np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8))
    path = write_video(
        tmp_path / name, noise, **({"movflags": "faststart"} if "mp4" in name else {})
    )
    assert len(frames_of(path)) == 50
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 20 <= len(frames_of(path)) <= 26
    assert caplog.text.count("truncated or damaged") == 1


def test_an_avi_that_is_cut_between_two_frames_is_noticed(tmp_path, caplog):
    path = write_video(tmp_path / "v.avi", 50)
    with av.open(path) as container:
        last = list(container.demux())[24]
    path.write_bytes(path.read_bytes()[: last.pos + last.size])
    assert len(frames_of(path)) == 25
    assert "truncated" in caplog.text


def test_a_title_in_another_encoding_does_no_harm(tmp_path):
    path = write_video(tmp_path / "v.mkv", set_up=lambda s: s.metadata.update(title="caf#"))
    path.write_bytes(path.read_bytes().replace(b"caf#", b"caf\xe9"))
    assert len(frames_of(path)) == 20


def test_a_damaged_stretch_does_not_end_the_video(tmp_path, caplog):
    path = write_video(tmp_path / "v.mp4", 50)
    with av.open(path) as container:
        places = [(packet.pos, packet.size) for packet in container.demux()][11:14]
    content = bytearray(path.read_bytes())
    for start, size in places:
        content[start : start + size] = b"\xff" * size
    path.write_bytes(content)
    assert [number_of(frame.bgr) for frame in frames_of(path)][-35:] == list(range(15, 50))
    assert "damaged" in caplog.text


def test_files_without_video_say_so(tmp_path):
    with av.open(tmp_path / "sound.m4a", "w") as container:
        stream = container.add_stream("aac", 48_000, layout="mono")
        container.mux(stream.encode(tone(0, 9600)) + stream.encode(None))
    (tmp_path / "notes.txt").write_text("Some words.\n" * 300)
    (tmp_path / "empty.mp4").touch()
    for name in ("sound.m4a", "notes.txt", "empty.mp4"):
        with pytest.raises(lensflow.LensflowError, match=f"{name}.*(has no|not a) video"):
            frames_of(tmp_path / name)


def test_frames_past_the_limit_are_refused(tmp_path):
    path = tmp_path / "huge.y4m"
    path.write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 Ip A1:1 C420jpeg\nFRAME\n")
    with pytest.raises(lensflow.LensflowError, match="limit of 40 megapixels"):
        frames_of(path)


def test_files_from_phones_and_recorders_come_out_whole(caplog):
    for name, wanted in json.loads(shared("data/expected.json").read_text())["media"].items():
        if wanted["frames"]:
            results = lensflow.stream(shared("data/media") / name, pipeline="none")
            shapes = [result.frame.bgr.shape for result in results]
            assert len(shapes) == wanted["frames"], name
            assert shapes[0][1] / shapes[0][0] == pytest.approx(wanted["aspect"], rel=0.01), name
    assert [line for line in caplog.messages if "no-initial-keyframe" not in line] == []
